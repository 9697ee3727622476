package soak

import (
	"cmp"
	"fmt"
	"os"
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
	var plane *controlplane.Plane
	if realPlane {
		plane = controlplane.Start(t)
	}
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			t.Parallel()
			play(t, newScript(seed), plane, counts)
		})
	}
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
