package daytwo_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestLiveObjectIsNotDeletedForACreateThatMustFail(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		mistakes := []struct {
			kind            *kind
			from, to, cause string
		}{
			{rosaHosted, `"hcp"`, `"HCP"`, `no cluster with the ID "HCP"`},
			{rosaClassic, `"classic"`, `"classic1"`, `no cluster with the ID "classic1"`},
			{rosaHosted, "$version", `"4.18.1"`, "4.18.1 is above the control plane's"},
			{rosaHosted, "$version", `"4.14.1"`, "more than 2 minor versions behind"},
			{tmcPool, `"demo"`, `"Demo"`, "there is no cluster supervisor-1/team-a/Demo"},
			{tmcPool, `"demo"`, `"classy"`, "is built from a ClusterClass"},
			{tmcClassPool, `"classy"`, `"clasy"`, "there is no cluster supervisor-1/team-a/clasy"},
			{fleet, `"workers"`, `"wrokers"`, "launch template wrokers"},
			{fleet, `"1"`, `"7"`, "has no version 7"},
			{pf9Cluster, "$version", `"1.99.1-pmk.1"`, "is not supported"},
			{tmcCluster, `"supervisor-1"`, `"supervisor1"`, `there is no management cluster "supervisor1"`},
			{tmcClassCluster, `"team-a"`, `"team-b"`, `has no provisioner "team-b"`},
			{manifest, `"claudie"`, `"cluadie"`, `there is no namespace "cluadie"`},
		}
		e.TMC.Switch(func(s *simtmc.Switches) { s.Provisioners = map[string][]string{"supervisor-1": {"team-a"}} })
		for i, m := range mistakes {
			e.add(fmt.Sprint("typo", i), m.kind)
		}
		mistyped := slices.Clone(e.resources)
		moved := e.add("moved", tmcPool)
		e.apply().green()
		before := e.snapshot(mistyped)

		for i, m := range mistakes {
			mistyped[i : i+1].set(reshape).set(edit(m.from, m.to))
		}
		refused := e.apply().red()
		e.wroteNothing(e.resources)
		mistyped.set(unshape).set(func(r *resource) { r.edits = nil })
		e.learnNames()
		for i, m := range mistakes {
			refused.fails(mistyped[i:i+1], "its successor could not be created", m.cause, "-target")
		}

		// A cluster that the same plan creates counts as there.
		home := e.add("home", tmcCluster)[0]
		moved.set(edit(`"demo"`, strings.TrimPrefix(e.address(home), e.module)+".name"))
		e.apply().green().does(acctest.Replace, moved)
		assert.Len(t, findPool(e.World, cluster(home.name), moved[0].name), 1)
		e.keeps(mistyped, before)
	})
}

func TestPoolThatCanRotateIsNotDeletedFirst(t *testing.T) {
	onBothEnds(t, func(_ *testing.T, e *estate) {
		all := e.add("live", pools...).set(rotating).set(trigger(1))
		e.apply().green()
		const advice = "change rotation_trigger from one value to another"
		if e.cli != acctest.Terraform012 {
			var forced []string
			for _, r := range all {
				forced = append(forced, "-replace="+e.address(r))
			}
			e.plan(forced...).red().fails(all, advice)
		}

		e.taintEverything()
		refused := e.apply().red().fails(all, advice)
		e.wroteNothing(all)
		if e.cli != acctest.Terraform012 { // It drops the taint of an object whose delete fails.
			refused.follow("untaint", all)
		}
		all.set(trigger(2))
		e.apply().green()
		e.wrote(all, rotation...)
		e.serves(all)
	})
}

func TestOlderEntryThatAnAdoptionLeftNeverDeletesThePool(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("twice", rosaClassic, rosaHosted).set(func(r *resource) { r.lifecycle = createFirst })
		e.apply().green()
		e.taintEverything()

		// What depends on the pools fails, so Terraform does not get to the deposed entries.
		e.workspace.Env[adoptExisting] = "true"
		failing := e.add("failing", tmcGroup).set(with("depends_on = [" + rosaClassic.typeName + ".twice, " + rosaHosted.typeName + ".twice]"))
		e.Fault(sim.Fault{Kind: sim.Error, System: tmcGroup.system, Method: http.MethodPost, Status: http.StatusForbidden, Count: sim.Always})
		e.apply().red().fails(failing)
		require.Contains(t, e.workspace.Must("show").Stdout, "deposed")

		e.ClearFaults()
		delete(e.workspace.Env, adoptExisting)
		refused := e.apply().red().fails(all, "is in state twice")
		e.wroteNothing(all)
		for _, r := range all {
			e.start("state", "rm", e.address(r)).green()
		}
		refused.follow("import", all)
		e.apply().green()
		e.wroteNothing(all)
		e.serves(e.resources)
	})
}
