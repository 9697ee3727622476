package core_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
)

var (
	checked = rotating.with("rollout_checks", cty.ListVal([]cty.Value{text("app")})).with("rotation_soak", text("1m")).with("labels", labels("old")).with("timeouts", limit("delete", "1h"))
	// risky changes a fixed argument, and with it three that are not.
	risky       = checked.with("class", text("large")).with("image", text("patched")).with("replicas", number(5)).with("labels", labels("new"))
	rollingBack = risky.with("rollout_on_failure", text("roll_back"))
)

func (tf *terraform) healthCheck(name string) (gate.Check, error) {
	if name != "app" {
		return gate.Check{}, errors.New("it is not known")
	}
	return gate.Check{Name: name, Interval: 10 * time.Second, Ask: func(context.Context) (a gate.Answer) {
		a.Verdict = gate.Good
		if tf.verdict != nil {
			tf.locked(func() { a.Verdict = tf.verdict() })
		}
		return a
	}}, nil
}

// turns makes the check give that verdict for good, from when the pool of that name is of the class large.
func (tf *terraform) turns(verdict gate.Verdict, name string) {
	turned := false
	tf.verdict = func() gate.Verdict {
		if p := tf.pools[name]; turned || (p != nil && p.class == "large") {
			turned = true
			return verdict
		}
		return gate.Good
	}
}

func (tf *terraform) isAsBefore() {
	tf.t.Helper()
	require.Len(tf.t, tf.pools, 1)
	was := pool{uid: tf.pools["web"].uid, class: "small", version: "newest", replicas: 4, running: 4, labels: map[string]string{"old": "x"}}
	assert.Equal(tf.t, was, *tf.pools["web"])
}

func TestFailedRotationGoesBack(t *testing.T) {
	for turnsWith, writes := range map[string][]string{
		"spare": {"create spare 5", "delete spare"},
		"web":   {"create spare 5", "delete web", "create web 5", "delete web", "create web 4", "delete spare"},
	} {
		inBubble(t, func(t *testing.T, tf *terraform) {
			tf.apply(checked)
			tf.guardCapacity(4)
			tf.turns(gate.Bad, turnsWith)
			err := tf.try(rollingBack).Err()
			require.ErrorContains(t, err, `health check "app" has failed 3 times in a row`)
			require.ErrorContains(t, err, "went back, as rollout_on_failure says. Running now: the pool on the old configuration (ready")
			assert.Equal(t, writes, tf.writes)
			tf.isAsBefore()
			assert.Equal(t, "small", tf.stored("class").String())
			assert.Zero(t, tf.stored("rollouts").Float())
			assert.Contains(t, tf.plan(rollingBack).output, "changing class will rotate")
			assert.Equal(t, nothing, tf.plan(checked).action)
		})
	}
}

// The check stays bad, so nothing gets through but the way back.
func TestKilledRollbackEndsAsTheNextConfigurationSays(t *testing.T) {
	for name, next := range map[string]func(*terraform){
		"the same": func(tf *terraform) {
			require.ErrorContains(tf.t, tf.try(rollingBack).Err(), "The rollout went back")
			tf.isAsBefore()
		},
		"a third class": func(tf *terraform) {
			require.ErrorContains(tf.t, tf.try(rollingBack.with("class", text("huge"))).Err(), "The rollout went back")
			tf.isAsBefore()
		},
		"a revert": func(tf *terraform) {
			tf.apply(checked)
			tf.isAsBefore()
		},
		"the same, with the app mended": func(tf *terraform) {
			tf.verdict = nil
			tf.apply(rollingBack)
			require.Len(tf.t, tf.pools, 1)
			assert.Equal(tf.t, "large", tf.pools["web"].class)
		},
	} {
		for writes := 1; writes <= 6; writes++ {
			t.Run(fmt.Sprintf("%s after %d writes", name, writes), func(t *testing.T) {
				inBubble(t, func(_ *testing.T, tf *terraform) {
					tf.apply(checked)
					tf.guardCapacity(4)
					tf.turns(gate.Bad, "web")
					tf.kill(rollingBack, writes)
					tf.verdict = func() gate.Verdict { return gate.Bad }
					next(tf)
				})
			})
		}
	}
}

func TestRotationStopsWhereItCannotOrMustNotGoBack(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*terraform)
		says    []string
		writes  []string
	}{
		"a check that is bad from the start": {
			func(tf *terraform) { tf.verdict = func() gate.Verdict { return gate.Bad } }, []string{"before the first write"}, nil,
		},
		"a check that cannot tell": {
			func(tf *terraform) { tf.turns(gate.CannotTell, "spare") }, []string{"cannot tell", "never makes a rollout go back"}, []string{"create spare 5"},
		},
		"a stand-in that does not say what ran": {func(tf *terraform) {
			tf.kill(risky, 3)
			maps.DeleteFunc(tf.pools["spare"].labels, func(key, _ string) bool { return marks.IsOrigin(key) })
			tf.turns(gate.Bad, "web")
		}, []string{"has failed 3 times", "It could not go back: what the pool was before its rotation began is not known"}, nil},
		"no capacity for the old class": {func(tf *terraform) {
			tf.turns(gate.Bad, "web")
			tf.noCapacity = "small"
		}, []string{"has failed 3 times", "could not go back either", "timed out", "nothing more was removed"},
			[]string{"create spare 5", "delete web", "create web 5", "delete web", "create web 4"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.apply(checked)
				c.prepare(tf)
				err := tf.try(rollingBack).Err()
				for _, text := range c.says {
					require.ErrorContains(t, err, text)
				}
				assert.Equal(t, c.writes, tf.writes)
			})
		})
	}
}

func TestRerunOfAKilledChangeAsksAfterTheVendorsWork(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		patched := checked.with("image", text("patched"))
		tf.apply(checked)
		tf.kill(patched, 1)
		tf.pools["web"].working, tf.verdict = true, func() gate.Verdict { return gate.Bad }
		time.AfterFunc(time.Minute, func() { tf.locked(func() { tf.pools["web"].working = false }) })
		require.ErrorContains(t, tf.try(patched).Err(), "after the change")
	})
}

func TestChecksGateADeleteAndTheVendorsWork(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		assert.Contains(t, tf.plan(web.with("rollout_checks", cty.ListVal([]cty.Value{text("ap")}))).output, "it is not known")
		tf.apply(checked)
		tf.verdict = func() gate.Verdict { return gate.Bad }
		tf.apply(checked.with("replicas", number(6)))
		require.ErrorContains(t, tf.try(checked.with("image", text("patched"))).Err(), "before the change")
		require.ErrorContains(t, tf.try(nil).Err(), "FLEETPOOL_SKIP_GATES")
		assert.Empty(t, tf.writes)

		t.Setenv("FLEETPOOL_SKIP_GATES", "true")
		assert.Contains(t, tf.apply(nil), "were not asked")
		assert.Empty(t, tf.pools)
	})
}
