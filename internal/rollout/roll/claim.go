package roll

import (
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// claim keeps two jobs from rolling one fleet. Each would take the other's raised target for the user's.
// A run writes its ID into the record before anything else, and stops when it finds another's there.
type claim struct {
	id string
	// written is the record as this run last wrote it, and former the one that it found.
	written, former *Record
	claimedAt       time.Time
	// resumes says that an earlier run left the fleet's roll unfinished.
	resumes bool
}

// noting remembers a record that is about to be written over the present one.
func (c *claim) noting(record Record, present *Record) *Record {
	if c.written == nil {
		c.former, c.claimedAt, c.resumes = present, time.Now(), present != nil
	}
	c.written = &record
	return c.written
}

// checkClaim puts our own record in a fleet, whose copy may be stale.
func (c *claim) checkClaim(f *Fleet) error {
	if c.written == nil {
		return nil
	}
	shown := f.Record.runID()
	f.Record = c.written
	switch {
	case shown == c.id:
		return nil
	case shown == c.former.runID() && time.Since(c.claimedAt) < StaleLimit:
		f.Busy = "not yet showing the roll's tag"
		return nil
	}
	return rollout.ErrTakenOver
}

// inheritedTargets are those that the former run may still be about to set, until it notices the claim.
func (c *claim) inheritedTargets(present *Record) []Target {
	if c.written == nil && present != nil {
		return present.Raised
	}
	if c.former == nil || time.Since(c.claimedAt) >= StaleLimit {
		return nil
	}
	return c.former.Raised
}

func (r *Record) runID() string {
	if r == nil {
		return ""
	}
	return r.Run
}
