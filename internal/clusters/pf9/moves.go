package pf9

import (
	"slices"
	"strings"
)

// move is one call that attaches or detaches nodes.
type move struct {
	attach roles
	detach []string
	// returns says that the detached nodes come back in another role.
	returns bool
}

// String reads like "detaching a, b".
func (m move) String() string {
	if len(m.detach) > 0 {
		return "detaching " + strings.Join(m.detach, ", ")
	}
	return "attaching " + strings.Join(m.attach.all(), ", ")
}

// planMoves orders the calls that take a cluster from have to want. It detaches only nodes
// that state had, and so the plan showed. The cluster never goes without a master.
func planMoves(state, have, want roles) []move {
	join := roles{masters: without(want.masters, have.all()), workers: without(want.workers, have.all())}
	var moves []move
	if len(have.masters) == 0 && len(join.masters) > 0 { // Only the first masters may join together.
		moves, join = append(moves, move{attach: join}), roles{}
	}
	for _, id := range join.masters {
		moves = append(moves, move{attach: roles{masters: []string{id}}})
	}
	if len(join.workers) > 0 {
		moves = append(moves, move{attach: roles{workers: join.workers}})
	}
	leave := without(state.all(), want.all())
	if workers := among(have.workers, leave); len(workers) > 0 {
		moves = append(moves, move{detach: workers})
	}
	// Promotions come before any master leaves, since one may be its only successor.
	for _, id := range among(have.workers, want.masters) {
		moves = append(moves, move{detach: []string{id}, returns: true}, move{attach: roles{masters: []string{id}}})
	}
	for _, id := range among(have.masters, leave) {
		moves = append(moves, move{detach: []string{id}})
	}
	for _, id := range among(have.masters, want.workers) {
		moves = append(moves, move{detach: []string{id}, returns: true}, move{attach: roles{workers: []string{id}}})
	}
	return moves
}

// detachedBy lists the nodes that the moves take out.
func detachedBy(moves []move) (ids []string) {
	for _, m := range moves {
		ids = slices.Concat(ids, m.detach)
	}
	return ids
}
