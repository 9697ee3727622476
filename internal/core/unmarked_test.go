package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func TestKilledRotationGoesOnWithNoMarkOnThePool(t *testing.T) {
	triggered := func(value string) config { return rotating.with("rotation_trigger", text(value)) }
	whole := []string{"create spare 4", "delete web", "update spare 4", "create web 4", "delete spare"}
	for writes := 1; writes < len(whole); writes++ {
		inBubble(t, func(t *testing.T, tf *terraform) {
			tf.labelsReachNodes = true
			tf.apply(triggered("a"))
			tf.guardCapacity(4)
			tf.kill(triggered("b"), writes)
			tf.apply(triggered("b"))
			assert.Equal(t, whole[writes:], tf.writes)
			assert.Empty(t, tf.pools["web"].labels)
			assert.Equal(t, nothing, tf.plan(triggered("b")).action)
		})
	}
}

func TestOlderEntryOfAnUnmarkedPoolStopsThePlan(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.labelsReachNodes, tf.adopts = true, true
		tf.apply(web)
		older := tf.state
		tf.pools["web"].labels = map[string]string{marks.Adopted: "of-an-earlier-release"}
		tf.state = tfvalue.Object{Value: tf.provider().Codec().Null()}
		tf.apply(web)
		assert.Empty(t, tf.pools["web"].labels)

		for _, order := range [][2]tfvalue.Object{{older, tf.state}, {tf.state, older}} {
			r := tf.provider()
			_, diags := r.Read(t.Context(), order[0])
			require.NoError(t, diags.Err())
			_, diags = r.Read(t.Context(), order[1])
			require.ErrorContains(t, diags.Err(), "is in state twice")
		}
		tf.apply(nil)
		assert.Empty(t, tf.pools)
	})
}
