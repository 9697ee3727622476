package tmc_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const adopting = "provider \"fleetpool\" { adopt_existing = true }\n"

func TestAdoptionRefusesAFixedDifferenceAndStoresNothingUnsettled(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.tmc.AddPool(foreignPool())
		f.Config(adopting+pool{kind: largeKind}.String()).ApplyFails("cannot be adopted: it differs in spec.tkg_service_vsphere.class", "terraform import")
		assert.Empty(t, f.Requests().Writes())

		f.inject(sim.Fault{Kind: sim.FailurePhase, Message: "quota"})
		f.Config(adopting+pool{count: "4"}.String()).ApplyFails("quota", "is not in state")
		assert.Empty(t, f.State())

		assert.Contains(t, f.Config(adopting+pool{count: "5"}.String()).Apply().Text, "Warning: adopted")
		got := f.served(workers)
		assert.Equal(t, []string{"5", "READY"}, []string{got.Spec.Count, got.Status.Phase})
		assert.Equal(t, got.Meta.Annotations["fleetpool-adopted"], f.State()[address].Get("adoption_marker"))
		f.PlansNothing()

		// An import of an adopted pool owns it too.
		f.Forget()
		f.Must("import", address, workersID)
		f.Destroy()
		assert.Nil(t, f.tmc.Pool(workers))
	})
}

func TestOlderEntryNeverDeletesAnAdoptedPool(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.Config(adopting + pool{top: "lifecycle { create_before_destroy = true }"}.String()).Apply()
		assert.NotContains(t, f.served(workers).Meta.Annotations, "fleetpool-adopted")
		older := f.Must("state", "pull").Stdout
		f.Must("taint", address)
		assert.Contains(t, f.Apply().Text, "a newer entry in state has adopted it")

		assert.Len(t, f.State(), 1)
		f.PlansNothing()

		// A later run, from a state that still holds the older entry, refreshes it first.
		f.WriteFile("terraform.tfstate", older)
		assert.Contains(t, f.Destroy().Text, "a newer entry in state has adopted it")
		assert.Empty(t, f.Requests().Calls(http.MethodDelete))
		assert.Equal(t, "READY", f.served(workers).Status.Phase)
	})
}

func TestExternallyScaledPoolKeepsItsLiveCount(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		external := "externally_scaled = true\n" + rotates
		f.use(pool{top: external}).Apply()
		f.tmc.EditPool(workers, func(p *simtmc.Pool) { p.Spec.Count = "30" })
		f.PlansNothing()
		f.use(pool{top: external, count: "4", spec: `node_labels = { a = "b" }`}).Apply()
		assert.Equal(t, "30", f.served(workers).Spec.Count)
		assert.EqualValues(t, 30, f.State()[address].Get("live_count"))

		f.ForgetRequests()
		f.use(pool{top: external, kind: largeKind}).Apply()
		for _, post := range f.Requests().Calls(http.MethodPost) {
			assert.Contains(t, string(post.Body), `"workerNodeCount":"30"`)
		}
		f.requireRotated(simtmc.Demo)
		assert.Contains(t, f.use(pool{kind: largeKind}).Must("plan").Text, `"30" -> "3"`)
	})
}
