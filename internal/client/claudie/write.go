package claudie

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// crdGrace covers a CRD that the same run has only just applied.
const crdGrace = 3 * time.Second

// ErrOutdated says that a manifest, if only its status, has changed since it was read.
var ErrOutdated = errors.New("it has changed since it was read")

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
	want.Metadata.ResourceVersion = kube.NoSuchVersion
	return client.CreateOnce(ctx, client.Create[*InputManifest]{
		Send: func(ctx context.Context) (*InputManifest, error) {
			return asManifest(kube.Create(ctx, c.cluster, manifestRef(namespace, name), want))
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

// Change is what an update writes. All else stays as it is.
type Change struct {
	// Labels and Annotations have nil for a key that goes.
	Labels, Annotations map[string]*string
	// Spec, if set, replaces the whole spec.
	Spec *Spec
}

// UpdateInputManifest makes the change in one write, or returns [ErrOutdated] if live is no longer the server's copy.
// It is a merge patch, because an apply cannot remove what another manager, such as kubectl, has a share in.
func (c *Client) UpdateInputManifest(ctx context.Context, live *InputManifest, change Change) (*InputManifest, error) {
	namespace, name := live.Metadata.Namespace, live.Metadata.Name
	defer c.manifests.Wrote(namespace, name)
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Labels          map[string]*string `json:"labels,omitempty"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec *Spec `json:"spec,omitzero"`
	}
	patch.Metadata.ResourceVersion = live.Metadata.ResourceVersion
	patch.Metadata.Labels, patch.Metadata.Annotations = change.Labels, change.Annotations
	if change.Spec != nil {
		patch.Spec = clearingLists(Value(live.Spec), change.Spec)
	}
	updated, err := kube.MergePatch[InputManifest](ctx, c.cluster, manifestRef(namespace, name), patch)
	if kube.HasStatus(err, http.StatusConflict) {
		return nil, fmt.Errorf("%w: %w", ErrOutdated, err)
	}
	return asManifest(updated, err)
}

// DeleteInputManifest asks Claudie to destroy a manifest's clusters. It leaves a namesake alone.
func (c *Client) DeleteInputManifest(ctx context.Context, m *InputManifest) error {
	namespace, name := m.Metadata.Namespace, m.Metadata.Name
	defer c.manifests.Wrote(namespace, name)
	return explain(c.cluster.Delete(ctx, manifestRef(namespace, name), m.Metadata.UID))
}

// clearingLists writes [] for each list that has lost its last item. Left out, it would stay.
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
