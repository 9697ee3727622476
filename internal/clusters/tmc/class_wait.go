package tmc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	pools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
)

func classSubject(c *api.Client, name api.ClusterName) pools.Subject[api.ClassCluster] {
	return pools.Subject[api.ClassCluster]{
		Name: "cluster " + name.String(),
		Get: func(ctx context.Context, _ client.Freshness) (*api.ClassCluster, error) {
			return c.GetClassCluster(ctx, name)
		},
		Look: func(cluster *api.ClassCluster) (api.Meta, pools.Observation) {
			return cluster.Meta, pools.Observe(cluster.Status)
		},
		Unshown: unshownInClassCluster,
		SetsToWork: func(w pools.Write[api.ClassCluster]) bool {
			topology := func(cluster *api.ClassCluster) *api.ClassCluster {
				return &api.ClassCluster{Spec: api.ClassClusterSpec{Topology: cluster.Spec.Topology}}
			}
			return !reflect.DeepEqual(topology(w.Before), topology(w.Reply)) || len(unshownInClassCluster(topology(w.From), topology(w.To), w.Before)) > 0
		},
	}
}

// classRun is a create or update after the cluster's own write. However far it
// gets, it holds what state should.
type classRun struct {
	client     *api.Client
	write      pools.Write[api.ClassCluster]
	policy     timeoutPolicy
	cluster    *api.ClassCluster
	inline     *roster[api.ClassPool]
	kubeconfig string
	ready      bool
}

// settle waits for the cluster's phase and its pools together, then for its
// health, which only the common route reports, and then for its kubeconfig.
func (r *classRun) settle(ctx context.Context) error {
	name := r.write.To.FullName
	err := r.inline.settle(ctx, func(ctx context.Context) (err error) {
		r.cluster, err = classSubject(r.client, name).Wait(ctx, r.write)
		return err
	})
	if err != nil || r.write.ShownIsEnough {
		return err
	}
	if err := awaitHealthy(ctx, r.client, name, new(*api.Cluster)); err != nil {
		return err
	}
	if err := r.awaitKubeconfig(ctx); err != nil {
		return err
	}
	r.ready = true
	return nil
}

// awaitKubeconfig keeps one that state has: the plan promised it, and a refresh renews it.
func (r *classRun) awaitKubeconfig(ctx context.Context) error {
	if r.kubeconfig != "" {
		return nil
	}
	name := r.write.To.FullName
	poll := func(ctx context.Context, _ client.Freshness) (client.Progress, error) {
		answer, err := r.client.GetKubeconfig(ctx, name)
		status := "kubeconfig " + strings.TrimSuffix(answer.Status+": "+answer.Message, ": ")
		r.kubeconfig = answer.Content
		switch {
		case !r.policy.waitForKubeconfig:
			return client.Progress{Done: true, Status: status}, nil
		case err == nil && answer.Unavailable():
			err = fmt.Errorf("%s; set %s.%s = false to do without", status, timeoutPolicyKey, waitForKubeconfigKey)
		}
		return client.Progress{Done: answer.Ready(), Status: status}, err
	}
	first, err := poll(ctx, client.Freshness{})
	if err != nil {
		return err
	}
	return client.Wait(ctx, "cluster "+name.String(), first, poll)
}

// finish stores the outcome, and words a failure with unsettled unless it is a timeout that the user forgives.
func (r *classRun) finish(ctx context.Context, d *schema.ResourceData, err error, unsettled func(error) diag.Diagnostics) diag.Diagnostics {
	values := flattenOwnClassCluster(r.cluster, r.inline.members, r.kubeconfig, attr.Values(d, clusterKeys...))
	values[importedPoolsKey], values[lifecycle.ReadyKey] = attr.StringList(nil), r.ready
	diags := diag.FromErr(values.Store(d))
	switch {
	case err == nil:
		return diags
	case r.forgives(ctx, err):
		return append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("cluster %s is not ready: %s", d.Id(), err),
			Detail:   "This is no error because " + failOnTimeoutKey + " is false. The cluster is in state, and the next plan shows an update that goes on from here.",
		})
	}
	return append(diags, unsettled(err)...)
}

// forgives reports whether the operation's own time ran out, and the user asked for a warning then.
func (r *classRun) forgives(ctx context.Context, err error) bool {
	return !r.policy.failOnTimeout && errors.Is(err, context.DeadlineExceeded) && errors.Is(ctx.Err(), context.DeadlineExceeded)
}

// classHealth joins the cluster's own phase with the health on the common route.
func classHealth(ctx context.Context, c *api.Client, cluster *api.ClassCluster) (lifecycle.Health, error) {
	own := pools.PhaseHealth(cluster.Status.Phase)
	if own != lifecycle.Settled {
		return own, nil
	}
	common, err := c.GetCluster(ctx, cluster.FullName, client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		return lifecycle.Pending, nil
	}
	if err != nil {
		return lifecycle.Pending, err
	}
	return clusterHealth(common.Status), nil
}
