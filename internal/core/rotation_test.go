package core_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

var enlarged = rotating.with("class", text("large"))

func wholeRotation(size int) []string {
	return []string{fmt.Sprint("create spare ", size), "delete web", fmt.Sprint("create web ", size), "delete spare"}
}

// guardCapacity fails the test if any write leaves fewer nodes running.
func (tf *terraform) guardCapacity(nodes int) {
	tf.afterWrite = func() {
		enough := slices.ContainsFunc(slices.Collect(maps.Values(tf.pools)), func(p *pool) bool { return !p.deleting && p.running >= nodes })
		assert.True(tf.t, enough, "capacity was lost by the last of %v", tf.writes)
	}
}

func TestRotationIsShownAndKeepsWhatThePlanLeavesOpen(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.ignored = []string{"replicas"}
		tf.apply(web)
		tf.pools["web"].version = "older"
		p := tf.plan(enlarged)
		assert.Equal(t, updates, p.action)
		assert.True(t, p.Planned.GetAttr("rollouts").RawEquals(number(1)))
		assert.Contains(t, p.output, "changing class will rotate pool web")

		tf.pools["web"].replicas, tf.pools["web"].running, tf.pools["web"].labels = 30, 30, map[string]string{"theirs": "x"}
		require.NoError(t, tf.carryOut(t.Context(), p).Err())
		assert.Equal(t, wholeRotation(30), tf.writes)
		assert.Equal(t, map[string]*pool{"web": {uid: 3, class: "large", version: "older", replicas: 30, running: 30, labels: map[string]string{"theirs": "x"}}}, tf.pools)
		assert.InDelta(t, 1, tf.stored("rollouts").Float(), 0)
		assert.Equal(t, nothing, tf.plan(enlarged.with("labels", labels("theirs"))).action)
	})
}

func TestIgnoredChangeStartsNoRotation(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.ignored = []string{"class", "replicas"}
		tf.apply(web)
		assert.Empty(t, tf.apply(enlarged.with("replicas", number(1))))
		assert.Empty(t, tf.writes)
		assert.Zero(t, tf.stored("rollouts").Float())
	})
}

// State knows neither the stand-in's name nor the live size, since the job that would have stored them was killed.
func TestKilledRotationFinishesWhateverComesNext(t *testing.T) {
	for name, next := range map[string]config{
		"the same": enlarged, "a revert": web, "a revert that keeps the name": rotating, "a third class": rotating.with("class", text("huge")),
		"another stand-in name": enlarged.with("temporary_name_for_rotation", text("other")), "a destroy": nil,
	} {
		for writes := 1; writes <= 4; writes++ {
			t.Run(fmt.Sprintf("%s after %d writes", name, writes), func(t *testing.T) {
				inBubble(t, func(t *testing.T, tf *terraform) {
					tf.ignored = []string{"replicas"}
					tf.apply(web)
					tf.pools["web"].replicas, tf.pools["web"].running = 30, 30
					tf.guardCapacity(30)
					tf.kill(enlarged, writes)
					if next == nil {
						tf.afterWrite = nil
						tf.apply(nil)
						assert.Empty(t, tf.pools)
						return
					}
					assert.True(t, tf.plan(next).Planned.GetAttr("rollouts").RawEquals(number(1)))
					tf.apply(next)
					require.Len(t, tf.pools, 1)
					assert.Equal(t, next["class"].AsString(), tf.pools["web"].class)
					assert.Equal(t, 30, tf.pools["web"].running)
					assert.Equal(t, nothing, tf.plan(next).action)
				})
			})
		}
	}
}

func TestRotationFinishesWithTheWholeStateLost(t *testing.T) {
	for writes := 1; writes <= 4; writes++ {
		inBubble(t, func(t *testing.T, tf *terraform) {
			tf.apply(rotating)
			tf.guardCapacity(4)
			tf.kill(enlarged, writes)
			tf.state = tfvalue.Object{Value: tf.provider().Codec().Null()}
			tf.apply(enlarged)
			require.Len(t, tf.pools, 1)
			assert.Equal(t, "large", tf.pools["web"].class)
			assert.Equal(t, nothing, tf.plan(enlarged).action)
		})
	}
}

func TestSuccessorWithNoCapacityIsReplacedUnderCover(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(rotating)
		tf.afterWrite = func() {
			if len(tf.writes) == 3 {
				tf.noCapacity = "large"
			}
		}
		require.ErrorContains(t, tf.try(enlarged).Err(), "or revert the change")
		assert.True(t, tf.stored("rotation_pending").Bool())
		tf.guardCapacity(4)
		tf.apply(rotating)
		assert.Equal(t, wholeRotation(4)[1:], tf.writes)
		assert.Equal(t, "small", tf.pools["web"].class)
	})
}

func TestTriggerRotatesOnceForEachChangeOfValue(t *testing.T) {
	triggered := func(value string) config { return rotating.with("rotation_trigger", text(value)) }
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(rotating)
		tf.apply(triggered("a"))
		assert.Empty(t, tf.writes)
		assert.False(t, tf.plan(rotating.with("rotation_trigger", cty.UnknownVal(cty.String))).Planned.GetAttr("rollouts").IsKnown())

		tf.kill(triggered("b"), 3)
		assert.Contains(t, tf.apply(triggered("b")), "changing rotation_trigger will rotate pool web")
		assert.Equal(t, []string{"delete spare"}, tf.writes)
		assert.Equal(t, nothing, tf.plan(triggered("b")).action)

		tf.apply(rotating)
		tf.apply(triggered("a"))
		assert.Empty(t, tf.writes)
		tf.apply(triggered("b"))
		assert.Equal(t, wholeRotation(4), tf.writes)
	})
}

func TestPoolWithTheStandInsNameIsLeftAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(rotating)
		tf.add("spare", pool{class: "large", replicas: 4, running: 4})
		require.ErrorContains(t, tf.try(enlarged).Err(), "is not a stand-in for web")
		assert.Empty(t, tf.writes)
		tf.apply(nil)
		assert.Equal(t, []string{"delete web"}, tf.writes)
	})
}

// The killed job added the nodes block, so neither state nor the reverted configuration leads to the cluster.
func TestRevertDoesNotLeavePodsToACordonedPool(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(rotating)
		tf.kill(enlarged, 1)
		tf.pools["spare"].labels[marks.Drains] = "true"
		require.ErrorContains(t, tf.try(rotating).Err(), "may have left Nodes cordoned")
		assert.Empty(t, tf.writes)

		t.Setenv("FLEETPOOL_SKIP_DRAIN", "true")
		tf.apply(rotating)
		assert.Equal(t, []string{"delete spare"}, tf.writes)
	})
}
