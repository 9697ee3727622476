package core

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// forecastLimit allows for listing the largest cluster. One that does not answer fails much sooner.
const forecastLimit = 10 * time.Minute

// forecaster works out the forecast of one plan.
type forecaster struct {
	*Resource
	plan      tfvalue.Change
	operation lifecycle.Operation
	// settings is the state or the plan that says how the rollout will run.
	settings cty.Value
	runner   *rollout.Runner

	// clusterOf has the cluster of each Node that was read, by UID. unread is why some were not.
	clusterOf map[string]drain.Cluster
	unread    error
	// course says what is left of an unfinished rotation.
	course string
}

// withForecast reports the rollout of a plan, if it has one. Where the plan raises rollouts,
// the first of its warnings says why, and the forecast takes that one's place. Nothing of it enters a planned value.
func (r *Resource) withForecast(ctx context.Context, plan tfvalue.Change, operation lifecycle.Operation, warnings tfvalue.Diags) tfvalue.Diags {
	f := &forecaster{Resource: r, plan: plan, operation: operation, settings: plan.Planned, clusterOf: map[string]drain.Cluster{}}
	if operation == lifecycle.Delete || operation == lifecycle.Replace {
		f.settings = plan.Prior
	}
	file, hasNodes := forecast.FileInEnvironment(), hasNodesBlock(f.settings)
	if file == "" && !hasNodes && !isPending(plan.Prior) {
		return warnings
	}
	var refusal tfvalue.Diags
	if f.runner, refusal = r.newRunner(object{Object: plan.Unchanged()}, f.settings, timeouts.Update); refusal.Failed() {
		return append(warnings, refusal...)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, forecastLimit, &client.TimeoutError{Limit: forecastLimit})
	defer cancel()
	told := f.tell(ctx, hasNodes)
	if told.Operation == "" {
		return warnings
	}
	if err := file.Append(told); err != nil {
		// A reader would take the missing line for a plan with nothing in its way.
		return append(warnings, tfvalue.Errorf("%s", err)...)
	}

	paragraphs, verb := told.Paragraphs(), " will "
	if f.course != "" {
		paragraphs = append([]string{f.course}, paragraphs...)
	}
	switch {
	case !hasNodes && f.course != "":
		return append(tfvalue.Warning(warnings[0].Summary, f.course), warnings[1:]...)
	case !hasNodes:
		return warnings
	case operation.ReplacesNodes():
		paragraphs, warnings = append(paragraphs, "Cause: "+warnings[0].Summary+"."), warnings[1:]
		if !attr.At(plan.Planned, rolloutsKey).Known() {
			verb = " may "
		}
	}
	return append(tfvalue.Warning(f.title(told)+verb+told.Deed(), strings.Join(paragraphs, "\n\n")), warnings...)
}

// title reads like "fleet web (fleet-0a1b)".
func (f *forecaster) title(told forecast.Forecast) string {
	if strings.HasSuffix(told.ID, told.Name) {
		return f.subject(f.plan.Prior)
	}
	return fmt.Sprintf("%s %s (%s)", f.t.Noun, told.Name, told.ID)
}

// tell never fails: what cannot be read becomes a note.
func (f *forecaster) tell(ctx context.Context, hasNodes bool) forecast.Forecast {
	outlook, err := f.outlook(ctx)
	if outlook.Operation == "" {
		return forecast.Forecast{}
	}
	outlook.Type, outlook.ID, outlook.Name = f.t.Name, f.t.ImportID(f.plan.Prior), attr.At(f.plan.Prior, nodepools.NameKey).String()
	if outlook.Name == "" && len(f.t.IDFrom) > 0 {
		outlook.Name = attr.At(f.plan.Prior, f.t.IDFrom[len(f.t.IDFrom)-1]).String()
	}
	err = cmp.Or(f.unread, err)
	if err == nil && hasNodes && !f.endsCluster() {
		err = f.runner.Foresee(ctx, &outlook, func(node *workload.Node) drain.Cluster { return f.clusterOf[node.UID] })
	}
	if err != nil {
		outlook.Pods, outlook.Workloads = nil, nil
		outlook.Notes = append(outlook.Notes, forecast.Finding{Kind: forecast.Unknown, Object: cmp.Or(outlook.Name, outlook.ID), Reason: "it was not checked against its cluster: " + err.Error()})
	}
	if hasNodes {
		outlook.Notes = append(outlook.Notes, f.tokenNote()...)
	}
	return outlook.Forecast
}

func (f *forecaster) tokenNote() []forecast.Finding {
	clusters, err := f.clusters()
	name := f.t.Nodes.SettingsIn(f.settings).Cluster
	if err != nil || name == "" {
		return nil
	}
	if cluster, err := clusters.Named(name); err != nil || !cluster.HasBriefToken() {
		return nil
	}
	return []forecast.Finding{{Kind: forecast.Unknown, ObjectKind: nodes.System, Object: name,
		Reason: "it has a fixed EKS token, which lasts 15 minutes and may run out in mid-rollout; use an exec block that runs aws eks get-token"}}
}

// take counts Nodes, and remembers their cluster. A failure gives none, so that the machines can still be counted.
func (f *forecaster) take(census nodes.Census, err error) nodes.Census {
	f.unread = cmp.Or(f.unread, err)
	for _, m := range census.Members {
		f.clusterOf[m.UID] = m.Cluster
	}
	return census
}
