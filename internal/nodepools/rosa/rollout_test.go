package rosa_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestManagementAndItsEarlierNameAreOneSetting(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		const newer, earlier = "management.max_surge", "management_upgrade.max_surge"
		changed, dropped := hosted("changed", newer+` = "20%"`, `management.type = "Replace"`), hosted("dropped", newer+" = 3")
		renamed, back, added := hosted("renamed", earlier+" = 3"), hosted("back", newer+" = 3"), hosted("added")
		rotated := hosted("rotated", newer+" = 3").rotating()
		has := func(p pool, surge, unavailable string) {
			t.Helper()
			assert.Equal(t, simocm.Rollout{Type: "Replace", MaxSurge: surge, MaxUnavailable: unavailable}, f.ocm.NodePool("hosted", p.name).Rollout, p.name)
			f.holds(p.address(), map[string]any{"management_upgrade.0.max_surge": surge})
		}
		f.use(changed, dropped, renamed, back, added, rotated).Apply()
		has(changed, "20%", "0%")
		f.PlansNothing()

		changed, dropped = changed.with(newer+" = 0", "management.max_unavailable = 2"), dropped.with(newer)
		renamed, back, added = renamed.with(earlier, newer+" = 3"), back.with(newer, earlier+" = 4"), added.with(newer+" = 2")
		f.use(changed, dropped, renamed, back, added, rotated.with(larger, newer+" = 5")).Apply()
		f.wrote(changed, http.MethodPatch, `{"management_upgrade":{"max_surge":"0","max_unavailable":"2"},`+patchedType+`}`)
		assert.Empty(t, f.writesTo(renamed))
		has(dropped, "1", "0")
		has(renamed, "3", "0")
		has(back, "4", "0")
		has(added, "2", "0")
		has(rotated, "5", "0")
		f.PlansNothing()
	})
}

func TestManagementKnownOnlyAtApply(t *testing.T) {
	onEach(t, latest, func(_ *testing.T, f *fixture) {
		batch := hosted("batch", "management.max_surge = 2")
		f.use(batch).Apply()
		f.use(later("surge", `"30%"`), batch.with("management.max_surge = terraform_data.surge.output")).Apply()
		f.wrote(batch, http.MethodPatch, `{"management_upgrade":{"max_surge":"30%","max_unavailable":"0%"},`+patchedType+`}`)
		f.PlansNothing()
	})
}
