package gate_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
)

const interval = 10 * time.Second

// scripted answers by letter, and then repeats the last: good, bad, cannot tell, refused, or a question that hangs.
func scripted(script string) gate.Check {
	verdicts := map[byte]gate.Verdict{'g': gate.Good, 'b': gate.Bad, '?': gate.CannotTell, 'r': gate.Refused}
	return gate.Check{Name: script, Interval: interval, Ask: func(ctx context.Context) gate.Answer {
		letter := script[0]
		if len(script) > 1 {
			script = script[1:]
		}
		if letter == 'h' {
			<-ctx.Done()
		}
		return gate.Answer{Verdict: verdicts[letter], Reason: "so it says"}
	}}
}

func TestPass(t *testing.T) {
	for _, c := range []struct {
		scripts []string
		took    time.Duration
		err     string
		isBad   bool
	}{
		{scripts: []string{"g", "g"}},
		{scripts: []string{"bbg"}, took: 2 * interval},
		{scripts: []string{"bb?bbg"}, took: 5 * interval},
		{scripts: []string{"gbbg", "??g"}, took: 3 * interval},
		{scripts: []string{"?", "b"}, took: 2 * interval, err: `health check "b" has failed 3 times in a row: so it says`, isBad: true},
		{scripts: []string{"g", "?"}, took: time.Hour, err: `timed out after 1h0m0s, because health check "?" cannot tell: so it says`},
		{scripts: []string{"h"}, took: time.Hour, err: `health check "h" cannot tell`},
		{scripts: []string{"?r"}, took: interval, err: `health check "?r" cannot tell`},
	} {
		t.Run(c.scripts[len(c.scripts)-1], func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var checks []gate.Check
				for n, script := range c.scripts {
					check := scripted(script)
					check.Interval -= time.Duration(n) // So that no two answers come at one moment.
					checks = append(checks, check)
				}
				ctx, cancel := deadline.Limit{Duration: time.Hour}.Apply(t.Context())
				defer cancel()
				began, err := time.Now(), gate.Pass(ctx, checks)
				assert.Equal(t, c.took, time.Since(began).Round(time.Second))
				if c.err == "" {
					require.NoError(t, err)
					return
				}
				var failure *gate.Error
				require.ErrorAs(t, err, &failure)
				require.ErrorContains(t, err, c.err)
				assert.Equal(t, c.isBad, failure.IsBad())
			})
		})
	}
}

func TestOneBadAnswerHoldsAndThreeFailForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := gate.Start(t.Context(), []gate.Check{scripted("gbgbbbg")})
		defer w.Stop()
		time.Sleep(time.Second)
		for n, want := range []string{"open", "held", "open", "held", "held", "failed", "failed"} {
			seen := "open"
			if holdup, err := w.Look(); err != nil {
				seen = "failed"
			} else if holdup != "" {
				seen = "held"
			}
			assert.Equal(t, want, seen, "after answer %d", n+1)
			time.Sleep(interval)
		}
	})
}

func TestGoodAnswerDoesNotOutlastAQuestionThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := gate.Start(t.Context(), []gate.Check{scripted("gh")})
		defer w.Stop()
		time.Sleep(interval + 4*time.Second)
		holdup, err := w.Look()
		require.NoError(t, err)
		assert.Contains(t, holdup, "it has not answered")
	})
}

func TestAwaitNeedsANewAnswerAndAsksForItAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := gate.Start(t.Context(), []gate.Check{scripted("ggbg")})
		defer w.Stop()
		time.Sleep(time.Second)
		for _, took := range []time.Duration{0, interval} {
			began := time.Now()
			require.NoError(t, w.Await(t.Context()))
			assert.Equal(t, took, time.Since(began))
		}
	})
}
