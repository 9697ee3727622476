package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	// crdGrace covers a CRD that the same run has only just applied.
	crdGrace = 3 * time.Second
	// staleVersion makes an apply create or fail: the server ignores the version
	// of an object that does not exist, and no manifest ever has this one.
	staleVersion = "1"
)

// ErrTerminating says that a manifest can take no change, although the server would accept one.
var ErrTerminating = errors.New("it is being deleted, and Claudie is destroying its clusters; it can be created again once it has gone")

// CreateInputManifest creates a manifest once. If the name is taken it writes
// nothing and returns [client.ErrExists]. isWanted recognises the object after a lost reply.
func (c *Client) CreateInputManifest(ctx context.Context, want InputManifest, isWanted func(*InputManifest) bool) (*InputManifest, error) {
	namespace, name := want.Metadata.Namespace, want.Metadata.Name
	var existing *InputManifest
	started := time.Now()
	installing := func(err error) bool { return errors.Is(err, ErrNoClaudie) && time.Since(started) < crdGrace }
	err := client.Retry(ctx, installing, func() (err error) {
		existing, err = c.manifests.Probe(ctx, namespace, name)
		return err
	})
	switch {
	case err == nil && existing.Metadata.DeletionTimestamp != "":
		return nil, ErrTerminating
	case err == nil:
		return nil, client.ErrExists
	case !errors.Is(err, client.ErrNotFound):
		return nil, err
	}

	defer c.manifests.Wrote(namespace, name)
	want.Metadata.ResourceVersion = staleVersion
	return client.CreateOnce(ctx, client.Create[*InputManifest]{
		Send: func(ctx context.Context) (*InputManifest, error) {
			created, err := c.applyInputManifest(ctx, want, client.ResendIfRefused)
			if hasStatus(err, http.StatusConflict) {
				return nil, client.ErrExists
			}
			return created, err
		},
		Find: func(ctx context.Context) (*InputManifest, error) {
			found, err := c.readInputManifest(ctx, namespace, name)
			if err == nil && !isWanted(found) {
				return nil, client.ErrExists
			}
			return found, err
		},
	})
}

// Dropped names the labels and annotations that an update takes off.
type Dropped struct{ Labels, Annotations []string }

// UpdateInputManifest changes live, which was just read, into want.
func (c *Client) UpdateInputManifest(ctx context.Context, live *InputManifest, want InputManifest, dropped Dropped) (*InputManifest, error) {
	defer c.manifests.Wrote(live.Metadata.Namespace, live.Metadata.Name)
	want.Metadata.UID = live.Metadata.UID // So that a manifest deleted meanwhile is not built again.
	want.Spec = clearingLists(Value(live.Spec), want.Spec)

	if len(dropped.Labels)+len(dropped.Annotations) == 0 && !shrinksClusters(live.Clusters(), want.Clusters()) {
		return c.applyInputManifest(ctx, want, client.ResendAlways)
	}
	if err := c.patchAway(ctx, want, dropped); err != nil {
		return nil, err
	}
	updated, err := c.applyInputManifest(ctx, want, client.ResendAlways)
	if err != nil {
		return nil, client.MarkUncertain(err) // The patch has landed.
	}
	return updated, nil
}

func (c *Client) applyInputManifest(ctx context.Context, m InputManifest, resend client.Resend) (*InputManifest, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	apply := applyCall(manifestRef(m.Metadata.Namespace, m.Metadata.Name), body)
	apply.resend = resend
	return asManifest(do[InputManifest](ctx, c, apply))
}

// patchAway removes map entries, which an apply leaves in place while another
// manager such as kubectl has a share in them. It carries the whole spec,
// because the webhook would refuse half of a change.
func (c *Client) patchAway(ctx context.Context, want InputManifest, dropped Dropped) error {
	var patch struct {
		Metadata struct {
			UID         string             `json:"uid"`
			Labels      map[string]*string `json:"labels,omitempty"`
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec *Spec `json:"spec,omitzero"`
	}
	patch.Metadata.UID, patch.Spec = want.Metadata.UID, want.Spec
	patch.Metadata.Labels, patch.Metadata.Annotations = nulls(dropped.Labels), nulls(dropped.Annotations)
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = do[discard](ctx, c, call{
		method: http.MethodPatch, path: manifestRef(want.Metadata.Namespace, want.Metadata.Name).path(),
		query: url.Values{"fieldManager": {FieldManager}, "fieldValidation": {"Strict"}}, contentType: "application/merge-patch+json", body: body,
	})
	return explain(err)
}

func nulls(keys []string) map[string]*string {
	m := map[string]*string{}
	for _, key := range keys {
		m[key] = nil
	}
	return m
}

// shrinksClusters reports whether a cluster or a field of one goes. From
// v0.10.0 that list is merged by name, like a map.
func shrinksClusters(live, want []Cluster) bool {
	wanted := map[string]Cluster{}
	for _, cluster := range want {
		wanted[cluster.Name] = cluster
	}
	for _, was := range live {
		now, kept := wanted[was.Name]
		before, after := Value(was.InstallationProxy), Value(now.InstallationProxy)
		if !kept || goes(was.InstallationProxy, now.InstallationProxy) || goes(before.Endpoint, after.Endpoint) || goes(before.NoProxy, after.NoProxy) {
			return true
		}
	}
	return false
}

func goes[T any](before, after *T) bool { return before != nil && after == nil }

// clearingLists writes [] for each list that has lost its last item. Left out,
// a list that the operator has rewritten would stay.
func clearingLists(live Spec, want *Spec) *Spec {
	spec := Value(want)
	pools, kubernetes, balancers := Value(spec.NodePools), Value(spec.Kubernetes), Value(spec.LoadBalancers)
	emptied(live.Providers, &spec.Providers)
	if was := Value(live.NodePools); emptied(was.Dynamic, &pools.Dynamic)+emptied(was.Static, &pools.Static) > 0 {
		spec.NodePools = &pools
	}
	if emptied(Value(live.Kubernetes).Clusters, &kubernetes.Clusters) > 0 {
		spec.Kubernetes = &kubernetes
	}
	if was := Value(live.LoadBalancers); emptied(was.Roles, &balancers.Roles)+emptied(was.Clusters, &balancers.Clusters) > 0 {
		spec.LoadBalancers = &balancers
	}
	return &spec
}

// emptied makes want [] if it is absent and live is not, and returns how many items that clears.
func emptied[T any](live []T, want *[]T) int {
	if len(live) == 0 || len(*want) > 0 {
		return 0
	}
	*want = []T{}
	return len(live)
}
