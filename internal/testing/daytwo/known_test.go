package daytwo_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// savedUnknowns gives, by address, the top-level attributes of the saved plan that hold a value known only after apply.
func (e *estate) savedUnknowns() map[string][]string {
	var plan struct {
		Changes []struct {
			Address string
			Change  struct {
				Unknown map[string]json.RawMessage `json:"after_unknown"`
			}
		} `json:"resource_changes"`
	}
	require.NoError(e.t, json.Unmarshal([]byte(e.workspace.Must("show", "-json", planFile).Stdout), &plan))
	unknowns := map[string][]string{}
	for _, c := range plan.Changes {
		for key, marks := range c.Change.Unknown {
			if bytes.Contains(marks, []byte("true")) {
				unknowns[c.Address] = append(unknowns[c.Address], key)
			}
		}
		slices.Sort(unknowns[c.Address])
	}
	return unknowns
}

func TestAValueIsKnownAfterApplyOnlyIfTheChangeCanAlterIt(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		limited, relabelled := e.add("limited", everyKind...), e.add("labelled", tmcCluster, tmcClassCluster, tmcPool, fleet, pf9Cluster)
		resized, rotated := e.add("resized", fleet), e.add("rotated", rosaHosted).set(rotating)
		e.apply().green()

		limited.set(limit(`update = "1h"`))
		relabelled.set(relabel)
		resized.set(resize(4))
		rotated.set(reshape)
		e.plan().green().does(acctest.Update, e.resources)
		unknowns := e.savedUnknowns()
		expect := func(g group, keys ...string) {
			for _, r := range g {
				assert.Equal(t, keys, unknowns[e.address(r)], e.address(r))
			}
		}
		expect(join(limited, relabelled.of(fleet)))
		expect(relabelled.of(tmcCluster, tmcClassCluster, tmcPool), "meta")
		expect(relabelled.of(pf9Cluster), "status")
		expect(resized, "activity_status", "fleet_state", "fulfilled_capacity", "fulfilled_on_demand_capacity", "live_count", "ready")
		assert.NotContains(t, unknowns[e.address(rotated[0])], "live_count")
		assert.Contains(t, unknowns[e.address(rotated[0])], "status")

		e.start("apply", allAtOnce, planFile).green()
		e.serves(e.resources)
		e.stores(e.resources.but(tmcGroup), "ready", true)
		e.plansNothing()
	})
}
