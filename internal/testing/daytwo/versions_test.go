package daytwo_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simchecks "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/checks"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

var minorRelease = regexp.MustCompile(`1\.(\d+)`)

// movedBy writes a version that many minor releases from the kind's first.
func movedBy(minors int) func(*resource) {
	return func(r *resource) {
		first := r.versions[0]
		at := minorRelease.FindStringSubmatchIndex(first)
		minor, _ := strconv.Atoi(first[at[2]:at[3]])
		r.edits = []string{"$version", strconv.Quote(first[:at[2]] + strconv.Itoa(minor+minors) + first[at[3]:])}
	}
}

func TestClusterCannotGoBackOrSkipAMinorRelease(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("version", tmcCluster, tmcClassCluster, pf9Cluster, manifest)
		e.apply().green()
		before := e.snapshot(all)
		for minors, refusal := range map[int]string{-1: "version cannot go back from", 2: "version cannot skip a minor release"} {
			all.set(movedBy(minors))
			text := e.apply().red().Text
			assert.Len(t, regexp.MustCompile(refusal).FindAllString(text, -1), len(all), text)
			e.wroteNothing(all)
		}
		assert.Equal(t, before, e.snapshot(all))

		// What ignore_changes hides is not checked.
		hidden := map[*kind]string{tmcCluster: "spec", tmcClassCluster: "spec", pf9Cluster: "kube_role_version", manifest: "spec"}
		all.set(func(r *resource) { r.lifecycle = "ignore_changes = [" + hidden[r.kind] + "]" }).set(relabel)
		e.apply().green().does(acctest.Update, all)
		e.serves(all)

		all.set(func(r *resource) { r.edits, r.lifecycle = nil, "" }).set(upgrade)
		e.apply().green()
		e.serves(all)
	})
}

func TestClaudieClusterThatWasUpgradedElsewhereIsNotTakenBack(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("theirs", manifest)
		e.apply().green()
		e.Kube.RewriteSpec(all[0].name, func(spec *simkube.Spec) { spec.Kubernetes.Clusters[0].Version = manifest.versions[1] })
		assert.Contains(t, e.apply().red().Text, "cannot go back from 1.34.1 to 1.33.1")
		e.wroteNothing(all)
		all.set(upgrade)
		e.apply().green()
		e.serves(all)
	})
}

func TestClaudieUpgradeThatFailedCanBeTakenBack(t *testing.T) {
	onBothEnds(t, func(_ *testing.T, e *estate) {
		all := e.add("back", manifest)
		e.apply().green()
		e.Fault(sim.Fault{Kind: sim.FailurePhase, System: manifest.system, Message: noCapacity})
		all.set(upgrade)
		e.apply().red().fails(all, noCapacity)
		all.set(func(r *resource) { r.version = 0 })
		e.apply().green()
		e.serves(all)

		// Without the plan's check, it is Claudie's installer that refuses.
		all.set(movedBy(2)).set(with("validate = false"))
		e.apply().red().fails(all, "version cannot be increased")
	})
}

func TestWindowAndChecksHoldEveryUpgrade(t *testing.T) {
	onBothEnds(t, func(_ *testing.T, e *estate) {
		all := e.add("held", tmcCluster, tmcClassCluster, pf9Cluster, manifest, rosaHosted).set(with(`rollout_checks = ["app"]`))
		configure := func(more string) {
			e.workspace.WriteFile("provider.tf", fmt.Sprintf("provider \"fleetpool\" {\nhealth_check {\nname = \"app\"\nurl = %q\ninterval = \"100ms\"\n}\n%s\n}\n", e.Checks.URL+"/healthy", more))
		}
		configure(fmt.Sprintf("maintenance_window {\ndays = [%q]\nstart = \"2:00\"\nduration = \"1h\"\n}", time.Now().UTC().AddDate(0, 0, 3).Weekday()))
		e.apply().green()
		all.set(upgrade)
		e.apply().red().fails(all, "no maintenance_window is open")
		e.wroteNothing(all)

		configure("")
		e.Fault(sim.Fault{System: simchecks.System, Kind: sim.Unhealthy, Count: sim.Always})
		e.apply().red().fails(all, "before the change", `health check "app"`)
		e.wroteNothing(all)

		e.ClearFaults()
		e.apply().green()
		e.serves(all)
	})
}
