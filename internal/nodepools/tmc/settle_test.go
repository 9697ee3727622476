package tmc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

func TestSettleRule(t *testing.T) {
	ready, resizing, failed := Observation{Phase: api.PhaseReady}, Observation{Phase: api.PhaseResizing}, Observation{Phase: api.PhaseError, Reason: "quota"}
	late := func(o Observation) Observation { o.Elapsed = StaleLimit; return o }
	unshown := func(o Observation) Observation { o.Unshown = []string{"count"}; return o }
	resized := Settle{Before: api.PhaseReady, SpecChanged: true}

	// Every observation but the last must leave the wait going.
	for name, c := range map[string]struct {
		rule    Settle
		seen    []Observation
		failure string
	}{
		"create":                             {Settle{}, []Observation{{}, {Phase: api.PhaseWaiting}, {Phase: "NEW"}, ready}, ""},
		"create fails":                       {Settle{}, []Observation{{Phase: api.PhaseCreating}, failed}, "ERROR (quota)"},
		"ready counts after a busy phase":    {resized, []Observation{ready, resizing, ready}, ""},
		"or after the limit":                 {resized, []Observation{ready, {Phase: "NEW"}, ready, late(ready)}, ""},
		"a stale copy never counts":          {resized, []Observation{resizing, unshown(ready), ready}, ""},
		"metadata needs no busy phase":       {Settle{Before: api.PhaseReady}, []Observation{ready}, ""},
		"a new failure counts at once":       {resized, []Observation{unshown(failed)}, "ERROR (quota)"},
		"an old failure does not":            {Settle{Before: api.PhaseError, SpecChanged: true}, []Observation{failed, resizing, ready}, ""},
		"until the limit":                    {Settle{Before: api.PhaseError, SpecChanged: true}, []Observation{failed, late(failed)}, "ERROR"},
		"a dropped change fails":             {resized, []Observation{late(unshown(resizing)), late(unshown(ready))}, "does not show count"},
		"a delete by someone else fails":     {resized, []Observation{{Phase: api.PhaseDeleting}}, "being deleted"},
		"no wait ends when the write shows":  {Settle{ShownIsEnough: true}, []Observation{unshown(ready), failed}, ""},
		"no wait still reports a lost write": {Settle{ShownIsEnough: true}, []Observation{late(unshown(resizing))}, "does not show"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, o := range c.seen[:len(c.seen)-1] {
				progress, err := c.rule.Observe(o)
				require.NoError(t, err)
				require.False(t, progress.Done, o)
			}
			progress, err := c.rule.Observe(c.seen[len(c.seen)-1])
			if c.failure != "" {
				require.ErrorContains(t, err, c.failure)
			}
			assert.Equal(t, c.failure == "", progress.Done)
		})
	}
}
