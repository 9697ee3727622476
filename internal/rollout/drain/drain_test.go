package drain

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWaitThatEndsInItsFirstPassSaysWhatHeldIt(t *testing.T) {
	ctx, end := context.WithCancel(t.Context())
	err := new(Drain).poll(ctx, saying("draining"), func(context.Context) ([]string, <-chan struct{}, error) {
		end()
		return []string{"pod shop/web-1 is being evicted"}, nil, ctx.Err()
	})
	assert.ErrorContains(t, err, "pod shop/web-1 is being evicted")
}
