// Package schedule says when a batch of a rollout may begin: inside a maintenance window, and
// only if it is likely to end before that closes and before the job's time is up.
package schedule

import (
	"fmt"
	"sync"
	"time"
)

// LimitVariable gives [Schedule.Limit].
const LimitVariable = "FLEETPOOL_TIME_LIMIT"

// margin is the share of the longest batch that is added to it, for a slower one and for the steps of the pause.
const margin = 0.1

// Schedule is that of one apply. The zero value holds nothing up.
type Schedule struct {
	Windows Windows
	// SkipsWindows lets batches begin outside them.
	SkipsWindows bool
	// Limit, if set, counts from Started.
	Limit   time.Duration
	Started time.Time

	mu    sync.Mutex
	paces map[string]*Pace
	// begun says that some batch has, and longest is the longest that has ended.
	begun   bool
	longest time.Duration
}

// Pace times the batches of one object. With a nil Pace every batch begins.
type Pace struct {
	s *Schedule
	// began is zero between batches. A committed batch is seen through.
	began           time.Time
	committed, back bool
	longest         time.Duration
	record          Record
}

// Record is what has happened to an object's batches in this apply.
type Record struct {
	Held bool
	// SkippedWindow says that one began that a window would have held.
	SkippedWindow bool
}

// Hold is why a batch did not begin.
type Hold struct {
	// Closed says that no window is open, and that the apply has begun nothing which it could be said to pause.
	Closed bool
	// Opens is when the next window does. It is zero if the time limit is the cause.
	Opens  time.Time
	reason string
}

func (h *Hold) Error() string {
	if h.Opens.IsZero() {
		return h.reason
	}
	return fmt.Sprintf("%s; the next opens on %s", h.reason, inWords(h.Opens))
}

func inWords(t time.Time) string {
	return fmt.Sprintf("%s (%s)", t.Format("Monday 2006-01-02 at 15:04"), t.Location())
}

// MayHold reports whether it has a window or a limit.
func (s *Schedule) MayHold() bool { return len(s.Windows) > 0 || s.Limit > 0 }

// Pace gives the same one for the same key.
func (s *Schedule) Pace(key string) *Pace {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paces == nil {
		s.paces = map[string]*Pace{}
	}
	if s.paces[key] == nil {
		s.paces[key] = &Pace{s: s}
	}
	return s.paces[key]
}

func (p *Pace) locked(do func()) {
	if p != nil {
		p.s.mu.Lock()
		defer p.s.mu.Unlock()
		do()
	}
}

// Begin starts a batch, unless one is under way. No window holds one that goes back from an unfinished rollout.
func (p *Pace) Begin(back bool) (hold *Hold) {
	p.locked(func() {
		if p.began.IsZero() {
			p.back = back
			hold = p.begin()
		}
	})
	return hold
}

// Reconsider begins anew a batch that has only waited so far.
func (p *Pace) Reconsider() (hold *Hold) {
	p.locked(func() {
		if !p.committed {
			hold = p.begin()
		}
	})
	return hold
}

// WaitEnds is when a batch that has only waited so far should stop waiting, if ever.
func (p *Pace) WaitEnds() (end time.Time, limited bool) {
	p.locked(func() { end, limited = p.s.Started.Add(p.s.Limit-p.expected()), p.s.Limit > 0 && !p.committed })
	return end, limited
}

// Commit says that the batch has written something.
func (p *Pace) Commit() { p.locked(func() { p.committed = !p.began.IsZero() }) }

// End ends the batch that is under way, if any.
func (p *Pace) End() {
	p.locked(func() {
		if !p.began.IsZero() {
			p.longest = max(p.longest, time.Since(p.began))
			p.s.longest = max(p.s.longest, p.longest)
		}
		p.began, p.committed = time.Time{}, false
	})
}

// Record tells how the batches have fared.
func (p *Pace) Record() (record Record) {
	p.locked(func() { record = p.record })
	return record
}

func (p *Pace) begin() *Hold {
	now := time.Now()
	hold := p.heldByWindows(now)
	if hold != nil && p.s.SkipsWindows {
		hold, p.record.SkippedWindow = nil, true
	}
	if hold == nil {
		hold = p.heldByLimit(now)
	}
	if hold != nil {
		p.began, p.record.Held = time.Time{}, true
		return hold
	}
	// Each apply gets further, however little time it has.
	p.began, p.committed = now, !p.s.begun
	p.s.begun = true
	return nil
}

// expected is how long the next batch may take. Before its first, an object goes by the others'.
func (p *Pace) expected() time.Duration {
	longest := p.longest
	if longest == 0 {
		longest = p.s.longest
	}
	return longest + time.Duration(margin*float64(longest))
}

func (p *Pace) heldByWindows(now time.Time) *Hold {
	windows := p.s.Windows
	if len(windows) == 0 || p.back {
		return nil
	}
	switch closes, isOpen := windows.Closes(now); {
	case !isOpen && !p.s.begun:
		return &Hold{Closed: true, Opens: windows.Next(now), reason: "it would take Nodes away, and no maintenance_window is open"}
	case !isOpen:
		return &Hold{Opens: windows.Next(now), reason: "the maintenance_window has closed"}
	case closes.Sub(now) < p.expected():
		return &Hold{Opens: windows.Next(closes), reason: fmt.Sprintf("a batch may take %s, and the maintenance_window closes in %s", rounded(p.expected()), rounded(closes.Sub(now)))}
	}
	return nil
}

func (p *Pace) heldByLimit(now time.Time) *Hold {
	switch left := p.s.Started.Add(p.s.Limit).Sub(now); {
	case p.s.Limit == 0, !p.s.begun, left > p.expected():
		return nil
	case left > 0:
		return &Hold{reason: fmt.Sprintf("a batch may take %s, and %s leaves %s", rounded(p.expected()), LimitVariable, rounded(left))}
	}
	return &Hold{reason: "the time that " + LimitVariable + " gives is up"}
}

func rounded(d time.Duration) time.Duration { return max(d.Round(time.Second), time.Second) }
