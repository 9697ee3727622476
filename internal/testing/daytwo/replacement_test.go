package daytwo_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestLiveObjectIsNotDeletedForACreateThatMustFail(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		mistakes := []struct {
			kind            *kind
			from, to, cause string
		}{
			{rosaHosted, `"hcp"`, `"HCP"`, `no cluster with the ID "HCP"`},
			{rosaClassic, `"classic"`, `"clasic"`, `no cluster with the ID "clasic"`},
			{rosaHosted, "$version", `"4.18.1"`, "4.18.1 is above the control plane's"},
			{rosaHosted, "$version", `"4.14.1"`, "more than 2 minor versions behind"},
			{tmcPool, `"demo"`, `"Demo"`, "there is no cluster supervisor-1/team-a/Demo"},
			{tmcPool, `"demo"`, `"classy"`, "is built from a ClusterClass"},
			{tmcClassPool, `"classy"`, `"clasy"`, "there is no cluster supervisor-1/team-a/clasy"},
			{fleet, `"workers"`, `"wrokers"`, "launch template wrokers"},
			{fleet, `"1"`, `"7"`, "has no version 7"},
			{pf9Cluster, "$version", `"1.99.1-pmk.1"`, "is not supported"},
		}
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
