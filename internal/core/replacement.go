package core

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// A replacement reaches the provider in up to four calls: the plan of the existing object, the plan of
// the create, the delete and the create. A taint skips the first. Each refuses the harm that it is the first to see.

// predecessor is an existing object, as the plan of its successor needs to know it.
type predecessor struct {
	// ID is its import ID, and Name its [Resource.turnKey].
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Capacity is what the successor must start with.
	Capacity capacity `json:"capacity,omitzero"`
	// Harm is what a replacement would lose, as far as the first plan can tell.
	Harm *message `json:"harm,omitempty"`
}

// successor is a planned object, as the delete of its predecessor needs to know it.
type successor struct {
	// AfterTaint says that no plan has seen the predecessor.
	AfterTaint bool `json:"after_taint,omitempty"`
	// Name is its [Resource.turnKey], and Digest that of its configuration. Each is "" while it is unknown.
	Name   string `json:"name,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Scaled is set if its size is someone else's business.
	Scaled       *scaledSize `json:"scaled,omitempty"`
	CanRotate    bool        `json:"can_rotate,omitempty"`
	EndsMachines bool        `json:"ends_machines,omitempty"`
}

// asPredecessor takes the change with ignore_changes applied, and the configuration as Terraform gave it.
// Every plan needs it, since none is told of -replace. It is nil for an object that is going anyway.
func (r *Resource) asPredecessor(c tfvalue.Change, written cty.Value) *predecessor {
	if notesIn(c.Private).Deleting {
		return nil
	}
	return &predecessor{ID: r.t.ImportID(c.Prior), Name: r.turnKey(c.Prior), Capacity: r.capacityToKeep(c), Harm: r.harmOfReplacing(c.Unchanged(), written)}
}

func (r *Resource) asSuccessor(plan tfvalue.Change, replacement intent) *successor {
	return &successor{
		AfterTaint:   replacement.Operation == "",
		Name:         r.turnKey(plan.Planned),
		Digest:       r.digestOf(plan.Config),
		Scaled:       r.scaledSizeIn(plan.Config),
		CanRotate:    standInName(plan.Config) != "",
		EndsMachines: r.t.EndsMachines != "" && attr.At(plan.Planned, r.t.EndsMachines).Bool(),
	}
}

// planReplacement checks a plan that deletes the object and makes another.
func (r *Resource) planReplacement(plan tfvalue.Change, causes tfvalue.Causes, before *predecessor, written cty.Value) (tfvalue.Change, tfvalue.Diags) {
	refusal := r.refuseToReplace(plan.Prior, causes)
	if !refusal.Failed() {
		refusal = r.refuseLateDrain(plan)
	}
	if !refusal.Failed() && before != nil {
		refusal = r.refuseHarm(before.ID, cmp.Or(r.harmOfLateSetting(plan), before.Harm, r.harmOfStarting(written, before.Capacity)))
	}
	subject := r.subject(plan.Prior)
	switch {
	case causes.Certain():
		return plan, refusal
	case !refusal.Failed() && r.t.Cluster == nil:
		return plan, tfvalue.Warning(fmt.Sprintf("%s will be replaced, because %s is not known until apply", subject, causes),
			"Terraform replaces it even if the value turns out unchanged. If that is not what you want, apply what the value depends on first, with -target, or set "+protectionKey+".")
	}

	// Terraform plans again at apply, when the values are known.
	otherwise := "Otherwise the apply stops, because the " + r.t.Noun + " must not be replaced."
	if !refusal.Failed() {
		otherwise = `Otherwise Terraform stops with "inconsistent final plan" and nothing is deleted. Plan again once the value is known, to review the replacement.`
	}
	update, warnings := r.planUpdate(plan)
	opened := r.asUpdateOfEverything(update)
	opened.Planned = copied(copied(opened.Planned, update.Planned, rolloutsKey), plan.Prior, nodepools.PendingKey)
	return opened, append(warnings, tfvalue.Warning(fmt.Sprintf("%s of %s is not known until apply", causes, subject),
		"If the value turns out unchanged, nothing is written for it. "+otherwise)...)
}

// refuseSuccessor is for the plan of the create, which alone sees -replace, and a size that ignore_changes hides.
func (r *Resource) refuseSuccessor(ctx context.Context, replacement intent, plan tfvalue.Change) tfvalue.Diags {
	before := replacement.Predecessor
	if before == nil {
		return nil
	}
	harm := cmp.Or(before.Harm, r.harmOfStarting(plan.Config, before.Capacity))
	if forced := replacement.Operation != lifecycle.Replace; forced && standInName(plan.Config) != "" {
		harm = harmOfSkippingRotation()
	}
	if refusal := r.refuseHarm(before.ID, harm); refusal.Failed() {
		return refusal
	}
	if refusal := r.refuseDoomedCreate(ctx, before.ID, plan.Config); refusal.Failed() {
		return refusal
	}
	return r.refuseTakenName(ctx, *before, plan)
}

// refuseAfterTaint is for the delete, which is the first call to see both a tainted object and its successor.
func (r *Resource) refuseAfterTaint(state cty.Value, live object, next successor) tfvalue.Diags {
	if !next.AfterTaint || live.is(health.Deleting) || unfinishedCreate(state) != "" {
		return nil
	}
	var harm *message
	switch {
	case next.CanRotate && next.Name == r.turnKey(state) && (live.Exists() || isPending(state)):
		harm = harmOfSkippingRotation()
	case live.scaledUnseen:
		harm = harmOfLosingAutoscaler()
	case next.Scaled != nil && live.Exists():
		harm = r.harmOfShrinking(next.Scaled.Start, r.liveCapacity(live.Value).atMost(next.Scaled.Most))
	}
	if harm != nil {
		harm.Detail = "If it is tainted, first run terraform untaint 'ADDRESS', with its address as the plan prints it. " + harm.Detail
	}
	return r.refuseHarm(r.t.ImportID(state), harm)
}

// refuseHarm refuses to replace the object with that ID, unless there is no harm or the user has accepted it.
func (r *Resource) refuseHarm(id string, harm *message) tfvalue.Diags {
	if harm == nil || r.deleteIsAllowed(id) {
		return nil
	}
	return tfvalue.Errorf("%s %s cannot be replaced safely: %s", r.t.Noun, id, harm.Summary).Advise(
		"Nothing was deleted. %s\n\nTo accept the loss, set this variable for one run:\n\n  %s=%s", harm.Detail, allowDeleteVariable, advice.ShellQuote(id))
}

func (r *Resource) harmOfReplacing(prior tfvalue.Object, config cty.Value) *message {
	if r.t.Pool == nil {
		return nil
	}
	soak := attr.At(config, nodepools.SoakKey)
	unwatched := r.t.Pool.ShowsNoReadiness && attr.NewConfig(config).Block(nodes.BlockKey).IsUnset() && soak.Known() && soak.String() == ""
	if unwatched && attr.At(config, nodepools.PrefixKey).String() != "" && unfinishedCreate(prior.Value) == "" {
		return &message{"this API does not show when the new pool's nodes are ready, so the old pool would go before any has joined",
			fmt.Sprintf(`Add a %s block, which waits for Ready Nodes, or set %s to the time that they take, such as "15m".`, nodes.BlockKey, nodepools.SoakKey)}
	}
	return r.harmOfSuccessor(prior, config)
}

// harmOfSuccessor is what a rotation would lose too.
func (r *Resource) harmOfSuccessor(prior tfvalue.Object, config cty.Value) *message {
	if notesIn(prior.Private).ScaledUnseen {
		return harmOfLosingAutoscaler()
	}
	if refuse := r.t.Pool.RefuseSuccessor; refuse != nil {
		if err := refuse(prior.Value, config); err != nil {
			return &message{err.Error(), "The plan's diff would not show that."}
		}
	}
	return nil
}

func harmOfLosingAutoscaler() *message {
	return &message{"an autoscaler that its configuration lacks sets its size, and its successor would have neither", "First add the autoscaling to the configuration, and apply that as the only change."}
}

func harmOfSkippingRotation() *message {
	return &message{"a taint or -replace deletes it first, and uses no stand-in",
		fmt.Sprintf("To renew its nodes through the stand-in, change %s from one value to another. If it has none, apply a first value before that.", nodepools.TriggerKey)}
}

// harmOfLateSetting is for a replacement that also turns on [lifecycle.Type.EndsMachines]. Under create_before_destroy its delete would never see that.
func (r *Resource) harmOfLateSetting(plan tfvalue.Change) *message {
	key := r.t.EndsMachines
	if key == "" || attr.At(plan.Prior, key).Bool() || !attr.At(plan.Planned, key).Bool() {
		return nil
	}
	return &message{fmt.Sprintf("state has %s = false, so its machines could be left running and billed", key),
		fmt.Sprintf("First apply with %s true or left out, and no other change. Then apply the change that replaces the %s.", key, r.t.Noun)}
}

// refuseDoomedCreate keeps a typo from costing the object that is deleted to make way for it.
func (r *Resource) refuseDoomedCreate(ctx context.Context, id string, config cty.Value) tfvalue.Diags {
	if r.t.CheckSuccessor == nil {
		return nil
	}
	meta, _ := r.meta().(*lifecycle.Meta)
	if err := r.t.CheckSuccessor(ctx, meta, id, config); err != nil {
		return tfvalue.Errorf("%s %s would be replaced, but its successor could not be created: %s", r.t.Noun, id, err).Advise(
			"Nothing was deleted. Correct the configuration. If this run is also to create or upgrade what the %s needs, apply that first, with -target.", r.t.Noun)
	}
	return nil
}

// refuseTakenName refuses to rename an object to the name of another. A read that fails is left to the create.
func (r *Resource) refuseTakenName(ctx context.Context, before predecessor, plan tfvalue.Change) tfvalue.Diags {
	name := r.turnKey(plan.Planned)
	if name == "" || name == before.Name || r.adopts() || r.isTakenOverByCreate(object{Object: tfvalue.Object{Value: plan.Planned}}) {
		return nil
	}
	namesake, id, _ := r.findNamesake(ctx, plan)
	if !namesake.Exists() || namesake.is(health.Deleting) || namesake.ID() == before.ID {
		return nil
	}
	return tfvalue.Errorf("%s %s would be replaced, but its successor could not be created: %s already exists", r.t.Noun, before.ID, id).Advise(
		"Nothing was deleted. Choose another name. If this run is also to delete that %s, apply that first, with -target. "+
			"If a killed job left it, apply once with FLEETPOOL_ADOPT_EXISTING=true.", r.t.Noun)
}

// soakGeneratedPool ends the create of a pool with name_prefix, after which Terraform deletes the pool that it replaces.
func (r *Resource) soakGeneratedPool(ctx context.Context, pool cty.Value) tfvalue.Diags {
	soak, err := attr.ParseDuration(attr.At(pool, nodepools.SoakKey).String())
	if err != nil || attr.At(pool, nodepools.PrefixKey).String() == "" {
		return nil
	}
	defer progress.Say(ctx, "pausing for "+nodepools.SoakKey)()
	if client.Sleep(ctx, soak) != nil {
		return tfvalue.FromSDK(advice.Object{Noun: r.t.Noun, ID: r.t.ImportID(pool)}.CreateUnsettled(client.Stopped(ctx)))
	}
	return nil
}
