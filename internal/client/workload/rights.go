package workload

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// Right is a permission. Without a Namespace it is for the whole cluster.
type Right struct{ Verb, Group, Resource, Subresource, Namespace, Name string }

// String reads like "create on pods/eviction in namespace shop".
func (r Right) String() string {
	text := r.Verb + " on " + strings.TrimSuffix(strings.TrimSuffix(r.Resource+"."+r.Group, ".")+"/"+r.Subresource, "/")
	if r.Namespace != "" {
		text += " in namespace " + r.Namespace
	}
	return text
}

// The rights to change what is in a cluster.
var (
	EditsNodes  = Right{Verb: "patch", Resource: "nodes"}
	EvictsPods  = Right{Verb: "create", Resource: "pods", Subresource: "eviction"}
	ChangesPods = Right{Verb: "patch", Resource: "pods"}
)

// RightsToLook are those that [Client.Look] needs.
func RightsToLook() (rights []Right) {
	for _, k := range watchedKinds {
		group, _, grouped := strings.Cut(k.ref.APIVersion, "/")
		if !grouped {
			group = ""
		}
		rights = append(rights, Right{Verb: "list", Group: group, Resource: k.ref.Resource}, Right{Verb: "watch", Group: group, Resource: k.ref.Resource})
	}
	return rights
}

// RightsToTakeTurns are those that [Client.TakeTurn] and the notes need.
func RightsToTakeTurns() []Right {
	create := Right{Verb: "create", Group: "coordination.k8s.io", Resource: leaseRef.Resource, Namespace: leaseRef.Namespace}
	get, patch := create, create
	get.Verb, get.Name = "get", leaseRef.Name
	patch.Verb, patch.Name = "patch", leaseRef.Name
	return []Right{create, get, patch}
}

// Missing gives those of the rights that the login lacks.
func (c *Client) Missing(ctx context.Context, rights []Right) (missing []Right, _ error) {
	var asking errgroup.Group
	asking.SetLimit(32)
	for _, right := range rights {
		if _, known := c.granted.Load(right); !known {
			asking.Go(func() error { return c.askFor(ctx, right) })
		}
	}
	if err := asking.Wait(); err != nil {
		return nil, fmt.Errorf("asking %s what the login may do: %w", c.Name, err)
	}
	for _, right := range rights {
		if _, granted := c.granted.Load(right); !granted {
			missing = append(missing, right)
		}
	}
	return missing, nil
}

func (c *Client) askFor(ctx context.Context, r Right) error {
	ctx, cancel := withRequestLimit(ctx)
	defer cancel()
	review := authorizationv1.SelfSubjectAccessReview{TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: r.Verb, Group: r.Group, Resource: r.Resource, Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
	}
	review, err := kube.Post(ctx, c.api, kube.Ref{APIVersion: review.APIVersion, Resource: "selfsubjectaccessreviews"}, "", review, client.ResendAlways)
	if err == nil && review.Status.Allowed {
		c.granted.Store(r, true)
	}
	return err
}
