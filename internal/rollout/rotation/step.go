// Package rotation replaces a pool under cover of a stand-in. Each step is
// one pure decision, and nothing is kept that a rerun would need.
package rotation

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// Role is one of the two pools.
type Role string

// The roles.
const (
	Pool    Role = "pool"
	StandIn Role = "stand-in"
)

// Observed is what a read shows of one pool. The zero value is no pool.
type Observed struct {
	Exists bool
	// Foreign marks a pool that has the stand-in's name and is someone else's.
	Foreign bool
	// Current says that it can be brought to the plan without being replaced.
	Current bool
	// Undone, for the stand-in, says that the plan asks for what the pool was before its rotation began.
	Undone bool
	// WrongSize says that it must be resized before it can take over.
	WrongSize bool
	Health    health.Health
	// Usable and Unusable are its Nodes, where they are read. Doubt is the [rollout.Retirement.Doubt].
	Usable, Unusable []rollout.Machine
	Doubt            string
	// Unread says that its Nodes are wanted, and cannot be read for now.
	Unread bool

	// settled says that this run has brought it to the plan and waited for it.
	settled bool
}

func (o Observed) isOurs() bool { return o.Exists && !o.Foreign }

func (o Observed) is(state health.State) bool { return o.isOurs() && o.Health.State == state }

func (o Observed) surelyReady() bool {
	return o.is(health.Ready) && (o.settled || !o.Health.MayBeStale)
}

func (o Observed) canTakeOver() bool { return o.is(health.Ready) && o.settled && !o.WrongSize }

func (o Observed) hasNoNodes() bool { return o.Health.Size != nil && o.Health.Size.Running == 0 }

type action string

const (
	create action = "creating"
	// settle brings a pool to the plan, as far as it changes in place, and waits until it is ready.
	settle action = "waiting for"
	// retire deletes a pool whose workloads the other takes over, after the soak.
	retire action = "retiring"
	// discard deletes a pool that carries nothing worth a soak.
	discard action = "discarding"

	finish        action = "finished"
	waitForEither action = "waiting for either pool"
	refuseName    action = "the stand-in's name is taken"
)

type step struct {
	action action
	role   Role
}

func (s step) String() string {
	if s.role == "" {
		return string(s.action)
	}
	return string(s.action) + " the " + string(s.role)
}

// nextStep decides from what the server shows now.
func nextStep(pool, standIn Observed) step {
	mustGo := !pool.Current || pool.is(health.Deleting) || (pool.Health.Failed && standIn.is(health.Ready))
	switch {
	case !pool.Exists:
		return step{create, Pool}
	case mustGo:
		return stepToRemovePool(pool, standIn)
	case !pool.canTakeOver():
		return step{settle, Pool}
	case standIn.is(health.Deleting):
		return step{discard, StandIn}
	case standIn.isOurs():
		return step{retire, StandIn}
	}
	return step{action: finish}
}

func stepToRemovePool(pool, standIn Observed) step {
	// An unfit stand-in was made for an earlier configuration, or will not get ready.
	unfit := !standIn.Current || standIn.Health.Failed
	switch {
	case standIn.Foreign:
		return step{action: refuseName}
	case !standIn.Exists:
		return step{create, StandIn}
	case standIn.is(health.Deleting):
		return step{discard, StandIn}
	// On the way back neither is wanted. A stand-in that can carry the pods stays, since it alone tells where that way leads.
	case unfit && standIn.Undone && standIn.is(health.Ready) && !standIn.canTakeOver():
		return step{settle, StandIn}
	case unfit && standIn.Undone && standIn.is(health.Ready):
		return step{retire, Pool}
	case unfit && pool.surelyReady() && standIn.is(health.Ready):
		return step{retire, StandIn}
	case unfit && pool.surelyReady():
		return step{discard, StandIn}
	case standIn.canTakeOver():
		return step{retire, Pool}
	case !unfit, standIn.is(health.Ready):
		return step{settle, StandIn}

	// Neither pool is ready or can become the planned one. Only the one with less to lose may be deleted.
	case standIn.hasNoNodes(), standIn.Health.Failed && standIn.Health.Size == nil:
		return step{discard, StandIn}
	case pool.is(health.Degraded) && !standIn.is(health.Degraded):
		return step{discard, StandIn}
	case pool.hasNoNodes():
		return step{discard, Pool}
	}
	return step{action: waitForEither}
}

// placeOf lets a rotation pause between its halves, when the stand-in alone carries the pods.
func placeOf(next step, standIn Observed) rollout.Place {
	switch {
	case next != step{create, Pool} && next != step{settle, Pool}:
		return rollout.InBatch
	case !standIn.isOurs():
		return rollout.AfterBatches
	case next.action == create && standIn.is(health.Ready):
		return rollout.BeforeBatch
	}
	return rollout.InBatch
}
