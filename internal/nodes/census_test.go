package nodes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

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
		"some missing":  {"web", 4, time.Time{}, "degraded, with 2 of 4 Nodes Ready: 1 never joined; c is not Ready (no network)"},
		"a predecessor": {"web-2", 1, time.Unix(20, 0), "down, with 0 of 1 Nodes Ready: 1 older Nodes are from before this pool was made, and do not count"},
		"no match":      {"we", 1, time.Time{}, "down, with 0 of 1 Nodes Ready: no Node has the label pool=we; if these Nodes are marked in another way, set nodes.selector"},
	} {
		assert.Equal(t, c.want, count(Group{Tie: LabelTie(map[string]string{"pool": c.pool}), Wanted: c.wanted}, all, Subject{After: c.after}).Health.String(), name)
	}
	web := count(Group{Tie: LabelTie(map[string]string{"pool": "web"})}, all, Subject{})
	assert.Equal(t, "down, with 1 of 3 Nodes Ready: c is not Ready (no network), e has not joined", web.HealthOf([]string{"a", "c", "e"}).String())
}

func TestSelectorReplacesTheTieButTakesNoForeignNode(t *testing.T) {
	own := LabelTie(map[string]string{"pool": "other"})
	own.Foreign = func(n workload.Node) bool { return n.Name == "b" }
	groups := withSelector([]Group{{Tie: own, Wanted: 1}, {Tie: own, Wanted: 2}}, map[string]string{"pool": "web"})
	assert.Len(t, groups, 1)
	c := count(groups[0], []workload.Node{node("a", "web", true, 0), node("b", "web", true, 0), node("c", "other", true, 0)}, Subject{})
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

// L10
func TestOnlyUsableNodesCount(t *testing.T) {
	tainted := func(key string) func(*workload.Node) {
		return func(n *workload.Node) { n.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	for name, c := range map[string]struct {
		edit              func(*workload.Node)
		atCreate, atOther int
	}{
		"cordoned":               {func(n *workload.Node) { n.Unschedulable = true }, 0, 1},
		"no network":             {func(n *workload.Node) { n.NoNetwork = true }, 0, 0},
		"a known startup taint":  {tainted("node.cilium.io/agent-not-ready"), 0, 0},
		"a known prefix":         {tainted("readiness.k8s.io/gpu"), 0, 0},
		"the user's own":         {tainted("example.com/boot"), 0, 0},
		"a taint that stays put": {tainted("example.com/gpu"), 1, 1},
	} {
		n, g := node("a", "web", true, 0), Group{Tie: LabelTie(map[string]string{"pool": "web"}), Wanted: 1}
		c.edit(&n)
		s := Subject{Settings: Settings{StartupTaints: []string{"example.com/boot"}}}
		assert.Equal(t, c.atOther, count(g, []workload.Node{n}, s).Ready, name)
		s.Creates = true
		assert.Equal(t, c.atCreate, count(g, []workload.Node{n}, s).Ready, name)
	}
}

func TestSelectorNeverLosesAListedMachine(t *testing.T) {
	listed := Group{Machines: map[string]string{"i-1": "i-1", "i-2": "i-2"}, Tie: Tie{Text: "an ID", Machine: func(n workload.Node) string { return n.ProviderID }}}
	g := withSelector([]Group{listed}, map[string]string{"pool": "web"})[0]
	unlabelled := workload.Node{Name: "a", ProviderID: "i-1", Ready: true}

	c := count(g, []workload.Node{unlabelled}, Subject{HadNodes: true})
	assert.Len(t, c.MachinesWhere(func(m Member) bool { return m.Machine == "i-1" }), 1)
	assert.Empty(t, c.Untied+c.Unmatched)
	assert.Contains(t, count(g, []workload.Node{unlabelled, node("b", "web", true, 0)}, Subject{}).Untied, "which machine Node b is on")
	assert.Contains(t, count(g, nil, Subject{HadNodes: true}).Unmatched, "the right cluster")
	assert.Empty(t, count(g, nil, Subject{}).Unmatched, "machines that never joined")
}
