package core

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

const (
	// checkAge is how old a list of Nodes may be that is read just before a write.
	checkAge = 2 * time.Second
	// vendorPause spaces the looks at the vendor's copy during a wait for Nodes.
	vendorPause = 10 * time.Second
)

func hasNodesBlock(value cty.Value) bool { return attr.NewConfig(value).Block(nodes.BlockKey).IsSet() }

// readyNodesOf is the value for ready_nodes, which is null without a nodes block.
func readyNodesOf(value, count cty.Value) cty.Value {
	if attr.NewConfig(value).Block(nodes.BlockKey).IsUnset() {
		return cty.NullVal(cty.Number)
	}
	return count
}

func withReadyNodes(value, count cty.Value) cty.Value {
	had := attr.At(value, nodes.HadKey)
	set := values{nodes.ReadyKey: readyNodesOf(value, count)}
	if attr.NewConfig(value).Block(nodes.BlockKey).IsUnset() {
		set[nodes.HadKey] = cty.NullVal(cty.Bool)
	} else if !count.IsKnown() && !had.Bool() {
		set[nodes.HadKey] = cty.UnknownVal(cty.Bool)
	}
	return with(value, set)
}

// hadNodes reports whether the entry in state has seen Nodes of this very object, and the vendor does not say that its machines have ended since.
func hadNodes(o object, entry cty.Value) bool {
	size := o.vendorHealth.Size
	isEntrys := o.ID() == attr.At(entry, "id").String() && !o.wasRecreated(fingerprintIn(entry))
	return attr.At(entry, nodes.HadKey).Bool() && isEntrys && (size == nil || size.Running > 0)
}

func (r *Resource) clusters() (*nodes.Clusters, error) {
	meta, configured := r.meta().(*lifecycle.Meta)
	if !configured {
		return nil, fmt.Errorf("the provider's configuration %w", lifecycle.ErrUnknownConfig)
	}
	return meta.WorkloadClusters, nil
}

// census counts an object's Nodes, as the nodes block in settings says.
func (r *Resource) census(ctx context.Context, o object, settings cty.Value, fresh client.Freshness) (nodes.Census, error) {
	clusters, err := r.clusters()
	if err != nil {
		return nodes.Census{}, err
	}
	return clusters.Take(ctx, r.nodesSubject(o, settings), fresh)
}

func (r *Resource) nodesSubject(o object, settings cty.Value) nodes.Subject {
	s := nodes.Subject{
		Source: *r.t.Nodes, Settings: r.t.Nodes.SettingsIn(settings), Name: r.subject(o.Value), Meta: r.meta(), State: o.Value,
		HadNodes: hadNodes(o, o.Value), Creates: o.isNew,
	}
	if seconds, err := strconv.ParseInt(o.nodesAfter(), 10, 64); err == nil {
		s.After = time.Unix(seconds, 0)
	}
	return s
}

// judgedByNodes combines the vendor's health with the Nodes' health. After an error the health is unchanged.
func (r *Resource) judgedByNodes(ctx context.Context, o object, settings cty.Value, fresh client.Freshness) (object, error) {
	if !hasNodesBlock(settings) || !o.Exists() || o.is(health.Deleting) {
		return o, nil
	}
	census, err := r.census(ctx, o, settings, fresh)
	o.nodes, o.nodesUnread = nil, err != nil
	if err != nil {
		return o, err
	}
	o.nodes, o.health = &census, unlessExternallyScaled(nodes.Judge(o.vendorHealth, census), o.Value)
	return o, nil
}

// nodesAtRefresh never fails, since a cluster that cannot be read must block no plan.
func (r *Resource) nodesAtRefresh(ctx context.Context, live object) (object, tfvalue.Diags) {
	live, err := r.judgedByNodes(ctx, live, live.Value, client.Recent())
	if err == nil || errors.Is(err, lifecycle.ErrUnknownConfig) {
		return live, nil
	}
	return live, tfvalue.Warning(fmt.Sprintf("the Nodes of %s could not be read: %s", r.subject(live.Value), err),
		nodes.ReadyKey+" keeps its last value, and an object that was not ready stays so.")
}

// nodesBeforeUpdate records the Nodes' health before an update, which need not wait for Nodes that were sick already. If the update
// removes the nodes block, this is the last chance to lift what a drain has left.
func (r *Resource) nodesBeforeUpdate(ctx context.Context, live object, c tfvalue.Change) (object, tfvalue.Diags) {
	if hasNodesBlock(c.Planned) {
		judged, _ := r.judgedByNodes(ctx, live, c.Prior, client.Within(checkAge)) // If the cluster cannot be read, the write reports it.
		return judged, nil
	}
	if !notesIn(c.Private).Cordoned {
		return live, nil
	}
	if err := r.liftCordons(ctx, live, c.Prior); err != nil {
		return live, tfvalue.Warning("some Nodes of "+r.subject(c.Prior)+" may still be cordoned",
			fmt.Sprintf("%s\n\nThey have the annotation %s. Run kubectl uncordon on each.", err, marks.NodeDrain))
	}
	return live, nil
}

// writeAndAwaitNodes is [Resource.write] for an object with a nodes block.
func (r *Resource) writeAndAwaitNodes(ctx context.Context, c tfvalue.Change, call *lifecycle.Call, before, after markSet) (object, tfvalue.Diags) {
	var diags tfvalue.Diags
	marked := notesIn(c.Private).Cordoned
	if c.Creates() {
		after.nodesAfter, diags = r.checkBeforeCreate(ctx, c.Planned)
	} else {
		found, err := r.census(ctx, object{Object: c.Unchanged()}, c.Planned, client.Within(checkAge))
		marked, diags = marked || found.Cordoned(), r.refuseUnreadableNodes(ctx, c.Planned, err)
		call.Nodes = func(ctx context.Context, listed nodes.Group, fresh client.Freshness) (nodes.Census, error) {
			clusters, err := r.clusters()
			if err != nil {
				return nodes.Census{}, err
			}
			return clusters.TakeOf(ctx, r.nodesSubject(object{Object: c.Unchanged()}, c.Planned), []nodes.Group{listed}, fresh)
		}
	}
	if diags.Failed() {
		return object{Object: c.Unchanged()}, diags
	}
	written, diags := r.writeToVendor(ctx, c, call, before, after)
	if diags.Failed() || !written.Exists() || written.cutShort {
		return written, diags
	}
	written.isNew = c.Creates()
	if !c.Creates() && marked && call.Rollout.Drains() && !call.Rollout.Ran && !call.KeepsDrainMarks {
		if diags = append(diags, r.finishLeftover(ctx, call.Rollout, written)...); diags.Failed() {
			return written, diags
		}
	}
	written, err := r.awaitNodes(ctx, written, call)
	if err != nil {
		diags = append(diags, r.nodesNotReady(c, written, err)...)
	}
	return written, diags
}

// checkBeforeCreate tries the cluster. For a new pool it also gives the mark that keeps a predecessor's Nodes from counting.
func (r *Resource) checkBeforeCreate(ctx context.Context, value cty.Value) (nodesAfter string, _ tfvalue.Diags) {
	settings := r.t.Nodes.SettingsIn(value)
	planned := object{Object: tfvalue.Object{Value: value}}
	var census nodes.Census
	var err error
	switch {
	case len(r.t.IDFrom) > 0:
		census, err = r.census(ctx, planned, value, client.Freshness{})
	case settings.Cluster != "":
		err = r.listNodes(ctx, settings.Cluster)
	}

	newest := census.Newest()
	switch refusal := r.refuseUnreadableNodes(ctx, value, err); {
	case refusal.Failed(), r.t.Pool == nil, r.isTakenOverByCreate(planned):
		return "", refusal
	case err != nil:
		newest = time.Now().Add(-time.Second) // The cluster cannot be reached, so go by our own clock.
	case newest.IsZero():
		return "", nil
	}
	return strconv.FormatInt(newest.Unix(), 10), nil
}

// refuseUnreadableNodes refuses a write whose Nodes could never be judged. A cluster that only cannot be reached is left to the wait.
func (r *Resource) refuseUnreadableNodes(ctx context.Context, value cty.Value, err error) tfvalue.Diags {
	if err == nil || (nodes.IsTransient(err) && ctx.Err() == nil) {
		return nil
	}
	return r.nodesUnreadable(value, err)
}

func (r *Resource) nodesUnreadable(value cty.Value, err error) tfvalue.Diags {
	return tfvalue.Errorf("checking the Nodes of %s: %s", r.subject(value), err).Advise(
		"Nothing was changed. Correct the provider's %s block or its permissions, or remove the %s block, and apply again.", nodes.System, nodes.BlockKey)
}

func (r *Resource) listNodes(ctx context.Context, name string) error {
	clusters, err := r.clusters()
	if err != nil {
		return err
	}
	cluster, err := clusters.Named(name)
	if err == nil {
		_, err = cluster.Nodes(ctx, client.Within(checkAge))
	}
	return err
}

// awaitNodes follows the vendor's wait, and returns the last that it saw, also with an error.
// After a change that the vendor has carried out alone, a watch may still show the Nodes that it has removed.
func (r *Resource) awaitNodes(ctx context.Context, o object, call *lifecycle.Call) (object, error) {
	goal, changedByVendor := call.LastGoal(), call.Rollout != nil && !call.Rollout.Ran
	settings, lookedAt, waited := o.Value, time.Now(), false
	err := client.LookAndWait(ctx, r.subject(o.Value), client.Progress{Status: "the vendor is done; counting the Nodes"}, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		fresh.NoWatch = changedByVendor
		var err error
		if o, err = r.judgedByNodes(ctx, o, settings, fresh); err == nil && o.nodes != nil && !call.KeepsDrainMarks {
			err = o.nodes.LiftCordons(ctx)
		}
		switch {
		case err != nil && goal.NoWait:
			return client.Progress{Done: true}, nil
		case err != nil && ctx.Err() != nil:
			return client.Progress{}, client.Stopped(ctx)
		case err != nil && nodes.IsTransient(err):
			waited = true
			return client.Progress{Status: "its Nodes cannot be read: " + err.Error()}, nil
		case err != nil:
			return client.Progress{}, err
		}
		// Read the vendor's copy again: it may have failed or been deleted during this wait.
		if waited && o.nodes != nil && (goal.Met(o.health) || time.Since(lookedAt) > vendorPause) {
			if o, err = r.withVendorHealth(ctx, o); err != nil {
				return client.Progress{}, err
			}
			lookedAt = time.Now()
		}
		waited = true
		return client.Progress{Done: goal.Met(o.health), Status: o.health.String()}, nil
	})
	return o, err
}

// withVendorHealth reads the vendor's health of an object again, and keeps its values and its count of Nodes.
func (r *Resource) withVendorHealth(ctx context.Context, o object) (object, error) {
	live, diags := r.read(client.Direct(ctx), o.Object)
	switch {
	case diags.Failed():
		return o, diags.Err()
	case !live.Exists(), live.is(health.Deleting), live.wasRecreated(o.fingerprint):
		return o, client.ErrDeletedMeanwhile
	case live.health.Failed:
		return o, fmt.Errorf("it has failed: %s", live.health.Reason)
	}
	o.vendorHealth, o.health = live.vendorHealth, unlessExternallyScaled(nodes.Judge(live.vendorHealth, *o.nodes), o.Value)
	return o, nil
}

// nodesNotReady words a wait for Nodes that failed.
func (r *Resource) nodesNotReady(c tfvalue.Change, o object, err error) tfvalue.Diags {
	about := advice.Object{Noun: r.t.Noun, ID: r.t.ImportID(o.Value)}
	if r.t.Cluster != nil {
		about.IsCluster, about.Holds = true, r.t.Cluster.Holds
	}
	if c.Creates() {
		return tfvalue.FromSDK(about.CreateUnsettled(err))
	}
	return tfvalue.FromSDK(about.UpdateUnsettled(err))
}

// liveSize is [nodepools.Size.Live]. An autoscaled pool has at least its Ready Nodes, since its API may show no size.
func (r *Resource) liveSize(state cty.Value, readyNodes int) int64 {
	if r.size().Autoscales(state) {
		return max(r.size().Live(state), int64(readyNodes))
	}
	return r.size().Live(state)
}

func storedReadyNodes(state cty.Value) int { return int(attr.At(state, nodes.ReadyKey).Float()) }
