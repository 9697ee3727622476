package underload_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// badRolloutGoesBack has a roll and a rotation onto machines on which an app never starts, and another of each onto ones that make a metric bad.
func badRolloutGoesBack(t *testing.T, e *estate) {
	const rollsBack = `rollout_on_failure = "roll_back"` + "\n"
	e.EC2.AddVersion("workers")
	isNew := func(m sim.Machine) bool { return m.AnswersTo("workers:2") || m.AnswersTo(instanceTypes[1]) }
	add := func(k *kind, label, drain, arguments string) *resource {
		r := e.add(resource{kind: k, cluster: e.clusterFor(k), label: label, drain: drain, arguments: rollsBack + arguments})
		if k == rosaHosted {
			r.method = byRotation
		}
		return r
	}
	const shortDrain = `drain { timeout = "25s" }`
	badImage := []*resource{add(rollingFleet, "image", shortDrain, ""), add(rosaHosted, "image", shortDrain, "")}
	badMetric := []*resource{add(rollingFleet, "metric", drained, `rollout_checks = ["roll-metric"]`), add(rosaHosted, "metric", drained, `rollout_checks = ["hp-metric"]`)}
	for _, r := range badMetric {
		// It counts the pods on new machines, of which three may be there: so the roll finishes its first batch, but not its second.
		metric := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"status":"success","data":{"resultType":"scalar","result":[0,"%d"]}}`, e.podsOn(r, isNew))
		}))
		t.Cleanup(metric.Close)
		r.cluster.block += fmt.Sprintf("health_check {\nname = %q\nurl = %q\nquery = \"new_pods\"\nmax = 3\ninterval = \"200ms\"\n}\n", r.label, metric.URL)
	}
	e.configured().Apply()

	web := controlplane.Workload{Name: "web", Replicas: 4, MinAvailable: 3}
	for _, r := range e.resources {
		app := workload.App{Name: web.Name, Replicas: web.Replicas, MinAvailable: web.MinAvailable}
		if slices.Contains(badImage, r) {
			app.Mishap = workload.Mishap{On: []string{"workers:2", instanceTypes[1]}, NeverReady: true}
		}
		require.NoError(t, r.cluster.Run(app))
		r.cluster.AwaitWhole(web)
		r.changed = true
	}
	failed := e.configured().ApplyFails(`"roll-metric" has failed 3 times`, `"hp-metric" has failed 3 times`, "its value is 4, above the max of 3", "has 3 of 4 pods Ready")
	assert.NotContains(t, failed.Text, "could not go back")

	assert.False(t, slices.ContainsFunc(e.Machines(), isNew), "a new machine is left")
	updates := acctest.Actions{}
	for _, r := range e.resources {
		assert.Empty(t, r.cluster.touched(), r)
		assert.Len(t, r.workers(), r.size, r)
		assert.Equal(t, web.Replicas, r.cluster.Ready(web.Name), r)
		assert.Equal(t, web.MinAvailable, r.cluster.Fewest(web.Name), r)
		updates[r.address()] = acctest.Update
	}
	assert.Equal(t, updates, e.workspace.Plan())
	for _, r := range e.resources {
		r.changed = false
	}
	e.configured().PlansNothing()
}

// podsOn counts a resource's pods on such machines.
func (e *estate) podsOn(r *resource, such func(sim.Machine) bool) (count int) {
	machines := e.Machines()
	for _, pod := range r.cluster.Pods("") {
		if !pod.Terminating && slices.ContainsFunc(machines, func(m sim.Machine) bool { return such(m) && r.cluster.NodeName(m) == pod.Node }) {
			count++
		}
	}
	return count
}
