package deadline

import (
	"context"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

type clockKey struct{}

// clock counts a limit down, except while it is paused.
type clock struct {
	context.Context //nolint:containedctx // clock itself implements context.Context.
	outer           *clock

	mu     sync.Mutex
	timer  *time.Timer
	end    time.Time
	left   time.Duration
	pauses int
}

// ApplyPausable is [Limit.Apply] for a limit that does not count the time under [Pause].
func (l Limit) ApplyPausable(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &clock{Context: ctx, end: time.Now().Add(l.Duration)}
	c.outer, _ = parent.Value(clockKey{}).(*clock)
	c.timer = time.AfterFunc(l.Duration, func() { cancel(&client.TimeoutError{Limit: l.Duration, Setting: l.Setting}) })
	return context.WithValue(c, clockKey{}, c), func() {
		c.timer.Stop()
		cancel(nil)
	}
}

// Deadline gives the parent's deadline during a pause. Otherwise the context package would
// ignore a longer limit that is set meanwhile, such as a drain's.
func (c *clock) Deadline() (time.Time, bool) {
	outer, limited := c.Context.Deadline()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses > 0 || (limited && outer.Before(c.end)) {
		return outer, limited
	}
	return c.end, true
}

// Pause stops every pausable limit on ctx until resume is called.
func Pause(ctx context.Context) (resume func()) {
	innermost, _ := ctx.Value(clockKey{}).(*clock)
	innermost.addPauses(1)
	return func() { innermost.addPauses(-1) }
}

func (c *clock) addPauses(n int) {
	for ; c != nil; c = c.outer {
		c.mu.Lock()
		if c.pauses == 0 {
			c.timer.Stop()
			c.left = time.Until(c.end)
		}
		if c.pauses += n; c.pauses == 0 {
			c.end = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
		c.mu.Unlock()
	}
}
