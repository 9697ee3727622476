package swap

import (
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// Move is one call that attaches or detaches hosts.
type Move struct {
	Attach Roles
	Detach []string
	// Returns says that the detached hosts come back in another role.
	Returns bool
}

// String reads like "detaching a, b".
func (m Move) String() string {
	if m.detaches() {
		return "detaching " + strings.Join(m.Detach, ", ")
	}
	return "attaching " + strings.Join(m.Attach.All(), ", ")
}

func (m Move) detaches() bool { return len(m.Detach) > 0 }

// Moves are sent in their order.
type Moves []Move

// Plan orders the calls that take a cluster from have to want. It detaches only hosts
// that state had, and so the plan showed. The cluster never goes without a master.
func Plan(state, have, want Roles) (moves Moves) {
	join := want.Less(have.All())
	if len(have.Masters) == 0 && len(join.Masters) > 0 { // Only the first masters may join together.
		moves, join = append(moves, Move{Attach: join}), Roles{}
	}
	for _, id := range join.Masters {
		moves = append(moves, Move{Attach: Roles{Masters: []string{id}}})
	}
	if len(join.Workers) > 0 {
		moves = append(moves, Move{Attach: Roles{Workers: join.Workers}})
	}
	leave := Without(state.All(), want.All())
	if workers := among(have.Workers, leave); len(workers) > 0 {
		moves = append(moves, Move{Detach: workers})
	}
	// Promotions come before any master leaves, since one may be its only successor.
	for _, id := range among(have.Workers, want.Masters) {
		moves = append(moves, Move{Detach: []string{id}, Returns: true}, Move{Attach: Roles{Masters: []string{id}}})
	}
	for _, id := range among(have.Masters, leave) {
		moves = append(moves, Move{Detach: []string{id}})
	}
	for _, id := range among(have.Masters, want.Workers) {
		moves = append(moves, Move{Detach: []string{id}, Returns: true}, Move{Attach: Roles{Workers: []string{id}}})
	}
	return moves
}

// Detached lists the hosts that the moves take out.
func (moves Moves) Detached() (ids []string) {
	for _, m := range moves {
		ids = slices.Concat(ids, m.Detach)
	}
	return ids
}

// Batches is the number of detaches.
func (moves Moves) Batches() int {
	return len(slices.DeleteFunc(slices.Clone(moves), func(m Move) bool { return !m.detaches() }))
}

// Preview is a [rollout.Strategy.Preview]. In a cluster that is unfinished, it allows for hosts that a killed job has attached.
func (moves Moves) Preview(attached []string, nodes Nodes, unfinished bool) (left []rollout.Retirement) {
	awaits := unfinished
	for _, m := range moves {
		awaits = awaits || !m.detaches()
		if m.detaches() {
			left = append(left, rollout.Retirement{What: m.String(), Leaving: nodes.of(m.Detach), AwaitsSuccessors: awaits, Doubt: nodes.Doubt})
		}
	}
	return append(left, rollout.Retirement{Staying: nodes.of(Without(attached, moves.Detached()))})
}
