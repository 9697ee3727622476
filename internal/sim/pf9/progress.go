package pf9

import "time"

// patience is how long a stage waits for a read before it passes unseen.
const patience = 5 * time.Second

type stage int

const (
	idle stage = iota
	// stale is after a write, while the status is still the old one.
	stale
	working
)

// progress takes a write through its stages. Real ones last minutes, so however
// short the settle time is, a client that polls sees each of them once.
type progress struct {
	stage stage
	since time.Time
	seen  bool
}

func enter(s stage) progress { return progress{stage: s, since: time.Now()} }

// step moves on if the stage is over, and reports whether it did. reading says that a client is looking.
func (p *progress) step(a *API, reading, held bool) bool {
	lasts, next := time.Duration(a.switches.StaleStatus), working
	if p.stage == working {
		lasts, next = a.server.Settle, idle
	}
	if !reading || !p.seen {
		lasts += patience
	}
	moves := p.stage != idle && time.Since(p.since) >= lasts && (p.stage == stale || !held)
	if moves {
		ended := p.since.Add(lasts)
		*p = enter(next)
		if !reading {
			p.since = ended
		}
	}
	p.seen = p.seen || reading
	return moves
}
