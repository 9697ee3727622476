package daytwo_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// stringArgument ends before the closing quote of an argument, or of a list's first item.
var stringArgument = regexp.MustCompile(`(?m)^(\s*(?:\w+ \{ )?\w+\s*= \[?"[^"$]+)"`)

func TestWhiteSpaceAroundAnIdentifierIsNoChange(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		applyPadded := func() outcome {
			t.Helper()
			var config strings.Builder
			for _, r := range e.resources {
				padded := stringArgument.ReplaceAllString(r.hcl(e.World), `$1 \r\n"`)
				padded = strings.ReplaceAll(padded, `"false \r\n"`, "false") // Terraform itself converts a bool.
				require.Contains(t, padded, ` \r\n"`, r)
				config.WriteString(padded)
			}
			e.workspace.WriteFile("team/main.tf", config.String())
			e.learnNames()
			e.ForgetRequests()
			return outcome{e.workspace.Apply(allAtOnce), e}
		}
		existing := join(e.add("old", everyKind...), e.add("rotates", pools...).set(rotating).set(trigger(1)))
		e.apply().green()
		before := e.snapshot(existing)

		added := e.add("new", everyKind...)
		applyPadded().does(nothing, existing).does(acctest.Create, added)
		e.wroteNothing(existing)
		e.keeps(existing, before)
		e.serves(e.resources)
		assert.Empty(t, applyPadded().actions())
		e.plansNothing()
	})
}

func TestTimesAndDurationsAsPeopleTypeThem(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("typed", everyKind...).set(limit(`create = "15M"` + "\n" + `delete = " 1H 30m\n"`))
		longKey, year := strings.Repeat("k", 128), time.Now().AddDate(2, 0, 0).Format("2006")
		all.of(fleet).set(with(`valid_until = "` + year + `-03-06 02:00:00+01:00"`)).set(edit("team = $team", "team = $team, "+longKey+` = "v"`))
		e.apply().green()
		e.serves(all)
		require.Len(t, e.EC2.Fleets(), 1)
		served := e.EC2.Fleets()[0]
		assert.Equal(t, year+"-03-06T01:00:00Z", served.Params["ValidUntil"])
		assert.Contains(t, served.Tags, longKey)
		e.plansNothing()
		e.destroy().green()
		e.lacks(all)
	})
}
