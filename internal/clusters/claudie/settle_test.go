package claudie

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
)

const stateInProgress = "IN_PROGRESS"

func at(minute int) time.Time { return time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC) }

// statusOf reads STATE/CLUSTER_STATE/MINUTE, with the minute of the last stage. That part, even if empty, marks a new Claudie.
func statusOf(text string) api.ManifestStatus {
	parts := strings.Split(strings.NewReplacer("WATCH", stateWatching, "BUSY", stateInProgress).Replace(text), "/")
	status := api.ManifestStatus{State: parts[0]}
	if len(parts) > 1 {
		name, state, other := strings.Cut(parts[1], ":")
		if !other {
			name, state = "dev", name
		}
		cluster := api.ClusterStatus{State: state}
		if len(parts) > 2 {
			cluster.Previous = []api.Stage{}
			if minute, err := strconv.Atoi(parts[2]); err == nil {
				cluster.Previous = []api.Stage{{Timestamp: at(minute).Format(time.RFC3339)}}
			}
		}
		status.Clusters = map[string]api.ClusterStatus{name: cluster}
	}
	return status
}

// Each story is the status before the write, then one poll every 30 s. Only its last poll may end the wait.
// A resize is written at minute 5.
func TestSettleRule(t *testing.T) {
	for name, c := range map[string]struct {
		story string
		want  verdict
	}{
		"an old Claudie builds":                     {"-,NEW,BUSY/BUSY,DONE/DONE,DONE/DONE", finished},
		"a new Claudie builds":                      {"-,WATCH,BUSY/WAIT_FOR_PICKUP/,WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/1", finished},
		"a leftover DONE does not count":            {"DONE/DONE,DONE/DONE,BUSY/BUSY", working},
		"a change may need no work":                 {"DONE/DONE,DONE/DONE,DONE/DONE", finished},
		"a pause between tasks starts the clock":    {"WATCH/DONE/1,WATCH/DONE/1,BUSY/BUSY/1,WATCH/DONE/1,WATCH/DONE/1", finished},
		"a task between two polls starts it too":    {"WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/2,WATCH/DONE/2,WATCH/DONE/2", finished},
		"watching with no cluster has not started":  {"-,WATCH,WATCH,WATCH", stalled},
		"another cluster's DONE is not ours":        {"DONE/old:DONE,DONE/old:DONE,DONE/old:DONE,DONE/old:DONE", stalled},
		"an unknown state is pending":               {"-,PONDERING/DONE,PONDERING/DONE,PONDERING/DONE", working},
		"an unknown state breaks the hold":          {"DONE/DONE,DONE/DONE,PONDERING/DONE,DONE/DONE,DONE/DONE", finished},
		"a new error without clusters is final":     {"-,ERROR", failed},
		"a new error over done clusters is final":   {"DONE/DONE,ERROR/DONE", failed},
		"an old Claudie's cluster error is final":   {"-,BUSY/BUSY,ERROR/ERROR", failed},
		"a leftover error gets time":                {"ERROR/ERROR,ERROR/ERROR,BUSY/ERROR,BUSY/ERROR,BUSY/ERROR,DONE/DONE,DONE/DONE", finished},
		"a leftover error that stays fails":         {"ERROR/ERROR,ERROR/ERROR,ERROR/ERROR", failed},
		"the same error after activity fails":       {"ERROR/ERROR,BUSY/ERROR,ERROR/ERROR", failed},
		"a new Claudie's retry may succeed":         {"-,WATCH/ERROR/1,BUSY/BUSY/1,BUSY/BUSY/1,BUSY/BUSY/1,WATCH/DONE/1,WATCH/DONE/1", finished},
		"a retry that fails again is final":         {"-,WATCH/ERROR/1,BUSY/BUSY/1,WATCH/ERROR/2", failed},
		"a rollback to DONE mends nothing":          {"-,WATCH/ERROR/1,BUSY/BUSY/1,WATCH/DONE/2,BUSY/BUSY/2,WATCH/ERROR/3", failed},
		"an error is forgotten once DONE has held":  {"-,WATCH/ERROR/1,WATCH/DONE/2,WATCH/DONE/3,BUSY/BUSY/3,ERROR/ERROR/4", resting},
		"a create that never starts":                {"-" + strings.Repeat(",", 8), ignored},
		"a resize that never starts":                {"resize:WATCH/DONE/1" + strings.Repeat(",WATCH/DONE/1", 8), ignored},
		"a resize that an old Claudie never starts": {"resize:DONE/DONE" + strings.Repeat(",DONE/DONE", 8), ignored},
		"a resize that starts late":                 {"resize:WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/1,BUSY/BUSY/1,WATCH/DONE/9,WATCH/DONE/9,WATCH/DONE/9", finished},
		"a resize between two polls":                {"resize:WATCH/DONE/1,WATCH/DONE/9,WATCH/DONE/9,WATCH/DONE/9", finished},
		"a resize that ended before this job":       {"resize:WATCH/DONE/9,WATCH/DONE/9,WATCH/DONE/9", finished},
		"another cluster's work is not the resize":  {"resize:WATCH/DONE/1,BUSY/DONE/1,WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/1", stalled},
		"a missing Secret is not idle":              {"WATCH/DONE/1,WATCH (no Secret)/DONE/1,WATCH (no Secret)/DONE/1", failed},
	} {
		t.Run(name, func(t *testing.T) {
			story, resized := strings.CutPrefix(c.story, "resize:")
			statuses := strings.Split(story, ",")
			m := manifest(t)
			if resized {
				m = rewrite(t, m, 5, true, resize)
			}
			rule := newSettling(showing(m, statuses[0]), true, time.Minute)
			var got verdict
			for i, text := range statuses[1:] {
				assert.NotContains(t, []verdict{finished, failed, ignored}, got, "after poll %d", i)
				got, _ = rule.observe(showing(m, text), time.Duration(i+1)*30*time.Second)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestDescribeNamesWhatIsMissingOrUnknown(t *testing.T) {
	m := expandManifest(parse(t, full).config())
	assert.Contains(t, describe(&m), "no status yet")
	m.Status = statusOf("PONDERING/DONE")
	assert.Equal(t, "state PONDERING; cluster dev is DONE in phase unset; cluster test has not started", describe(&m))
}

func TestAnOldClaudieShowsAMissedBuildOnlyInTheResourceVersion(t *testing.T) {
	written := showing(rewrite(t, manifest(t), 5, true, resize), "DONE/DONE")
	for labels, unstarted := range map[*map[string]string]int{new(map[string]string(nil)): 0, {"by": "someone else"}: 1} {
		rule, next := newSettling(written, true, time.Minute), *written
		next.Metadata.ResourceVersion, next.Metadata.Labels = "2", *labels
		rule.observe(&next, time.Second)
		assert.Len(t, rule.unstarted, unstarted)
	}
}
