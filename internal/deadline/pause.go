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
	parent          context.Context
	outer           *clock
	// strict says that only [PauseAll] stops it.
	strict bool

	mu     sync.Mutex
	timer  *time.Timer
	end    time.Time
	left   time.Duration
	pauses int
}

// ApplyPausable is [Limit.Apply] for a limit that does not count the time under [Pause].
func (l Limit) ApplyPausable(parent context.Context) (context.Context, context.CancelFunc) {
	return l.applyClock(parent, false)
}

// ApplyExceptTurns is [Limit.Apply] for a limit that counts everything but the time under [PauseAll].
func (l Limit) ApplyExceptTurns(parent context.Context) (context.Context, context.CancelFunc) {
	return l.applyClock(parent, true)
}

func (l Limit) applyClock(parent context.Context, strict bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &clock{Context: ctx, parent: parent, strict: strict, end: time.Now().Add(l.Duration)}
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

// Pause stops the limits of [Limit.ApplyPausable] on ctx until resume is called.
func Pause(ctx context.Context) (resume func()) { return pause(ctx, false) }

// PauseAll also stops those of [Limit.ApplyExceptTurns].
func PauseAll(ctx context.Context) (resume func()) { return pause(ctx, true) }

func pause(ctx context.Context, all bool) (resume func()) {
	innermost, _ := ctx.Value(clockKey{}).(*clock)
	innermost.addPauses(1, all)
	return func() { innermost.addPauses(-1, all) }
}

func (c *clock) addPauses(n int, all bool) {
	for ; c != nil; c = c.outer {
		if c.strict && !all {
			continue
		}
		c.mu.Lock()
		if c.pauses == 0 {
			c.timer.Stop()
			c.left = time.Until(c.end)
		}
		c.pauses += n
		if c.pauses == 0 {
			c.end = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
		c.mu.Unlock()
	}
}

// Lifted is ctx without any of these limits, for mending what has run out of time. Ctrl-C still ends it.
func Lifted(ctx context.Context) context.Context {
	for c, _ := ctx.Value(clockKey{}).(*clock); c != nil; c = c.outer {
		ctx = c.parent
	}
	return ctx
}
