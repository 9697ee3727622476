package soak

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

var (
	// release, if set, leaves out the arguments that this release of the provider lacks.
	release = os.Getenv("FLEETPOOL_SOAK_RELEASE")
	// firstRelease has no Nodes, rolls or deletion protection.
	firstRelease = release == "0.1.0"
	// realPlane puts the Nodes and pods on a real control plane, and has every resource that can use them do so.
	realPlane = os.Getenv("FLEETPOOL_SOAK_CONTROL_PLANE") != ""
)

func TestMain(m *testing.M) { acctest.Main(m) }

func TestSoak(t *testing.T) {
	t.Parallel()
	first, count := setting(t, "FLEETPOOL_SOAK_SEED", "1"), setting(t, "FLEETPOOL_SOAK_COUNT", "4")
	require.Contains(t, []string{"", "0.1.0", "0.2.0"}, release, "FLEETPOOL_SOAK_RELEASE")
	counts := newTally()
	t.Cleanup(func() { t.Log(counts) })
	plane := startPlane(t)
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			t.Parallel()
			play(t, withCurfews(newScript(seed), seed), plane, counts)
		})
	}
}

// startPlane gives nil unless a real control plane is asked for.
func startPlane(t *testing.T) *controlplane.Plane {
	if !realPlane {
		return nil
	}
	return controlplane.Start(t)
}

func setting(t *testing.T, name, usual string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(name), usual), 10, 32)
	require.True(t, err == nil && n > 0, "%s must be a whole number from 1 up, not %q", name, os.Getenv(name))
	return n
}

// Few seeds give a roll instances that never join, so this script does.
func TestBadImageCostsNoCapacityAndCanBeReverted(t *testing.T) {
	t.Parallel()
	made := resource{kind: rollingFleet, style: plain, scaling: fixed, action: create, present: true, size: 2, note: "n", batch: 1, nodes: true}
	patched := made
	patched.action, patched.upgrades = roll, 1
	gone := made
	gone.action, gone.present = destroy, false
	counts := newTally()
	play(t, script{cli: acctest.Latest, steps: []step{
		{resources: []resource{made}},
		{resources: []resource{patched}, troubles: []trouble{{spoils: true, target: rollingFleet, writes: 1}}, movesOn: true},
		{resources: []resource{made}, reverts: true},
		{resources: []resource{gone}},
	}}, nil, counts)
	require.Equal(t, 1, counts.counts["reverts of an unfinished step"])
}

// A few seeds meet few hazards, so these scripts meet each, twice over where it recurs.
func TestEachHazard(t *testing.T) {
	t.Parallel()
	plane := startPlane(t)
	for _, c := range []struct {
		hazard hazard
		kind   *kind
		apps   []*species
		red    int
	}{
		{podsNeverStart, tmcPool, []*species{unbudgeted}, 2},
		{podsCrash, rollingFleet, []*species{careful}, 2},
		{agentFails, rollingFleet, []*species{budgeted, agent}, 2},
		{podsRefused, rosaClassic, []*species{unbudgeted}, 2},
		{wrongCluster, rollingFleet, []*species{stateful}, 2},
		{cordonsRefused, rosaHosted, []*species{budgeted}, 1},
		{nodeBlips, tmcPool, []*species{budgeted, single}, -1},
		{nodeDies, rosaHosted, []*species{stateful}, -1},
		{otherJob, rollingFleet, []*species{database, job}, 0},
		{watchesBreak, tmcPool, []*species{packed}, 0},
	} {
		t.Run(string(c.hazard), func(t *testing.T) {
			t.Parallel()
			made := resource{kind: c.kind, style: rotating, scaling: fixed, action: create, present: true, size: 2, note: "n", nodes: true, drains: true, apps: c.apps}
			changed := made
			changed.action, changed.generation = replace, 1
			if c.kind == rollingFleet {
				made.style, made.batch = plain, 1
				changed = made
				changed.action, changed.upgrades = roll, 1
			}
			gone := changed
			gone.action, gone.present = destroy, false
			troubles := slices.Repeat([]trouble{{hazard: c.hazard, target: c.kind, writes: 2, unmended: c.hazard.recurs()}}, max(c.red, 1))
			counts := newTally()
			play(t, script{cli: acctest.Latest, steps: []step{
				{resources: []resource{made}}, {resources: []resource{changed}, troubles: troubles}, {resources: []resource{gone}},
			}}, plane, counts)
			require.Positive(t, counts.counts["evictions"])
			if c.red >= 0 { // Otherwise a slow host decides whether the user gives up first.
				require.Equal(t, c.red, counts.counts["red for a fault"])
			}
		})
	}
}
