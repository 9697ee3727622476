package nodepools_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const etl = "name = \"etl\"\n"

// refuse makes each ROSA cluster's next write with that method fail.
func (f *fixture) refuse(method string, skip int) {
	for _, k := range rosa {
		f.Fault(sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, System: k.system(), Path: "/" + string(k) + "/", Method: method, Skip: skip})
	}
}

func TestRotationGoesOnAfterEachStepFailsInTurn(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(pool{top: etl, machine: small, count: 3}, rosa...).Apply()
		f.use(pool{top: etl + rotates, machine: large, count: 6}, rosa...)
		require.Equal(t, each(acctest.Update, rosa...), f.Plan())

		old, standIn, successor := served{machine: small, count: 3, ready: true}, served{machine: large, count: 6, ready: true}, served{machine: large, count: 6, ready: true}
		for _, step := range []struct {
			refused string
			left    map[string]served
		}{
			{http.MethodPost, map[string]served{"etl": old}},
			{http.MethodDelete, map[string]served{"etl": old, "spare": standIn}},
			{http.MethodPost, map[string]served{"spare": standIn}},
			{http.MethodDelete, map[string]served{"etl": successor, "spare": standIn}},
		} {
			f.refuse(step.refused, 0)
			f.ApplyFails("HTTP 403", "is unfinished")
			for _, k := range rosa {
				require.Equal(t, step.left, f.pools(k), k)
			}
		}
		assert.Contains(t, f.Apply().Text, "0 added, 2 changed, 0 destroyed")
		assert.Equal(t, []string{"POST spare 6", "DELETE etl", "POST etl 6", "DELETE spare"}, f.writes(classic))
		// Each refused delete takes its label off again.
		assert.Equal(t, []string{"POST spare 6", "PATCH etl", "DELETE etl", "POST etl 6", "PATCH spare", "DELETE spare"}, f.writes(hosted))
		for _, k := range rosa {
			assert.Equal(t, map[string]served{"etl": successor}, f.pools(k), k)
		}
		f.PlansNothing()

		f.refuse(http.MethodPost, 1)
		f.use(pool{top: etl + rotates, machine: small, count: 6}, rosa...).ApplyFails("is unfinished")
		f.Destroy()
		for _, k := range rosa {
			assert.Equal(t, []string{"POST spare 6", "DELETE etl", "DELETE spare"}, f.writes(k), k)
			assert.Empty(t, f.pools(k), k)
		}
	})
}

func TestPoolStaysWhileItsStandInIsNotReady(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		top := etl + rotates + "wait_for_ready = false\n" + `timeouts { update = "2s" }`
		f.use(pool{top: top, machine: small, count: 3}, hosted).Apply()
		f.Fault(sim.Fault{Kind: sim.NeverReady, System: hosted.system(), Name: "spare"})
		f.use(pool{top: top, machine: large, count: 3}, hosted).ApplyFails("timed out after 2s", "is unfinished")
		assert.Equal(t, map[string]served{"etl": {machine: small, count: 3, ready: true}, "spare": {machine: large, count: 3}}, f.pools(hosted))
	})
}

func TestAutoscaledPoolRotatesAtItsLiveSizeWhereThatShows(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		use := func(machine string, classicMinimum int) *acctest.Workspace {
			f.ForgetRequests()
			return f.Config(pool{top: etl + rotates, machine: machine, count: 2, most: 40}.as(hosted, "this") +
				pool{top: etl + rotates, machine: machine, count: classicMinimum, most: 30}.as(classic, "this"))
		}
		use(small, 3).Apply()
		f.ROSA.SetNodes(string(hosted), "etl", 25, "")
		use(large, 3).PlanFails("machine pool classic,etl cannot be rotated", "to 30")
		use(large, 30).Apply()

		assert.Equal(t, []string{"POST spare 25..40", "DELETE etl", "POST etl 25..40", "DELETE spare", "PATCH etl 2..40"}, f.writes(hosted))
		assert.Equal(t, map[string]served{"etl": {machine: large, count: 2, most: 40, ready: true}}, f.pools(hosted))
		assert.Equal(t, 25, f.ROSA.NodePool(string(hosted), "etl").Status.Nodes)
		assert.EqualValues(t, 25, f.State()[hosted.address()].Get("live_count"))

		assert.Equal(t, []string{"POST spare 30..30", "DELETE etl", "POST etl 30..30", "DELETE spare"}, f.writes(classic))
		f.PlansNothing()
	})
}

func TestDefaultPoolNeverRotates(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		use := func(machine string) *acctest.Workspace {
			f.ForgetRequests()
			return f.Config(pool{top: rotates + `name = "workers"`, machine: machine, count: 2}.as(hosted, "this") +
				pool{top: rotates + `name = "worker"`, machine: machine, count: 3}.as(classic, "this"))
		}
		use("m5.xlarge").Apply()
		use(large).ApplyFails("would replace machine pool hcp,workers", "would replace machine pool classic,worker", "It is a default pool")
		assert.Empty(t, f.Requests().Writes())
	})
}
