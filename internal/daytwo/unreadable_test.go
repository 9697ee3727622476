package daytwo_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func TestFailedReadIsNeverTakenForAMissingObject(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		w, server, world := everyType(t, cli)
		w.Apply()
		made := objects(world)
		fails := func(status int, args ...string) {
			t.Helper()
			server.ClearFaults()
			for _, system := range []sim.System{world.TMC, world.ROSA, world.EC2, world.PF9, world.Kube} {
				// A pause beyond a read's two minutes ends its retries at once.
				server.Fault(sim.Fault{Kind: sim.Error, System: system.Name(), Status: status, RetryAfter: "600", Count: sim.Always, Message: "unreadable"})
			}
			assert.Equal(t, len(made), strings.Count(w.StartApply(args...).Fails().Text, "unreadable (HTTP"), status)
		}
		fails(http.StatusForbidden)
		fails(http.StatusInternalServerError)
		assert.Len(t, w.State(), len(made))
		require.Equal(t, made, objects(world))
	})
}
