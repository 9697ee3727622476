package core_test

import (
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func TestReplacementThatWouldStartSmallerIsRefused(t *testing.T) {
	external := web.with("externally_scaled", cty.True)
	reshaped := func(tf *terraform, c config) plan { return tf.plan(c.with("class", text("large"))) }
	for name, c := range map[string]struct {
		config  config
		ignored []string
		plan    func(*terraform, config) plan
	}{
		"externally scaled":           {external, nil, reshaped},
		"externally scaled, -replace": {external, nil, (*terraform).planForced},
		"externally scaled, tainted":  {external, nil, (*terraform).planTainted},
		"ignored":                     {web, []string{"replicas"}, reshaped},
		"ignored, -replace":           {web, []string{"replicas"}, (*terraform).planForced},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.ignored = c.ignored
				tf.apply(c.config)
				tf.pools["web"].replicas, tf.pools["web"].running = 20, 20
				require.ErrorContains(t, tf.carryOut(t.Context(), c.plan(tf, c.config)).Err(), "would start at size 4, but its live size is 20")
				assert.Empty(t, tf.writes)

				require.NoError(t, tf.carryOut(t.Context(), c.plan(tf, c.config.with("replicas", number(20)))).Err())
				assert.Equal(t, []string{"delete web", "create web 20"}, tf.writes)
			})
		})
	}
}

func TestReplacementMayShrinkWhereThePlanShowsItOrTheUserAcceptsIt(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		small := web.with("class", text("large")).with("replicas", number(1))
		tf.apply(small)
		assert.Equal(t, []string{"delete web", "create web 1"}, tf.writes)

		external := small.with("externally_scaled", cty.True)
		tf.pools["web"].replicas = 20
		assert.Equal(t, updates, tf.plan(external.with("class", cty.UnknownVal(cty.String))).action, "an unknown value is judged at apply")
		t.Setenv("FLEETPOOL_ALLOW_DELETE", "web")
		tf.apply(external.with("class", text("huge")))
		assert.Equal(t, []string{"delete web", "create web 1"}, tf.writes)
	})
}

func TestPoolIsNotRenamedToATakenName(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		tf.add("theirs", pool{class: "small"})
		require.ErrorContains(t, tf.try(web.with("name", text("theirs"))).Err(), "theirs already exists")
		assert.Empty(t, tf.writes)
	})
}

// comesUpLate leaves a tainted entry whose object has since got its nodes.
func (tf *terraform) comesUpLate(c config) {
	tf.noCapacity = "small"
	require.ErrorContains(tf.t, tf.try(c).Err(), "timed out")
	tf.noCapacity, tf.pools["web"].running = "", 4
}

func TestPoolThatCanRotateIsReplacedOnlyIfItsCreateFailed(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.comesUpLate(rotating)
		require.NoError(t, tf.carryOut(t.Context(), tf.planTainted(rotating)).Err())
		assert.Equal(t, []string{"delete web", "create web 4"}, tf.writes)

		assert.Equal(t, refuses, tf.planForced(rotating).action)
		require.ErrorContains(t, tf.carryOut(t.Context(), tf.planTainted(rotating)).Err(), "change rotation_trigger")
		assert.Empty(t, tf.writes)

		require.NoError(t, tf.carryOut(t.Context(), tf.planTainted(rotating.with("name", text("next")))).Err(), "no rotation could rename it")
	})
}

func TestClusterWhoseCreateTimedOutIsKept(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.isCluster, tf.noCapacity = true, "small"
		require.ErrorContains(t, tf.try(web).Err(), "timed out")
		patient := web.with("timeouts", limit("create", "2h"))
		for range 2 {
			require.ErrorContains(t, tf.carryOut(t.Context(), tf.planTainted(patient)).Err(), "timed out after 2h")
			assert.Empty(t, tf.writes)
			require.True(t, tf.state.Exists())
		}

		tf.noCapacity = ""
		for _, changed := range []config{web.with("replicas", number(5)), web.with("name", text("next")), web.with("class", text("large"))} {
			require.ErrorContains(t, tf.carryOut(t.Context(), tf.planTainted(changed)).Err(), "terraform untaint")
			assert.Empty(t, tf.writes)
		}
		require.NoError(t, tf.carryOut(t.Context(), tf.planTainted(web)).Err())
		assert.Empty(t, tf.writes)
		assert.Equal(t, 4, tf.pools["web"].running)
		assert.Equal(t, nothing, tf.plan(web).action)

		require.NoError(t, tf.carryOut(t.Context(), tf.planTainted(web)).Err())
		assert.Equal(t, []string{"delete web", "create web 4"}, tf.writes, "this taint is the user's own")
	})
}

func TestUntaintedClusterForgetsItsUnfinishedCreate(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.isCluster = true
		tf.comesUpLate(web)
		assert.Equal(t, updates, tf.plan(web).action)
		tf.apply(web)
		assert.Empty(t, tf.writes)
		assert.Empty(t, tf.stored("unfinished_create").String())
	})
}

func TestLateClusterOfAnEarlierReleaseIsNotDeleted(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.isCluster = true
		tf.comesUpLate(web)
		tf.state.Value = attr.With(tf.state.Value, "unfinished_create", cty.NullVal(cty.String))
		assert.Equal(t, nothing, tf.plan(web).action)
		require.ErrorContains(t, tf.carryOut(t.Context(), tf.planTainted(web)).Err(), "terraform untaint")
		assert.Empty(t, tf.writes)
	})
}

func TestPoolWithAGeneratedNameSoaksBeforeItsCreateReturns(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		began := time.Now()
		tf.apply(web.with("name", cty.NullVal(cty.String)).with("name_prefix", text("web-")).with("rotation_soak", text("2h")))
		assert.GreaterOrEqual(t, time.Since(began), 2*time.Hour)
	})
}
