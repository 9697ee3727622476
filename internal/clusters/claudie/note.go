package claudie

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// note goes along with each write of a spec. Claudie's status does not say which spec it is
// about, so this is how a later job, even one with no state, learns what is still to be built.
type note struct {
	Time       time.Time     `json:"time"`
	SettleTime time.Duration `json:"settleTime"`
	// Spec is the digest of what was written. Untouched is that of the last
	// finished spec, for as long as Claudie has done nothing since.
	Spec      string `json:"spec"`
	Untouched string `json:"untouched,omitempty"`
	// Changes has the clusters whose shape has changed since the manifest was last finished.
	// A new cluster needs no entry, since the status lacks it until Claudie starts.
	Changes map[string]change `json:"changes,omitempty"`
}

type change struct {
	From shape     `json:"from"`
	Time time.Time `json:"time"`
}

// noteOn gives the zero note for a manifest that has none, or one that someone has garbled.
func noteOn(m *api.InputManifest) (n note) {
	if json.Unmarshal([]byte(m.Metadata.Annotations[marks.ManifestLastWrite]), &n) != nil {
		return note{}
	}
	return n
}

func (n note) String() string {
	text, _ := json.Marshal(n) //nolint:errchkjson // Encoding fails only for a year above 9999, which no parsed time has.
	return string(text)
}

func digest(spec *api.Spec) string {
	text, _ := json.Marshal(flattenSpec(spec)) //nolint:errchkjson // Encoding text, numbers and bools cannot fail.
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// nextNote is the note for a write of want over live.
func nextNote(live *api.InputManifest, want *api.Spec, finished bool, settleTime time.Duration, now time.Time) note {
	last := noteOn(live)
	next := note{Time: now.UTC(), SettleTime: settleTime, Spec: digest(want), Changes: map[string]change{}}
	if end := lastStageEnd(live); end.After(now) { // Our clock is behind Claudie's.
		next.Time = end
	}
	if finished || (isIdle(live) && last.provesBuilt(live, now)) {
		next.Untouched = digest(live.Spec)
	} else {
		// The earlier shapes stay, so that a revert to one of them demands no work.
		maps.Copy(next.Changes, last.Changes)
		if worked := lastWork(live); isIdle(live) && !worked.IsZero() && !worked.After(last.Time) {
			next.Untouched = last.Untouched
		}
	}

	was, wanted := shapesOf(live.Spec), shapesOf(want)
	for name, earlier := range next.Changes {
		if was[name].takesWorkToBecome(wanted[name]) {
			next.Changes[name] = change{From: earlier.From, Time: next.Time}
		}
	}
	for name, from := range was {
		if _, known := next.Changes[name]; !known && from.takesWorkToBecome(wanted[name]) {
			next.Changes[name] = change{From: from, Time: next.Time}
		}
	}
	return next
}

// unproven names the clusters that must cause work and show no stage since their change.
func (n note) unproven(m *api.InputManifest) (names []string) {
	if len(n.Changes) == 0 {
		return nil
	}
	for name, wanted := range shapesOf(m.Spec) {
		if c, changed := n.Changes[name]; changed && c.From.takesWorkToBecome(wanted) && !m.Status.Clusters[name].LastStageEnd().After(c.Time) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// unstarted leaves out of unproven the clusters that show no stages at all, as before Claudie v0.10.0.
func (n note) unstarted(m *api.InputManifest) []string {
	return slices.DeleteFunc(n.unproven(m), func(name string) bool { return m.Status.Clusters[name].LastStageEnd().IsZero() })
}

// provesBuilt reports whether an idle status is about the present spec. A recent
// stage proves nothing, because a rolled-back failure looks the same until the next try.
func (n note) provesBuilt(m *api.InputManifest, now time.Time) bool {
	end := lastStageEnd(m)
	return end.After(n.Time) && now.Sub(end) >= n.SettleTime && len(n.unproven(m)) == 0 && n.Spec == digest(m.Spec)
}

// revertsToBuilt reports whether the write took back changes that Claudie never started on.
func (n note) revertsToBuilt(m *api.InputManifest) bool {
	return n.Spec == n.Untouched && n.Spec == digest(m.Spec)
}

func lastStageEnd(m *api.InputManifest) (latest time.Time) {
	for _, cluster := range m.Status.Clusters {
		latest = later(latest, cluster.LastStageEnd())
	}
	return latest
}

// lastWork is the latest sign of work on any release, or zero.
func lastWork(m *api.InputManifest) time.Time {
	return later(lastStageEnd(m), m.Metadata.StatusChangedAt())
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
