package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// Refusal is a no to an eviction that may turn into a yes, such as a budget's or a webhook's.
type Refusal struct {
	Message  string
	ByBudget bool
}

func (e *Refusal) Error() string { return e.Message }

func podRef(pod *Pod) kube.Ref {
	return kube.Ref{APIVersion: "v1", Resource: "pods", Namespace: pod.Namespace, Name: pod.Name}
}

// PodsOn lists the pods of one Node, past every cache.
func (c *Client) PodsOn(ctx context.Context, node string) ([]*Pod, error) {
	listed, err := list(ctx, c, kube.Ref{APIVersion: "v1", Resource: "pods"}, where("spec.nodeName", node), PodOf)
	return listed.Items, err
}

// ChangePod changes the labels and annotations of a pod. One that is gone is no error.
func (c *Client) ChangePod(ctx context.Context, pod *Pod, change Metadata) error {
	err := c.patch(ctx, podRef(pod), map[string]Metadata{"metadata": change})
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("changing pod %s: %w", pod, err)
	}
	return nil
}

// Evict asks once for a pod to be evicted. One that is gone, or goes with its namespace, is no error.
// Quick leaves the pod one second to end, for a Node that cannot report its end.
func (c *Client) Evict(ctx context.Context, pod *Pod, quick bool) error {
	eviction := policyv1.Eviction{
		TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"}, ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		// A StatefulSet gives its replacement the same name, so the uid must decide.
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(pod.UID)},
	}
	if quick {
		eviction.DeleteOptions.GracePeriodSeconds = new(int64(1))
	}
	err := seeThrough(ctx, func(ctx context.Context) error {
		_, err := kube.Post(ctx, c.api, podRef(pod), "eviction", eviction, client.ResendNever)
		return err
	})
	var reply *client.APIError
	if !errors.As(err, &reply) || !reply.FromAPI {
		return err
	}
	causes := causesOf(reply)
	_, leaving := causes[corev1.NamespaceTerminatingCause]
	switch {
	case leaving, reply.Status == http.StatusNotFound, reply.Status == http.StatusConflict && strings.Contains(reply.Message, "UID"):
		return nil
	case causes[policyv1.DisruptionBudgetCause] != "":
		return &Refusal{Message: causes[policyv1.DisruptionBudgetCause], ByBudget: true}
	case reply.Status == http.StatusUnauthorized, reply.Status == http.StatusForbidden && strings.Contains(reply.Message, "cannot create resource"):
		return err
	case client.Uncertain(err) && !strings.Contains(reply.Message, "more than one PodDisruptionBudget"): // That refusal is a bare 500.
		return err
	}
	return &Refusal{Message: reply.Message}
}

// causesOf gives the messages of a refusal's causes, by type.
func causesOf(refusal *client.APIError) map[metav1.CauseType]string {
	status := metav1.Status{Details: &metav1.StatusDetails{}}
	_ = json.Unmarshal(refusal.Body, &status) // The body has already been decoded once.
	causes := map[metav1.CauseType]string{}
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			causes[cause.Type] = cause.Message
		}
	}
	return causes
}
