package roll

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxRecord is the length of the longest value of a tag.
const maxRecord = 256

// Record is what an unfinished roll keeps in a tag on the fleet.
type Record struct {
	// Own is the user's setting, which the roll's end brings back.
	Own Setting
	// Raised has the targets that are the roll's doing: the present one, and one that it is about to set.
	Raised []Target
	// Drains says that the roll may have cordoned Nodes.
	Drains bool
	// Run is the ID of the run that wrote it.
	Run string
	// Kept is the capacity that ran above the user's target, under their own no-termination, when the roll began. It is zero otherwise.
	Kept Target
	// Was is the user's target from before the roll, if the change that began it has resized the fleet too. It is zero otherwise.
	Was Target
	// Stalled, in Unix seconds, is when the youngest new instance was launched that a run has waited for in vain.
	Stalled int64
	// Paused says that the roll rests between two batches, and has restored the user's setting.
	Paused bool
	// Weights has those of outdated instances by type, which the fleet's overrides may no longer tell.
	Weights map[string]float64
}

// UserSetting gives the user's setting for a fleet that has this record, if any, and that setting.
// A target that the roll did not set is someone else's change, and is kept.
func (r *Record) UserSetting(live Setting) Setting {
	if !r.holds() {
		return live
	}
	own := Setting{Target: live.Target, KeepsExcess: r.Own.KeepsExcess}
	for _, raised := range r.Raised {
		if raised.Total == live.Target.Total {
			own.Target.Total = r.Own.Target.Total
		}
		if raised.Other == live.Target.Other {
			own.Target.Other = r.Own.Target.Other
		}
	}
	own.Target.Other = min(own.Target.Other, own.Target.Total)
	return own
}

// formerTarget is [Record.Was], unless someone else has set a target since.
func (r *Record) formerTarget(live Setting) Target {
	if r == nil || r.UserSetting(live).Target != r.Own.Target {
		return Target{}
	}
	return r.Was
}

// holds reports whether the roll may have changed the fleet's setting.
func (r *Record) holds() bool { return r != nil && !r.Paused }

func (r *Record) says(other Record) bool {
	return r != nil && r.Own == other.Own && r.Drains == other.Drains && slices.Equal(r.Raised, other.Raised) &&
		r.Run == other.Run && r.Paused == other.Paused && r.Kept == other.Kept && r.Was == other.Was && r.Stalled == other.Stalled
}

// String reads like "own=4/1 excess=end raised=6/1 m5.large=2". It leaves out the weights that do not fit in a tag.
func (r Record) String() string {
	text := fmt.Sprintf("own=%d/%d excess=%s", r.Own.Target.Total, r.Own.Target.Other, map[bool]string{true: "keep", false: "end"}[r.Own.KeepsExcess])
	for _, raised := range r.Raised {
		text += fmt.Sprintf(" raised=%d/%d", raised.Total, raised.Other)
	}
	if r.Drains {
		text += " drains"
	}
	if r.Paused {
		text += " paused"
	}
	if r.Run != "" {
		text += " run=" + r.Run
	}
	if r.Kept != (Target{}) {
		text += fmt.Sprintf(" kept=%d/%d", r.Kept.Total, r.Kept.Other)
	}
	if r.Was != (Target{}) {
		text += fmt.Sprintf(" was=%d/%d", r.Was.Total, r.Was.Other)
	}
	if r.Stalled != 0 {
		text += fmt.Sprintf(" stalled=%d", r.Stalled)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Weights)) {
		if entry := fmt.Sprintf(" %s=%g", name, r.Weights[name]); len(text)+len(entry) <= maxRecord {
			text += entry
		}
	}
	return text
}

// ParseRecord reads what [Record.String] wrote. If someone has garbled the tag, it uses
// none of it, so the fleet keeps its target and no instance counts as spare.
func ParseRecord(text string) *Record {
	r, hasOwn := &Record{Own: Setting{KeepsExcess: true}, Weights: map[string]float64{}}, false
	for field := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(field, "=")
		var target Target
		_, err := fmt.Sscanf(value, "%d/%d", &target.Total, &target.Other)
		isTarget := err == nil && target.Other >= 0 && target.Other <= target.Total
		switch weight, _ := strconv.ParseFloat(value, 64); {
		case key == "own" && isTarget:
			r.Own.Target, hasOwn = target, true
		case key == "raised" && isTarget:
			r.Raised = append(r.Raised, target)
		case key == "kept" && isTarget:
			r.Kept = target
		case key == "was" && isTarget:
			r.Was = target
		case key == "run":
			r.Run = value
		case key == "stalled":
			r.Stalled, _ = strconv.ParseInt(value, 10, 64)
		case key == "paused":
			r.Paused = true
		case key == "drains":
			r.Drains = true
		case key == "excess":
			r.Own.KeepsExcess = value != "end"
		case weight > 0 && weight < 1e9:
			r.Weights[key] = weight
		}
	}
	if !hasOwn {
		return &Record{Own: Setting{KeepsExcess: true}}
	}
	return r
}
