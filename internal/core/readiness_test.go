package core_test

import (
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

func TestRefreshJudgesByWhatIsThere(t *testing.T) {
	external := web.with("externally_scaled", cty.True)
	ignoring := []string{"replicas"}
	for name, c := range map[string]struct {
		config  config
		ignored []string
		change  func(*pool)
		action  action
		warning string
	}{
		"ready":                          {web, nil, func(*pool) {}, nothing, ""},
		"a stale status and no change":   {web, nil, func(p *pool) { p.stale = true }, nothing, ""},
		"one node missing":               {web, nil, func(p *pool) { p.running = 3 }, nothing, "pool web is degraded, with 3 of 4 nodes"},
		"most nodes missing":             {web, nil, func(p *pool) { p.running = 1 }, updates, "pool web is down, with 1 of 4 nodes"},
		"down, with no waits":            {web.with("wait_for_ready", cty.False), nil, func(p *pool) { p.running = 0 }, nothing, "is down"},
		"being deleted":                  {web, nil, func(p *pool) { p.deleting = true }, replaces, "is being deleted"},
		"resized and there":              {web, ignoring, func(p *pool) { p.replicas, p.running = 6, 6 }, nothing, ""},
		"resized and not there":          {web, ignoring, func(p *pool) { p.replicas = 6 }, updates, "4 of 6"},
		"resized beside a stale status":  {web, ignoring, func(p *pool) { p.replicas, p.running, p.stale = 6, 6, true }, updates, ""},
		"made anew and not there":        {web, nil, func(p *pool) { p.uid, p.running = 99, 3 }, updates, "3 of 4"},
		"scaled by its owner, not there": {external, nil, func(p *pool) { p.replicas = 30 }, nothing, "is degraded, with 4 of 30"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.ignored = c.ignored
				tf.apply(c.config)
				tf.pools["web"].running = 4
				c.change(tf.pools["web"])
				p := tf.plan(c.config)
				assert.Equal(t, c.action, p.action)
				assert.Contains(t, p.output, c.warning)
				assert.Equal(t, c.warning == "", p.output == "", p.output)
				require.NoError(t, tf.carryOut(t.Context(), p).Err())
				assert.Equal(t, nothing, tf.plan(c.config).action)
			})
		})
	}
}

func TestKilledResizeIsWaitedForByTheRerun(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		larger := web.with("replicas", number(6))
		tf.noCapacity = "small"
		tf.kill(larger, 1)
		for range 2 {
			require.ErrorContains(t, tf.try(larger).Err(), "timed out")
			assert.Empty(t, tf.writes)
		}
		tf.noCapacity = ""
		tf.apply(larger)
		assert.Equal(t, 6, tf.pools["web"].running)
		assert.True(t, tf.stored("ready").Bool())
	})
}

func TestImportIsUnfinishedUntilItHasBeenReady(t *testing.T) {
	for running, want := range map[int]action{4: nothing, 3: updates} {
		inBubble(t, func(t *testing.T, tf *terraform) {
			tf.add("web", pool{class: "small", replicas: 4, running: running})
			var diags tfvalue.Diags
			tf.state, diags = tf.provider().Fetch(t.Context(), "web")
			require.NoError(t, diags.Err())
			assert.Equal(t, want, tf.plan(web).action)
			tf.apply(web)
			assert.Empty(t, tf.writes)
			assert.Equal(t, 4, tf.pools["web"].running)
		})
	}
}

func TestUpdateThatNeedsNoNodesLeavesADegradedPoolFinished(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		tf.noCapacity, tf.pools["web"].running = "small", 3
		labelled := web.with("labels", labels("team"))
		assert.Contains(t, tf.apply(labelled), "is degraded, with 3 of 4 nodes")
		assert.Equal(t, nothing, tf.plan(labelled).action)
		require.ErrorContains(t, tf.try(labelled.with("replicas", number(5))).Err(), "timed out")
	})
}

func TestPoolThatWasDownOnlyAtARefreshIsStillFinished(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		tf.pools["web"].running = 0
		tf.state, _ = tf.provider().Read(t.Context(), tf.state)
		assert.False(t, tf.stored("ready").Bool())
		tf.pools["web"].running = 3
		assert.Equal(t, nothing, tf.plan(web).action)
	})
}

func TestStateFromAnEarlierReleasePlansNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		for _, key := range []string{"deletion_protection", "rollouts", "fingerprint"} {
			tf.state.Value = attr.With(tf.state.Value, key, cty.NullVal(tf.stored(key).Value().Type()))
		}
		assert.Equal(t, nothing, tf.planFrom(tf.provider(), tf.state, web).action, "without a refresh")
		assert.Equal(t, nothing, tf.plan(web).action)
	})
}

func TestOneDeadlineCoversTheReadBeforeAWrite(t *testing.T) {
	for operation, next := range map[string]func(config) config{
		"update": func(c config) config { return c.with("replicas", number(5)) },
		"delete": func(config) config { return nil },
	} {
		inBubble(t, func(t *testing.T, tf *terraform) {
			tf.apply(rotating)
			limited := rotating.with("timeouts", limit(operation, "2s"))
			require.Equal(t, updates, tf.plan(limited).action)
			tf.apply(limited)
			p, began := tf.plan(next(limited)), time.Now()
			tf.hangs = true
			require.ErrorContains(t, tf.carryOut(t.Context(), p).Err(), "timed out after 2s (set by timeouts."+operation+")")
			assert.Equal(t, 2*time.Second, time.Since(began))
			assert.True(t, tf.state.Exists())
		})
	}
}

func TestWorkIsAwaitedIfWritesThatStateMissedCausedIt(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.afterWrite = func() { tf.pools["web"].revision = "created" }
		tf.apply(web)
		tf.pools["web"].working = true
		assert.Equal(t, nothing, tf.plan(web).action)
		tf.pools["web"].revision = "shrunk and grown again"
		assert.Equal(t, updates, tf.plan(web).action)
		tf.pools["web"].working = false
		assert.Equal(t, nothing, tf.plan(web).action)
	})
}
