package roll

import (
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// Heading says how a roll's goal stands to what ran before the roll began.
type Heading int

const (
	// Unknown is for a roll that has not recorded where it came from.
	Unknown Heading = iota
	// Ahead leads away from there, and Back returns there.
	Ahead
	Back
)

// undoes reports whether a step takes away what an unfinished roll has added. Without a heading it goes by the instances' ages.
func (r *Roll) undoes(s step) bool {
	if r.read.Heading == Unknown {
		return s.back && r.resumes
	}
	return r.read.Heading == Back || (s.back && len(stalled(r.fleet)) > 0)
}

// Follow makes r, which is new, the way back from a roll that has failed. It keeps what sees through stale reads.
func (r *Roll) Follow(failed *Roll) {
	r.before, r.sent, r.modifiedAt = failed.before, failed.sent, failed.modifiedAt
	if !failed.finished {
		r.claim, r.endedAt = failed.claim, time.Now()
	}
}

// ResizeBack gives the way back to the target from before the roll, whichever run began it, or nil.
func (r *Roll) ResizeBack() *Resize {
	if was := r.fleet.Record.formerTarget(r.fleet.Setting); was != (Target{}) {
		return &Resize{From: r.fleet.Record.Own.Target, To: was}
	}
	if r.Resize == nil {
		return nil
	}
	return &Resize{From: r.Resize.To, To: r.Resize.From}
}

// MayReadStale reports whether a read may still be from before the last change, with nothing in the setting to tell.
func (r *Roll) MayReadStale() bool {
	return r.before == r.sent && time.Since(r.modifiedAt) < StaleLimit
}

// Unfinished implements [rollout.Reversible].
func (r *Roll) Unfinished() bool { return r.Outcome.Unfinished }

// Running implements [rollout.Reversible].
func (r *Roll) Running() string {
	all := group(r.fleet.Instances)
	old, added := len(all.outdated()), len(all.current())
	if r.read.Heading == Back {
		old, added = added, old
	}
	return fmt.Sprintf("%s of the old configuration and %d of the new", oneline.Count(old, "instance", "instances"), added)
}
