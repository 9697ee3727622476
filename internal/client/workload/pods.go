package workload

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// systemCriticalPriority is that of the class system-cluster-critical, the lower of the two system classes.
const systemCriticalPriority = 2_000_000_000

const (
	evictionGrace = 2 * time.Second
	// podsPerPage is large because a drain lists them again and again.
	podsPerPage = "2000"
)

// ErrManyBudgets is the refusal to evict a pod that more than one budget covers.
var ErrManyBudgets = errors.New("more than one disruption budget covers it, so Kubernetes never evicts it")

// BudgetError is the refusal to evict a pod for now. Its text names the budget and gives its numbers.
type BudgetError struct{ Message string }

func (e *BudgetError) Error() string { return e.Message }

// UnmarshalJSON keeps little of each pod, since a list can be long.
func (p *Pod) UnmarshalJSON(text []byte) error {
	var pod corev1.Pod
	err := json.Unmarshal(text, &pod)
	*p = *PodOf(&pod)
	return err
}

// PodsOn lists the pods of one Node.
func (c *Client) PodsOn(ctx context.Context, node string) ([]Pod, error) {
	return list[Pod](ctx, c, kube.Ref{APIVersion: "v1", Resource: "pods"}, url.Values{"fieldSelector": {"spec.nodeName=" + node}})
}

// PodsIn lists the pods of one namespace, or for "" of all.
func (c *Client) PodsIn(ctx context.Context, namespace string) ([]Pod, error) {
	return list[Pod](ctx, c, kube.Ref{APIVersion: "v1", Resource: "pods", Namespace: namespace}, url.Values{"limit": {podsPerPage}})
}

// Eviction says how to evict.
type Eviction struct {
	DryRun bool
	// Quick leaves the pod one second to end, for a Node that cannot report its end.
	Quick bool
}

// Evict asks once for a pod to be evicted. One that is gone, or goes with its namespace, is no error.
func (c *Client) Evict(ctx context.Context, pod Pod, how Eviction) error {
	var eviction struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Options struct {
			GraceSeconds  int `json:"gracePeriodSeconds,omitempty"`
			Preconditions struct {
				UID string `json:"uid"`
			} `json:"preconditions"`
		} `json:"deleteOptions"`
	}
	// A StatefulSet gives its replacement the same name, so the uid must decide.
	eviction.APIVersion, eviction.Kind, eviction.Metadata.Name, eviction.Options.Preconditions.UID = "policy/v1", "Eviction", pod.Name, pod.UID
	if how.Quick {
		eviction.Options.GraceSeconds = 1
	}
	if ctx.Err() != nil {
		return client.Stopped(ctx)
	}
	// A request that is cut off can leave the budget charged for two minutes, so one that has begun gets a moment to end.
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(evictionGrace, cancel) })()
	err := kube.Post(sending, c.api, kube.Ref{APIVersion: "v1", Resource: "pods", Namespace: pod.Namespace, Name: pod.Name}, "eviction", eviction, how.DryRun)
	var refusal *client.APIError
	if !errors.As(err, &refusal) || !refusal.FromAPI {
		return err
	}
	causes := causesOf(refusal)
	switch _, leaving := causes["NamespaceTerminating"]; {
	case leaving, refusal.Status == http.StatusNotFound, refusal.Status == http.StatusConflict:
		return nil
	case causes["DisruptionBudget"] != "":
		return &BudgetError{Message: causes["DisruptionBudget"]}
	case strings.Contains(refusal.Message, "more than one PodDisruptionBudget"): // This refusal has no machine-readable reason.
		return ErrManyBudgets
	}
	return refusal
}

// causesOf gives the messages of a refusal's causes, by reason.
func causesOf(refusal *client.APIError) map[string]string {
	var status struct {
		Details struct {
			Causes []condition `json:"causes"`
		} `json:"details"`
	}
	_ = json.Unmarshal(refusal.Body, &status) // The body has already been decoded once.
	causes := map[string]string{}
	for _, cause := range status.Details.Causes {
		causes[cause.Reason] = cause.Message
	}
	return causes
}
