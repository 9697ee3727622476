package soak

import (
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
)

// lowerFloors allows for what a step asks for. A change in place may take a pool out of its
// ready phase, and going back from an unfinished replacement is such a change if it also edits.
func (q *sequence) lowerFloors(resources []resource) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range resources {
		if floor, kept := q.floors[r.kind]; kept && (r.action == keep || (r.action == replace && (!r.edited || !q.unfinished))) {
			q.floors[r.kind] = min(floor, r.size)
		} else {
			delete(q.floors, r.kind)
		}
	}
}

// checkAlways holds however a command ended.
func (q *sequence) checkAlways(resources []resource) {
	q.mu.Lock()
	defer q.mu.Unlock()
	require.Empty(q.t, q.breach, "capacity was lost")
	for _, r := range resources {
		now := map[string]string{}
		for _, o := range r.list(q.stage) {
			now[o.key] = o.whole
		}
		for key, was := range q.theirs[r.kind] {
			require.Equal(q.t, was, now[key], "someone else's %s was touched", key)
		}
	}
}

// checkGreen requires one ready object for each resource, as configured and in state, and no other.
func (q *sequence) checkGreen(resources []resource) {
	q.mu.Lock()
	defer q.mu.Unlock()
	state := q.workspace.State()
	// Terraform 0.12 keeps an empty entry for a deposed object that a refresh found gone.
	maps.DeleteFunc(state, func(_ string, i acctest.Instance) bool { return i.Deposed != "" && i.Attributes == nil })
	var addresses []string
	for _, r := range resources {
		ours := q.ours(r.kind)
		if !r.present {
			require.Empty(q.t, ours, "a %s is left behind", r.typeName)
			continue
		}
		require.Len(q.t, ours, 1, "%s is missing or doubled", r.typeName)
		o, instance := ours[0], state[r.address()]
		require.True(q.t, o.ready, "the apply is green and %s is not ready: %s", r.typeName, o)
		require.Equal(q.t, []any{r.size, r.note, r.shape()}, []any{o.size, o.note, o.shape}, "%s differs from its configuration", r.typeName)
		switch r.style {
		case prefixed:
			require.True(q.t, strings.HasPrefix(o.name, r.name()+"-"), o.name)
		case unnamed:
			require.Empty(q.t, o.name)
		default:
			require.Equal(q.t, r.name(), o.name)
		}
		require.Equal(q.t, o.key, instance.Get(r.key), "state does not have the %s that exists", r.typeName)
		addresses = append(addresses, r.address())
		if r.style == rotating || r.style == prefixed {
			q.floors[r.kind] = o.capacity
		}
	}
	require.ElementsMatch(q.t, addresses, slices.Collect(maps.Keys(state)))
}

func (q *sequence) checkPlanIsEmpty() {
	delete(q.workspace.Env, "FLEETPOOL_ADOPT_EXISTING")
	_, result := q.run(trouble{}, func() *acctest.Running { return q.workspace.Start("plan", "-detailed-exitcode") })
	q.tally.add("commands", 1)
	require.Zero(q.t, result.Code, "the last plan is not empty:\n%s", result.Stdout)
}
