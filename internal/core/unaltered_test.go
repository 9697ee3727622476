package core_test

import (
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAValueThatThePlanShowedIsStoredAlthoughTheServerHasMoved(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		protected := web.with("deletion_protection", cty.True)
		p := tf.plan(protected)
		require.True(t, p.Planned.IsWhollyKnown())

		tf.pools["web"].running = 3
		require.NoError(t, tf.carryOut(t.Context(), p).Err())
		assert.EqualValues(t, 4, tf.stored("running").Float(), "what depends on it was planned with 4")
		assert.True(t, number(3).RawEquals(tf.plan(protected).Prior.GetAttr("running")), "the next refresh")
	})
}

func TestAnUnfinishedObjectHasNothingKnown(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		tf.pools["web"].running = 0
		p := tf.plan(web.with("deletion_protection", cty.True))
		assert.False(t, p.Planned.GetAttr("running").IsKnown())
		assert.False(t, p.Planned.GetAttr("ready").IsKnown())
	})
}
