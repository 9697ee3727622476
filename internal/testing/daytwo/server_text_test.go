package daytwo_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

func TestServersTextCommandsNoTerminalOrRunner(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		refused := func(j job) {
			t.Helper()
			text := j.red().Text
			assert.Contains(t, text, "no?way : :error::forged")
			assert.NotRegexp(t, "\u202e|\x1b\\[2J| ::error", text)
		}
		hostile := sim.Fault{Kind: sim.Error, Status: http.StatusForbidden, Message: "no\u202eway\n::error::forged \x1b[2J"}
		all := e.add("text", everyKind...)
		e.faultEverywhere(hostile)
		refused(e.apply())
		e.lacks(all)

		e.drop(all)
		e.workspace.WriteFile("data.tf", `data "fleetpool_tmc_cluster_group" "d" { name = "default" }`)
		refused(e.plan())
	})
}
