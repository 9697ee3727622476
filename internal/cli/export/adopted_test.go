package export_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestObjectsThatWereOnceAdoptedExportToAnEmptyPlan(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	classy := simtmc.Demo
	classy.Name = "classy"
	e.TMC.AddCluster(classy, simtmc.KindClass)
	nodes := e.PF9.AddNodes(2)
	e.builder.Env["TF_VAR_nodes"] = fmt.Sprintf("[%q, %q]", nodes[0], nodes[1])
	// With no labels, the mark is all that each map holds.
	const labels = "{ team = var.team }"
	config := read(t, acctest.Root(), "internal", "testing", "daytwo", "testdata", "every_type.tf")
	require.Contains(t, config, labels)
	e.builder.Config(strings.Replace(config, labels, "null", 1)).Apply()
	e.builder.Forget()
	e.builder.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
	require.Equal(t, len(resourceTypes()), strings.Count(e.builder.Apply().Text, "Warning: adopted"))

	e.ForgetRequests()
	for _, args := range [][]string{nil, tmcPoolTypes} {
		onlyClustersChange(t, e.export(t, acctest.Latest, args...).Apply().Text)
	}
	assert.Empty(t, e.writes())
}
