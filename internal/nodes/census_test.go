package nodes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

func node(name, pool string, ready bool, created int64) workload.Node {
	return workload.Node{Name: name, Labels: map[string]string{"pool": pool}, Ready: ready, Trouble: "no network", Created: time.Unix(created, 0)}
}

func TestCountSaysWhatIsMissing(t *testing.T) {
	all := []workload.Node{node("a", "web", true, 10), node("b", "web", true, 20), node("c", "web", false, 20), node("d", "web-2", true, 20)}
	for name, c := range map[string]struct {
		pool   string
		wanted int
		after  time.Time
		want   string
	}{
		"enough":        {"web", 2, time.Time{}, "ready, with 2 of 2 Nodes Ready"},
		"some missing":  {"web", 4, time.Time{}, "degraded, with 2 of 4 Nodes Ready: 1 never joined; not Ready: c (no network)"},
		"a predecessor": {"web-2", 1, time.Unix(20, 0), "down, with 0 of 1 Nodes Ready: 1 older Nodes are from before this pool was made, and do not count"},
		"no match":      {"we", 1, time.Time{}, "down, with 0 of 1 Nodes Ready: no Node has the label pool=we; if these Nodes are marked in another way, set nodes.selector"},
	} {
		assert.Equal(t, c.want, count(Group{Tie: LabelTie(map[string]string{"pool": c.pool}), Wanted: c.wanted}, all, c.after).Health.String(), name)
	}
	assert.Equal(t, "down, with 1 of 3 Nodes Ready: never joined: i-3; not Ready: c (no network)",
		HealthOf([]string{"i-1", "i-2", "i-3"}, map[string]workload.Node{"i-1": all[0], "i-2": all[2]}).String())
}

func TestSelectorReplacesTheTieButTakesNoForeignNode(t *testing.T) {
	own := LabelTie(map[string]string{"pool": "other"})
	own.Foreign = func(n workload.Node) bool { return n.Name == "b" }
	groups := withSelector([]Group{{Tie: own, Wanted: 1}, {Tie: own, Wanted: 2}}, map[string]string{"pool": "web"})
	assert.Len(t, groups, 1)
	c := count(groups[0], []workload.Node{node("a", "web", true, 0), node("b", "web", true, 0), node("c", "other", true, 0)}, time.Time{})
	assert.Equal(t, "1 of 3 Nodes Ready", c.Health.Size.String())
}

func TestBothTheVendorAndTheNodesMustBeReady(t *testing.T) {
	ready, down := Census{Health: health.Health{State: health.Ready}}, Census{Health: health.Health{State: health.Down}}
	for state, withoutNodes := range map[health.State]health.State{
		health.Ready: health.Down, health.Degraded: health.Down, health.Working: health.Working, health.Down: health.Down, health.Deleting: health.Deleting,
	} {
		assert.Equal(t, state, Judge(health.Health{State: state}, ready).State)
		assert.Equal(t, withoutNodes, Judge(health.Health{State: state}, down).State)
	}
	assert.Equal(t, health.Degraded, Judge(health.Health{State: health.Degraded, Final: true}, down).State, "a fleet that never refills")
}
