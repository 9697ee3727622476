package ec2fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const nameTag = "fleetpool-name"

func named(name string) string { return fmt.Sprintf("name = %q\n", name) }

func TestRerunFindsANamedFleetOfAnyType(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.aws.Switch(func(s *simec2.Switches) { s.PageSize = 1 })
		f.provider(block("ignore_tags", `key_prefixes = ["fleetpool-"]`))
		// As a filter, the first name would match the decoy's.
		fleets := []fleet{
			{name: "wild", top: terminate + named(`w*b?\1`)},
			{name: "instant", kind: "instant", top: terminate + named("batch")},
			{name: "far", kind: "request", top: terminate + named("batch") + `region = "eu-west-1"`},
		}
		f.use(fleet{name: "decoy", top: named("webs-1")}).Apply()
		f.use(append(fleets, fleet{name: "decoy", top: named("webs-1")})...).Apply()
		ids := map[string]string{"wild": f.id("wild"), "instant": f.id("instant"), "far": f.id("far")}
		f.Forget()
		f.ForgetRequests()

		const command = "terraform import 'ADDRESS' "
		f.use(fleets...).ApplyFails(command+ids["wild"], command+ids["instant"], command+ids["far"]+"@eu-west-1")
		assert.Empty(t, f.calls(writes...))

		f.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
		fleets[0].total = "3"
		f.use(fleets...).Apply()
		assert.Empty(t, f.calls("CreateFleet"))
		for name, id := range ids {
			assert.Equal(t, id, f.id(name))
			assert.Empty(t, f.State()[at(name)].Get("tags_all"))
			assert.NotEmpty(t, f.byID(id).Tags[marks.Adopted])
		}
		assert.InDelta(t, 3, f.served("wild").Capacity(), 0)
		f.PlansNothing()
	})
}

func TestListHasTaggedInstantFleetsAndShowsNames(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		const console = "tags = { Name = \"console\" }\n"
		f.use(
			fleet{name: "named", top: named("web") + console}, fleet{name: "bare"}, fleet{name: "instant", kind: "instant", top: named("batch")},
			fleet{name: "tagged", kind: "instant", top: console}, fleet{name: "ended", kind: "instant", top: named("ended")},
		).Apply()
		want := map[string]any{"web": f.id("named"), "batch": f.id("instant"), "console": f.id("tagged"), strings.ReplaceAll(f.id("bare"), "-", "_"): f.id("bare")}
		f.aws.Edit(f.id("ended"), func(s *simec2.Fleet) { s.State = "deleted_terminating" })
		f.aws.Switch(func(s *simec2.Switches) { s.PageSize = 2 })
		f.Forget()
		f.Config(`data "fleetpool_ec2_fleets" "all" {}`).Apply()
		assert.Equal(t, want, f.State()["data.fleetpool_ec2_fleets.all"].Get("import_ids"))

		// A list without them would be taken for the whole.
		f.aws.Switch(func(s *simec2.Switches) { s.DeniedActions = []string{"DescribeTags"} })
		f.PlanFails("ec2:DescribeTags")
		f.use(fleet{top: named("web")}).ApplyFails("ec2:DescribeTags")
		assert.Len(t, f.aws.Fleets(), 5)
	})
}

func TestNameIsAHiddenTagThatChangesInPlace(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		const tags = "tags = { team = \"a\" }\n"
		f.use(fleet{kind: "request", top: tags}).Apply()
		assert.Empty(t, f.calls("DescribeTags"))
		id := f.id("this")
		for _, name := range []string{"one", "", "two"} {
			assert.Contains(t, f.use(fleet{kind: "request", top: tags + named(name)}).Apply().Text, "0 added, 1 changed, 0 destroyed")
			value, tagged := f.byID(id).Tags[nameTag]
			assert.Equal(t, name, value)
			assert.Equal(t, name != "", tagged)
		}

		f.Forget()
		f.Must("import", address, id)
		assert.Equal(t, "two", f.State()[address].Get("name"))
		assert.Equal(t, map[string]any{"team": "a"}, f.State()[address].Get("tags"))
		assert.Equal(t, map[string]any{"team": "a"}, f.State()[address].Get("tags_all"))
		f.PlansNothing()

		var full strings.Builder
		for i := range 50 {
			fmt.Fprintf(&full, "k%d = \"v\"\n", i)
		}
		f.use(fleet{top: named("a") + "tags = {\n" + full.String() + "}"}).PlanFails("come to 51")
		f.use(fleet{top: named(" ")}, fleet{name: "b", top: `tags = { fleetpool-name = "a" }`}).PlanFails("no space or newline around it", "set name instead")
	})
}

func TestReplacementOfANamedFleetIsANewFleet(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
		first := terminate + named("first") + block("lifecycle", "create_before_destroy = true")
		others := []fleet{{name: "tainted", top: named("tainted")}, {name: "instant", kind: "instant", top: terminate + named("instant")}}
		f.use(append(others, fleet{top: first})...).Apply()
		before := map[string]string{"this": f.id("this"), "tainted": f.id("tainted"), "instant": f.id("instant")}

		// Long enough for the create to read its deleted predecessor as active.
		f.aws.Switch(func(s *simec2.Switches) { s.StaleReads = sim.Duration(time.Second) })
		f.use(append(others, fleet{top: first + "replace_unhealthy_instances = true"})...).Apply("-replace="+at("tainted"), "-replace="+at("instant"))
		require.Len(t, f.aws.Fleets(), 6)
		for name, id := range before {
			assert.Contains(t, f.byID(id).State, "deleted", name)
			assert.Equal(t, "active", f.served(name).State, name)
		}
		assert.NotContains(t, f.byID(before["instant"]).Tags, nameTag)
	})
}
