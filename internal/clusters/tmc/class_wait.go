package tmc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

func classClusterToSettle(c *api.Client, name api.ClusterName) settle.Object[api.ClassCluster] {
	return settle.Object[api.ClassCluster]{
		Name: "cluster " + name.String(),
		Get: func(ctx context.Context, _ client.Freshness) (*api.ClassCluster, error) {
			return c.GetClassCluster(ctx, name)
		},
		Judge: func(cluster *api.ClassCluster) status.Reading {
			return status.Of(cluster.Meta, cluster.Status, time.Now())
		},
		Unshown: unshownInClassCluster,
		Effect: func(from, to *api.ClassCluster) settle.Effect {
			a, b := from.Spec.Topology, to.Spec.Topology
			return settle.EffectOf(!reflect.DeepEqual(a, b), a.Version != b.Version || a.Class != b.Class || !a.Variables.Equal(b.Variables) ||
				a.ControlPlane.Replicas < b.ControlPlane.Replicas || classspec.Rebuilds(a.ControlPlane, b.ControlPlane))
		},
	}
}

// classApply is a create or update after the cluster's own write. However far it
// gets, it holds what state should.
type classApply struct {
	call       *lifecycle.Call
	client     *api.Client
	write      settle.Write[api.ClassCluster]
	policy     timeoutPolicy
	cluster    settle.Seen[api.ClassCluster]
	common     *api.Cluster
	inline     *inlinePools[api.ClassPool]
	kubeconfig string
}

func newClassApply(call *lifecycle.Call, c *api.Client, policy timeoutPolicy, write settle.Write[api.ClassCluster], members []*inlinePool[api.ClassPool]) *classApply {
	name := write.To.FullName
	return &classApply{call: call, client: c, write: write, policy: policy, cluster: classClusterToSettle(c, name).See(write.After), inline: newInlineClassPools(call, c, name, members)}
}

// settle waits for the cluster's phase and its pools together, then for its
// health, which only the common route reports, and then for its kubeconfig.
func (r *classApply) settle(ctx context.Context) error {
	name := r.write.To.FullName
	err := r.inline.settle(ctx, func(ctx context.Context) (err error) {
		r.cluster, err = classClusterToSettle(r.client, name).Wait(ctx, r.write)
		return err
	})
	if err != nil {
		return err
	}
	goal := r.write.Goal
	if r.inline.effect() > r.write.Effect {
		goal = settle.Goal(r.call, r.inline.effect())
	}
	if goal.NoWait {
		r.common, err = readCommon(ctx, r.client, r.cluster.Copy)
		return err
	}
	current, err := r.client.GetCluster(ctx, name, client.Freshness{})
	if err != nil {
		return err
	}
	seen, err := clusterToSettle(r.client, name).Await(ctx, current, goal)
	r.common = seen.Copy
	if err != nil {
		return err
	}
	return r.awaitKubeconfig(ctx)
}

// awaitKubeconfig keeps one that state has: the plan promised it, and a refresh renews it.
func (r *classApply) awaitKubeconfig(ctx context.Context) error {
	if r.kubeconfig != "" {
		return nil
	}
	name := r.write.To.FullName
	watch := client.Watch[api.Kubeconfig]{
		Subject:   "cluster " + name.String(),
		LookFirst: true,
		Get: func(ctx context.Context, _ client.Freshness) (api.Kubeconfig, error) {
			return r.client.GetKubeconfig(ctx, name)
		},
	}
	if !r.policy.waitForKubeconfig {
		answer, _ := watch.Get(ctx, client.Freshness{}) // The user did not ask to wait for it, so a failure leaves it empty.
		r.kubeconfig = answer.Content
		return nil
	}
	return watch.Until(ctx, client.Progress{Status: "kubeconfig asked for"}, func(_ context.Context, answer api.Kubeconfig) (client.Progress, error) {
		text := "kubeconfig " + strings.TrimSuffix(answer.Status+": "+answer.Message, ": ")
		r.kubeconfig = answer.Content
		if answer.Unavailable() {
			return client.Progress{}, fmt.Errorf("%s; set %s.%s = false to do without", text, timeoutPolicyKey, waitForKubeconfigKey)
		}
		return client.Progress{Done: answer.Ready(), Status: text}, nil
	})
}

// finish stores the outcome, and words a failure with unsettled unless it is a timeout that the user forgives.
func (r *classApply) finish(ctx context.Context, d *schema.ResourceData, err error, unsettled func(error) diag.Diagnostics) diag.Diagnostics {
	h := r.inline.health(classClusterHealth(r.cluster.Health, r.common, r.kubeconfig == "" && r.policy.waitForKubeconfig))
	if r.forgives(ctx, err) {
		r.call.CutShort = true
	}
	settle.Report(r.call, h, r.cluster.Meta)
	values := flattenClassClusterAsWritten(r.cluster.Copy, r.inline.members, r.kubeconfig, attr.Values(d, clusterKeys...))
	values[importedPoolsKey] = attr.StringList(r.inline.stillImported)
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
func (r *classApply) forgives(ctx context.Context, err error) bool {
	return !r.policy.failOnTimeout && errors.Is(err, context.DeadlineExceeded) && errors.Is(ctx.Err(), context.DeadlineExceeded)
}

// readCommon reads the copy for [classClusterHealth], which matters only once the cluster's own phase is READY.
func readCommon(ctx context.Context, c *api.Client, cluster *api.ClassCluster) (*api.Cluster, error) {
	if cluster.Status.Phase != api.PhaseReady {
		return nil, nil
	}
	common, err := c.GetCluster(ctx, cluster.FullName, client.Recent())
	if errors.Is(err, client.ErrNotFound) {
		return nil, nil
	}
	return common, err
}
