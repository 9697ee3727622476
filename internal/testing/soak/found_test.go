package soak

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// These are faults that the soak found, as scripts, so that they outlive a change to what a seed means.

// playKill creates a resource, then is killed at a write of the next step while the work is held.
func playKill(t *testing.T, first resource, edit func(*resource), write int) {
	first.action, first.present, first.size, first.note = create, true, 1, "n"
	second := first
	edit(&second)
	last := second
	last.action, last.present = destroy, false
	kill := trouble{signal: syscall.SIGKILL, target: first.kind, writes: write, losesState: true, faults: []sim.Fault{{Kind: sim.NeverReady, System: first.system}}}
	counts := newTally()
	play(t, script{cli: acctest.Latest, steps: []step{
		{resources: []resource{first}},
		{resources: []resource{second}, troubles: []trouble{kill}},
		{resources: []resource{last}},
	}}, nil, counts)
	require.Equal(t, 1, counts.counts["kills"])
}

func TestRerunWaitsForTheUpdateThatAKilledJobStarted(t *testing.T) {
	t.Parallel()
	playKill(t, resource{kind: rosaHosted, style: plain, scaling: fixed}, func(r *resource) { r.action, r.size = change, 3 }, 1)
}

func TestFleetIsNotOrphanedWhenTheResendOfALostCreateIsDenied(t *testing.T) {
	t.Parallel()
	made := resource{kind: fleet, style: unnamed, scaling: fixed, action: create, present: true, size: 1, note: "n"}
	gone := made
	gone.action, gone.present = destroy, false
	lost := sim.Fault{Kind: sim.LostReply, System: fleet.system, Body: "Action=CreateFleet"}
	denied := sim.Fault{Kind: sim.Error, System: fleet.system, Body: lost.Body, Status: http.StatusForbidden}
	play(t, script{cli: acctest.Latest, steps: []step{
		{resources: []resource{made}, troubles: []trouble{{faults: []sim.Fault{lost, denied}}}},
		{resources: []resource{gone}},
	}}, nil, newTally())
}

func TestAdoptionRollsTheInstancesThatItMakesOutdated(t *testing.T) {
	t.Parallel()
	made := resource{kind: rollingFleet, style: plain, scaling: fixed, action: create, present: true, size: 1, note: "n", batch: 1}
	patched := made
	patched.action, patched.upgrades = roll, 1
	gone := patched
	gone.action, gone.present = destroy, false
	kill := trouble{signal: syscall.SIGKILL, target: rollingFleet, writes: 1, losesState: true}
	counts := newTally()
	play(t, script{cli: acctest.Latest, steps: []step{
		{resources: []resource{made}, troubles: []trouble{kill}, movesOn: true},
		{resources: []resource{patched}, forewarned: true},
		{resources: []resource{gone}},
	}}, nil, counts)
	require.Equal(t, 1, counts.counts["objects adopted"])
}

func TestOwnerMayScaleAPoolThatIsBeingCreated(t *testing.T) {
	t.Parallel()
	for _, k := range []*kind{tmcPool, tmcClassPool} {
		t.Run(k.typeName, func(t *testing.T) {
			t.Parallel()
			made := resource{kind: k, style: plain, scaling: external, action: create, present: true, size: 1, note: "n"}
			gone := made
			gone.action, gone.present = destroy, false
			scaled := trouble{meddling: meddling{kind: k, deed: scales, moment: inWait}, faults: []sim.Fault{{Kind: sim.NeverReady, System: k.system}}}
			counts := newTally()
			play(t, script{cli: acctest.Latest, steps: []step{
				{resources: []resource{made}, troubles: []trouble{scaled}, movesOn: true},
				{resources: []resource{gone}},
			}}, nil, counts)
			require.Equal(t, 1, counts.counts["times someone scales an object during a wait"])
		})
	}
}

func TestRevertOfAKilledDetachEndsWithTheWorker(t *testing.T) {
	t.Parallel()
	made := resource{kind: pf9Cluster, style: plain, scaling: fixed, action: create, present: true, size: 2, note: "n"}
	shrunk, reverted, gone := made, made, made
	shrunk.action, shrunk.size = change, 1
	reverted.action = change
	gone.action, gone.present = destroy, false
	kill := trouble{signal: syscall.SIGKILL, target: pf9Cluster, writes: 1, losesState: true, faults: []sim.Fault{{Kind: sim.NeverReady, System: pf9Cluster.system}}}
	counts := newTally()
	play(t, script{cli: acctest.Latest, steps: []step{
		{resources: []resource{made}},
		{resources: []resource{shrunk}, troubles: []trouble{kill}, movesOn: true},
		{resources: []resource{reverted}, reverts: true},
		{resources: []resource{gone}},
	}}, nil, counts)
	require.Equal(t, 1, counts.counts["red for "+detachUnderWay])
}

// Terraform plans again at apply, and stops if a value that the first plan knew has changed.
func TestAValueThatTurnsOutUnchangedKeepsThePlanConsistent(t *testing.T) {
	t.Parallel()
	for unknown, made := range map[field]resource{
		note:  {kind: tmcClassPool, style: plain},
		shape: {kind: rosaHosted, style: rotating, ignored: version},
	} {
		t.Run(string(unknown), func(t *testing.T) {
			t.Parallel()
			made.scaling, made.action, made.present, made.size, made.note = fixed, create, true, 2, "n"
			same, gone := made, made
			same.action, same.unknown = change, unknown
			gone.action, gone.present = destroy, false
			play(t, script{cli: acctest.Terraform012, steps: []step{
				{resources: []resource{made}}, {resources: []resource{same}}, {resources: []resource{gone}},
			}}, nil, newTally())
		})
	}
}

func TestALateClusterKeepsAnUpgradeThatSomeoneElseMade(t *testing.T) {
	t.Parallel()
	made := resource{kind: claudieManifest, style: plain, scaling: fixed, action: create, present: true, size: 1, note: "n", ignored: version}
	gone := made
	gone.action, gone.present = destroy, false
	upgraded := trouble{meddling: meddling{kind: made.kind, deed: upgrades, moment: inWait}, faults: []sim.Fault{{Kind: sim.NeverReady, System: made.system}}}
	counts := newTally()
	play(t, script{cli: acctest.Latest, steps: []step{
		{resources: []resource{made}, troubles: []trouble{upgraded}},
		{resources: []resource{gone}},
	}}, nil, counts)
	require.Equal(t, 1, counts.counts["red for "+refusedAsHarmful])
}
