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
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/rotation"
)

// poolPair is a pool and its stand-in, as a rotation reads and writes them through the resource's own CRUD.
type poolPair struct {
	r           *Resource
	standInName string
	// want has the arguments that the pool is to end with. It differs from base in what is still to be changed.
	base, want cty.Value
	// marks are for a new pool, and standInMarks for its stand-in.
	marks, standInMarks markSet
	// expected is the fingerprint of the pool that the plan was made for, or of its successor.
	expected string

	// pool and standIn are from the latest look. last is the pool when it last existed.
	pool, standIn, last object
	standInIsCurrent    bool
	// liveSize is the largest that either has been seen to be.
	liveSize int64

	made        map[rotation.Role]bool
	touchedPool bool
	// poolIsSuccessor says that the pool, if there is one, was made for the planned trigger.
	poolIsSuccessor bool
	// hadNodes is the state's, and is about the pool that the plan was made for.
	drains, hadNodes bool
	diags            tfvalue.Diags
	way              way
}

func (p *poolPair) report(diags tfvalue.Diags) error {
	p.diags = append(p.diags, diags...)
	if diags.Failed() {
		return errReported
	}
	return nil
}

// useExistingStandIn prefers the name of a stand-in that is there to the configured one.
func (p *poolPair) useExistingStandIn(ctx context.Context) error {
	standIn, diags := p.r.findStandIn(client.Direct(ctx), p.base, p.r.searchForStandIns(ctx, p.base), true)
	if standIn.Exists() {
		p.standIn, p.standInName = standIn, attr.At(standIn.Value, nodepools.NameKey).String()
		p.takeNotesFromStandIn()
	}
	return p.report(diags)
}

// Read implements [rotation.Pools].
func (p *poolPair) Read(ctx context.Context) (pool, standIn rotation.Observed, err error) {
	if pool, err = p.readPool(ctx); err == nil {
		standIn, err = p.readStandIn(ctx)
	}
	if err != nil {
		return pool, standIn, err
	}
	pool.WrongSize = pool.Exists && p.r.size().Start(p.pool.Value) != p.r.size().Start(p.poolArguments())
	standIn.Undone = p.noteWay(ctx, pool, standIn)
	return withNodes(pool, p.pool), withNodes(standIn, p.standIn), nil
}

func withNodes(observed rotation.Observed, o object) rotation.Observed {
	if !observed.Exists || observed.Foreign {
		return observed
	}
	observed.Unread = o.nodesUnread
	if o.nodes != nil {
		observed.Usable = o.nodes.MachinesWhere(func(m nodes.Member) bool { return m.Unusable == "" })
		observed.Unusable = o.nodes.MachinesWhere(func(m nodes.Member) bool { return m.Unusable != "" })
		observed.Doubt = o.nodes.Unmatched
	}
	return observed
}

// poolArguments keep a raised minimum raised while there is a stand-in. An autoscaler would remove the empty nodes before the pods have moved there.
func (p *poolPair) poolArguments() cty.Value {
	size := p.r.size()
	if p.standIn.Exists() && p.standIn.marks.standInFor == p.standInMarks.standInFor && size.Autoscales(p.want) && size.Autoscales(p.pool.Value) {
		return size.StartingAt(p.want, size.Start(p.pool.Value))
	}
	return p.want
}

func (p *poolPair) read(ctx context.Context, role rotation.Role, known tfvalue.Object) (object, error) {
	read := p.r.read
	if p.made[role] {
		read = p.r.readUntilVisible
	}
	seen, diags := read(client.Direct(ctx), known)
	if diags.Failed() {
		return seen, p.report(diags)
	}
	seen.Value = with(seen.Value, values{nodes.HadKey: cty.BoolVal(p.hadNodes && role == rotation.Pool && !p.made[role])})
	seen, err := p.r.judgedByNodes(ctx, seen, p.want, client.Freshness{})
	switch {
	case err != nil && !nodes.IsTransient(err):
		diags = append(diags, p.r.nodesUnreadable(seen.Value, err)...)
	case err != nil && (seen.is(health.Ready) || seen.is(health.Degraded)):
		seen.health = health.Health{State: health.Working, Reason: "its Nodes cannot be read: " + err.Error()}
	}
	return seen, p.report(diags)
}

// sizeOf is the live size of either pool.
func (p *poolPair) sizeOf(o object) int64 {
	if o.nodes == nil {
		return p.r.liveSize(o.Value, storedReadyNodes(o.Value))
	}
	return p.r.liveSize(o.Value, o.nodes.Ready)
}

func (p *poolPair) readPool(ctx context.Context) (_ rotation.Observed, err error) {
	r := p.r
	if p.pool, err = p.read(ctx, rotation.Pool, p.last.Object); err != nil || !p.pool.Exists() {
		return rotation.Observed{}, err
	}
	if p.pool.wasRecreated(p.expected) {
		return rotation.Observed{}, p.contest(r.outdatedPlan(p.base, "has been deleted and created again"))
	}
	base, want, conflicts := r.rebase(p.base, p.want, p.pool.Value)
	if len(conflicts) > 0 {
		return rotation.Observed{}, p.contest(r.conflictingChange(p.base, conflicts))
	}
	p.base, p.want, p.last = base, attr.Arguments(want, r.attributes), p.pool

	current, err := p.changesInPlace(ctx, p.pool, p.want)
	return rotation.Observed{
		Exists:  true,
		Current: current && (p.marks.trigger == "" || p.poolIsSuccessor || p.pool.marks.trigger == p.marks.trigger),
		Health:  p.pool.health,
	}, err
}

func (p *poolPair) readStandIn(ctx context.Context) (_ rotation.Observed, err error) {
	size := p.r.size()
	if p.pool.Exists() && !p.made[rotation.Pool] {
		p.liveSize = p.sizeOf(p.pool)
	}
	if p.standInName == "" {
		return rotation.Observed{}, nil
	}
	if p.standIn, err = p.read(ctx, rotation.StandIn, p.r.named(p.last.Value, p.standInName)); err != nil || !p.standIn.Exists() {
		return rotation.Observed{}, err
	}
	if p.standIn.marks.standInFor != p.r.standInMark(p.base) {
		return rotation.Observed{Exists: true, Foreign: true}, nil
	}
	p.liveSize = max(p.liveSize, p.sizeOf(p.standIn))
	// An error here only means that the stand-in cannot be updated, as for a downgrade. It can still carry the pods.
	plan, diags := p.r.sdk.Plan(ctx, proposal(p.standIn.Value, p.asStandIn(p.want)))
	p.standInIsCurrent = !diags.Failed() && len(plan.Causes()) == 0
	return rotation.Observed{
		Exists:    true,
		Current:   p.standInIsCurrent,
		WrongSize: p.serving() > p.sizeOf(p.standIn) && size.Start(p.standInArguments()) > size.Start(p.standIn.Value),
		Health:    p.standIn.health,
	}, nil
}

func (p *poolPair) changesInPlace(ctx context.Context, o object, want cty.Value) (bool, error) {
	plan, diags := p.r.sdk.Plan(ctx, proposal(o.Value, want))
	if diags.Failed() {
		return false, p.report(diags)
	}
	return len(plan.Causes()) == 0, nil
}

// serving is how many nodes the stand-in must be able to take over from the pool.
func (p *poolPair) serving() int64 {
	switch {
	case p.pool.is(health.Ready), p.pool.is(health.Degraded):
		return p.sizeOf(p.pool)
	case p.pool.Exists() && p.pool.health.Size != nil:
		return int64(p.pool.health.Size.Running)
	}
	return 0
}

func (p *poolPair) asStandIn(arguments cty.Value) cty.Value {
	return with(arguments, values{nodepools.NameKey: cty.StringVal(p.standInName)})
}

// standInArguments are the arguments for updating an existing stand-in. One made for an earlier configuration keeps its spec, and only grows.
func (p *poolPair) standInArguments() cty.Value {
	arguments := p.asStandIn(p.want)
	if !p.standInIsCurrent {
		arguments = with(attr.Arguments(p.standIn.Value, p.r.attributes), values{"id": cty.NullVal(cty.String)})
	}
	size := p.r.size()
	return size.StartingAt(arguments, max(p.serving(), p.sizeOf(p.standIn), size.Start(p.standIn.Value)))
}

// Create implements [rotation.Pools].
func (p *poolPair) Create(ctx context.Context, role rotation.Role) error {
	size, none := p.r.size(), object{Object: tfvalue.Object{Value: p.r.sdk.Null()}}
	if role == rotation.Pool {
		if err := p.noteSuccessorOnStandIn(ctx); err != nil {
			return err
		}
		p.poolIsSuccessor = true
	}
	p.made[role] = true
	switch {
	case role == rotation.Pool && size.Autoscales(p.want):
		return p.write(ctx, role, none, size.StartingAt(p.want, p.liveSize), p.marks)
	case role == rotation.Pool:
		return p.write(ctx, role, none, p.want, p.marks)
	case p.standInName == "":
		return fmt.Errorf("its stand-in is gone; set %s", nodepools.StandInNameKey)
	}
	// Smaller machines may have to make up for it in number, so it starts no smaller than the new pool.
	start := max(p.liveSize, size.Start(p.want))
	return p.write(ctx, role, none, size.StartingAt(p.asStandIn(p.want), start), p.standInMarks)
}

// Settle implements [rotation.Pools].
func (p *poolPair) Settle(ctx context.Context, role rotation.Role) error {
	if role == rotation.Pool {
		return p.write(ctx, role, p.pool, p.poolArguments(), p.pool.marks)
	}
	marked := p.standIn.marks
	marked.drains = cmp.Or(marked.drains, p.standInMarks.drains)
	return p.write(ctx, role, p.standIn, p.standInArguments(), marked)
}

// write creates or updates one of the two, and waits until it is ready.
func (p *poolPair) write(ctx context.Context, role rotation.Role, from object, want cty.Value, m markSet) error {
	plan, diags := p.r.sdk.Plan(ctx, proposal(from.Value, want))
	if diags.Failed() {
		return p.report(diags)
	}
	if from.Exists() {
		plan, _ = p.r.planUpdate(plan)
	}
	if role == rotation.StandIn && (!from.Exists() || len(p.r.undoOf(from.Value, plan.Planned)) > 0) {
		m.origin = p.originMark(want)
	}

	written, diags := p.r.write(ctx, plan, lifecycle.Call{Waits: true, Finished: from.Exists() && p.made[role], KeepsDrainMarks: p.drains}, from.marks, m)
	if role == rotation.Pool {
		p.touchedPool = true
		if written.Exists() {
			written.Value = p.r.completed(written.Value)
			written.Private = withNodesAfter(written.Private, cmp.Or(notesIn(written.Private).NodesAfter, notesIn(from.Private).NodesAfter))
			p.base, p.last = written.Value, written
		}
		if !from.Exists() {
			p.expected = cmp.Or(written.fingerprint, noObject)
		}
	}
	return p.report(diags)
}

func (p *poolPair) seen(role rotation.Role) object {
	if role == rotation.Pool {
		return p.pool
	}
	return p.standIn
}

// Delete implements [rotation.Pools].
func (p *poolPair) Delete(ctx context.Context, role rotation.Role) (going bool, _ error) {
	p.made[role], p.touchedPool = false, p.touchedPool || role == rotation.Pool
	going, diags := p.r.removeAndConfirm(ctx, p.seen(role), true, p.drains)
	if !diags.Failed() && role == rotation.Pool {
		p.expected, p.hadNodes = noObject, false
	}
	return going, p.report(diags)
}
