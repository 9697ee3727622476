package settle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/status"
)

func TestSettleRule(t *testing.T) {
	in := func(phase api.Phase) observation {
		s := api.PoolStatus{Phase: phase}
		if phase.Failed() {
			s.Conditions = map[string]api.Condition{"Ready": {Message: "quota"}}
		}
		return observation{Reading: status.Of(api.Meta{}, s, time.Time{})}
	}
	ready, resizing, failed, warning := in(api.PhaseReady), in(api.PhaseResizing), in(api.PhaseError), in(api.PhaseWarning)
	late := func(o observation) observation { o.elapsed = status.StaleLimit; return o }
	unshown := func(o observation) observation { o.unshown = []string{"count"}; return o }
	old := func(o observation) observation { o.superseded = true; return unshown(o) }
	doubted := func(o observation) observation { o.Health.MayBeStale = true; return o }
	resized, repaired := rule{before: api.PhaseReady, expectsWork: true}, rule{before: api.PhaseError, expectsWork: true}
	resumed, noWait := rule{before: api.PhaseReady, followsOtherWrite: true}, rule{goal: health.Goal{NoWait: true}}

	// Every observation but the last must leave the wait going.
	for name, c := range map[string]struct {
		rule    rule
		seen    []observation
		failure string
	}{
		"create":                                   {rule{}, []observation{in(""), in(api.PhaseWaiting), in("NEW"), warning, ready}, ""},
		"create fails":                             {rule{}, []observation{in(api.PhaseCreating), failed}, "ERROR (quota)"},
		"ready counts after a busy phase":          {resized, []observation{ready, resizing, ready}, ""},
		"but not after one in the replaced copy":   {resized, []observation{old(resizing), ready, late(ready)}, ""},
		"or after the limit":                       {resized, []observation{ready, in("NEW"), ready, late(ready)}, ""},
		"a stale copy never counts":                {resized, []observation{resizing, unshown(ready), ready}, ""},
		"metadata needs no busy phase":             {rule{before: api.PhaseReady}, []observation{doubted(ready)}, ""},
		"a warning that was found is enough":       {rule{before: api.PhaseWarning, goal: health.Goal{Tolerated: health.Degraded}}, []observation{warning}, ""},
		"after a killed job, a busy phase is due":  {resumed, []observation{doubted(ready), resizing, doubted(ready)}, ""},
		"or a status that is newer than its write": {resumed, []observation{doubted(ready), ready}, ""},
		"a new failure counts at once":             {resized, []observation{unshown(failed)}, "ERROR (quota)"},
		"an old failure does not":                  {repaired, []observation{failed, resizing, ready}, ""},
		"until the limit":                          {repaired, []observation{failed, late(failed)}, "ERROR"},
		"a dropped change fails":                   {resized, []observation{late(unshown(resizing)), late(unshown(ready))}, "does not show count"},
		"an overwritten one fails at once":         {rule{shown: true}, []observation{old(ready), unshown(resizing)}, "someone else changed count"},
		"a delete by someone else fails":           {resized, []observation{in(api.PhaseDeleting)}, "being deleted"},
		"no wait ends when the write shows":        {noWait, []observation{unshown(ready), failed}, ""},
		"no wait still reports a lost write":       {noWait, []observation{late(unshown(resizing))}, "does not show"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, o := range c.seen[:len(c.seen)-1] {
				progress, err := c.rule.observe(o)
				require.NoError(t, err)
				require.False(t, progress.Done, o)
			}
			progress, err := c.rule.observe(c.seen[len(c.seen)-1])
			if c.failure != "" {
				require.ErrorContains(t, err, c.failure)
			}
			assert.Equal(t, c.failure == "", progress.Done)
		})
	}
}
