package schedule

import (
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// Window is a time of the week in which Nodes may be taken away.
type Window struct {
	// Days are those on which it opens.
	Days []time.Weekday
	// Start is what the zone's clocks show, as the time since 00:00. Duration is time that passes, whatever they do meanwhile.
	Start, Duration time.Duration
	Zone            *time.Location
}

// openings gives, in order, those from over a week before now to over a week after.
func (w Window) openings(now time.Time) (all []time.Time) {
	year, month, today := now.In(w.Zone).Date()
	for offset := -8; offset <= 8; offset++ {
		date := time.Date(year, month, today+offset, 0, 0, 0, 0, time.UTC)
		if slices.Contains(w.Days, date.Weekday()) {
			all = append(all, whenClocksReach(date.Add(w.Start), w.Zone))
		}
	}
	return all
}

// whenClocksReach gives the first moment at which the zone's clocks show the date and time of wall, or have jumped past it.
// [time.Date] does not say which moment it picks for a time that is skipped or repeated.
func whenClocksReach(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-day)), offsetAt(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if at := wall.Add(-offset); offsetAt(at) == offset {
			return at.In(zone)
		}
	}
	jump, _ := wall.Add(-before).In(zone).ZoneBounds()
	return jump
}

// Windows are all of a provider's.
type Windows []Window

// Closes gives the end of the time that is open now, in which windows that meet count as one. It looks about a week ahead.
func (ws Windows) Closes(now time.Time) (end time.Time, isOpen bool) {
	end = now
	for extended := true; extended; {
		extended = false
		for _, w := range ws {
			for _, opens := range w.openings(now) {
				if closes := opens.Add(w.Duration); !opens.After(end) && closes.After(end) {
					end, extended = closes, true
				}
			}
		}
	}
	return end, end.After(now)
}

// Next gives the first opening after now, in its window's zone.
func (ws Windows) Next(now time.Time) (next time.Time) {
	for _, w := range ws {
		for _, opens := range w.openings(now) {
			if opens.After(now) && (next.IsZero() || opens.Before(next)) {
				next = opens
			}
		}
	}
	return next
}
