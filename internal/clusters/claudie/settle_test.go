package claudie

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// statusOf reads STATE/CLUSTER_STATE/STAGE. A stage, even an empty one, marks a new Claudie.
func statusOf(text string) kube.ManifestStatus {
	parts := strings.Split(strings.NewReplacer("WATCH", stateWatching, "BUSY", stateInProgress).Replace(text), "/")
	status := kube.ManifestStatus{State: parts[0]}
	if len(parts) > 1 {
		name, state, other := strings.Cut(parts[1], ":")
		if !other {
			name, state = "dev", name
		}
		cluster := kube.ClusterStatus{State: state}
		if len(parts) > 2 {
			cluster.Previous = []kube.Stage{{Timestamp: parts[2]}}
		}
		status.Clusters = map[string]kube.ClusterStatus{name: cluster}
	}
	return status
}

// Each story is the status before the write, then one poll every 30 s. Only its last poll may end the wait.
func TestSettleRule(t *testing.T) {
	for name, c := range map[string]struct {
		story string
		want  verdict
	}{
		"an old Claudie builds":                    {"-,NEW,BUSY/BUSY,DONE/DONE,DONE/DONE", finished},
		"a new Claudie builds":                     {"-,WATCH,BUSY/WAIT_FOR_PICKUP/,WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/1", finished},
		"a leftover DONE does not count":           {"DONE/DONE,DONE/DONE,BUSY/BUSY", working},
		"a change may need no work":                {"DONE/DONE,DONE/DONE,DONE/DONE", finished},
		"a pause between tasks starts the clock":   {"WATCH/DONE/1,WATCH/DONE/1,BUSY/BUSY/1,WATCH/DONE/1,WATCH/DONE/1", finished},
		"a task between two polls starts it too":   {"WATCH/DONE/1,WATCH/DONE/1,WATCH/DONE/2,WATCH/DONE/2,WATCH/DONE/2", finished},
		"watching with no cluster has not started": {"-,WATCH,WATCH,WATCH", stalled},
		"another cluster's DONE is not ours":       {"DONE/old:DONE,DONE/old:DONE,DONE/old:DONE,DONE/old:DONE", stalled},
		"an unknown state is pending":              {"-,PONDERING/DONE,PONDERING/DONE,PONDERING/DONE", stalled},
		"an unknown state breaks the hold":         {"DONE/DONE,DONE/DONE,PONDERING/DONE,DONE/DONE,DONE/DONE", finished},
		"a new error without clusters is final":    {"-,ERROR", failed},
		"a new error over done clusters is final":  {"DONE/DONE,ERROR/DONE", failed},
		"an old Claudie's cluster error is final":  {"-,BUSY/BUSY,ERROR/ERROR", failed},
		"a leftover error gets time":               {"ERROR/ERROR,ERROR/ERROR,BUSY/ERROR,BUSY/ERROR,BUSY/ERROR,DONE/DONE,DONE/DONE", finished},
		"a leftover error that stays fails":        {"ERROR/ERROR,ERROR/ERROR,ERROR/ERROR", failed},
		"the same error after activity fails":      {"ERROR/ERROR,BUSY/ERROR,ERROR/ERROR", failed},
		"a new Claudie's retry may succeed":        {"-,WATCH/ERROR/1,BUSY/BUSY/1,BUSY/BUSY/1,BUSY/BUSY/1,WATCH/DONE/1,WATCH/DONE/1", finished},
		"a retry that fails again is final":        {"-,WATCH/ERROR/1,BUSY/BUSY/1,WATCH/ERROR/2", failed},
		"an error that was mended is forgotten":    {"-,WATCH/ERROR/1,WATCH/DONE/2,BUSY/BUSY/2,ERROR/ERROR/3", resting},
		"a missing Secret is not idle":             {"WATCH/DONE/1,WATCH (no Secret)/DONE/1,WATCH (no Secret)/DONE/1", failed},
	} {
		t.Run(name, func(t *testing.T) {
			statuses := strings.Split(c.story, ",")
			rule := newSettling(statusOf(statuses[0]), time.Minute)
			m := expandManifest(parse(t, small).config())
			var got verdict
			for i, text := range statuses[1:] {
				assert.NotContains(t, []verdict{finished, failed}, got, "after poll %d", i)
				m.Status = statusOf(text)
				got, _ = rule.observe(&m, time.Duration(i+1)*30*time.Second)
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
