package drain

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

func inBubble(t *testing.T, test func(t *testing.T, m *model)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(t, newModel("old-1", "old-2", "new"))
		time.Sleep(time.Minute) // For the model's timers.
	})
}

func everyNode(workload.Node) bool { return true }

func TestPodsMoveOnceAndWithinTheirBudget(t *testing.T) {
	inBubble(t, func(t *testing.T, m *model) {
		m.run("ReplicaSet", "web", "old-1", "old-1", "old-2", "old-2")
		m.run("ReplicaSet", "unbudgeted", "old-1", "old-2")
		m.run("DaemonSet", "logs", "old-1")
		m.run("", "", "old-1").Mirror = true
		m.minReady["web"] = 3

		require.NoError(t, m.drain(Settings{}, "old-1", "old-2").Run(t.Context()))
		assert.Len(t, m.evicted, 6)
		assert.Equal(t, map[string]int{"web": 3, "unbudgeted": 1}, m.fewest)
		assert.Equal(t, []int{4, 2}, []int{m.serving("web"), m.serving("unbudgeted")})
		assert.True(t, m.node("old-2").Unschedulable)
		assert.Contains(t, m.node("old-2").Labels, loadBalancerLabel)
	})
}

func TestCriticalPodsGoLast(t *testing.T) {
	inBubble(t, func(t *testing.T, m *model) {
		m.run("ReplicaSet", "dns", "old-1").Critical = true
		m.run("ReplicaSet", "web", "old-1", "old-1")
		m.minReady["web"] = 1
		require.NoError(t, m.drain(Settings{}, "old-1").Run(t.Context()))
		assert.Equal(t, []string{"web-2", "web-3", "dns-1"}, m.evicted)
	})
}

func TestEveryObstacleIsNamedBeforeAnyCordon(t *testing.T) {
	inBubble(t, func(t *testing.T, m *model) {
		m.run("", "", "old-1")
		m.run("ReplicaSet", "web", "old-2")
		m.twoBudgets, m.forbidden = "web", true
		m.afterWrite = func() { t.Error("something was written") }
		err := m.drain(Settings{}, "old-1", "old-2").Run(t.Context())
		for _, obstacle := range []string{"pod shop/bare-1 has no controller", "pod shop/web-2: more than one disruption budget", "cannot patch nodes"} {
			require.ErrorContains(t, err, obstacle)
		}

		m.twoBudgets, m.forbidden, m.afterWrite = "", false, func() {}
		require.NoError(t, m.drain(Settings{EvictUnmanaged: true}, "old-1", "old-2").Run(t.Context()))
		assert.Equal(t, []string{"bare-1", "web-2"}, m.evicted)
	})
}

func TestWhatNeedsNoReplacementHoldsNothingUp(t *testing.T) {
	for name, c := range map[string]struct {
		arrange     func(*model)
		least, most time.Duration
	}{
		"a Job":                    {func(m *model) { m.run("Job", "report", "old-1"); m.node("new").Unschedulable = true }, 0, 2 * time.Second},
		"an owner that makes none": {func(m *model) { m.run("ReplicaSet", "web", "old-1"); m.makesNone = []string{"web"} }, replacementPatience, 13 * time.Second},
		"a dead Node":              {func(m *model) { m.run("ReplicaSet", "web", "old-1"); m.node("old-1").Ready = false }, 0, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, m *model) {
				c.arrange(m)
				began := time.Now()
				require.NoError(t, m.drain(Settings{}, "old-1").Run(t.Context()))
				assert.Len(t, m.evicted, 1)
				assert.WithinRange(t, time.Now(), began.Add(c.least), began.Add(c.most))
			})
		})
	}
}

func TestTimeoutNamesWhatHoldsEachPodAndUndoLiftsOnlyOurs(t *testing.T) {
	inBubble(t, func(t *testing.T, m *model) {
		m.run("ReplicaSet", "web", "old-1", "old-1")
		m.minReady["web"] = 1
		m.node("new").Unschedulable, m.node("old-2").Unschedulable = true, true
		d := m.drain(Settings{}, "old-1", "old-2")
		err := d.Run(t.Context())
		require.ErrorContains(t, err, "pod shop/web-2 cannot be evicted yet: budget web needs 1 healthy pods and has 1")
		require.ErrorContains(t, err, "pod shop/web-3 is Pending: no room")

		ended, cancel := context.WithCancel(t.Context())
		cancel()
		require.NoError(t, d.Undo(ended, everyNode))
		want := newModel("old-1", "old-2")
		want.node("old-2").Unschedulable = true
		assert.Equal(t, want.nodes, m.nodes[:2])

		d = m.drain(Settings{ContinueOnTimeout: true}, "old-2", "old-1")
		m.node("old-2").Ready = false
		require.NoError(t, d.Run(t.Context()))
		assert.Len(t, d.Warnings, 1)
	})
}

func TestKilledDrainResumesOrIsLifted(t *testing.T) {
	const writes = 7 // Two cordons, two labels and three evictions.
	for kill := 1; kill <= writes; kill++ {
		for _, reverted := range []bool{false, true} {
			t.Run(fmt.Sprint("after write ", kill, ", reverted ", reverted), func(t *testing.T) {
				inBubble(t, func(t *testing.T, m *model) {
					m.run("ReplicaSet", "unbudgeted", "old-1", "old-2", "new")
					m.run("ReplicaSet", "other", "old-2")
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					written := 0
					m.afterWrite = func() {
						if written++; written == kill {
							cancel()
						}
					}
					require.Error(t, m.drain(Settings{}, "old-1", "old-2").Run(ctx))

					rerun := m.drain(Settings{}, "old-1", "old-2")
					if reverted {
						nodes, _ := rerun.Nodes(t.Context())
						require.NoError(t, Lift(t.Context(), m, nodes))
						assert.Equal(t, newModel("old-1", "old-2", "new").nodes, m.nodes)
						return
					}
					require.NoError(t, rerun.Run(t.Context()))
					assert.Equal(t, 2, m.fewest["unbudgeted"])
					assert.Equal(t, []int{3, 1}, []int{m.serving("unbudgeted"), m.serving("other")}, "the drain ended before the replacements were Ready")
				})
			})
		}
	}
}

func TestTwoDrainsTakeTurnsAndHandNoPodBack(t *testing.T) {
	inBubble(t, func(t *testing.T, m *model) {
		m.run("ReplicaSet", "unbudgeted", "old-1", "old-2")
		var both sync.WaitGroup
		for _, node := range []string{"old-1", "old-2"} {
			both.Go(func() { assert.NoError(t, m.drain(Settings{}, node).Run(t.Context())) })
		}
		both.Wait()
		assert.LessOrEqual(t, len(m.evicted), 3)
		assert.Equal(t, 2, m.serving("unbudgeted"))
		for _, pod := range m.pods {
			assert.Equal(t, "new", pod.Node)
		}
	})
}
