package nodepools_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

var longestPrefix = map[kind]int{class: 58, classic: 25, hosted: 10}

func prefix(length int) string {
	return fmt.Sprintf("name_prefix = \"%s-\"\n", strings.Repeat("p", length-1))
}

func TestOldPoolGoesOnlyAfterItsPrefixedSuccessorIsReady(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		use := func(machine, more string, kinds ...kind) *fixture {
			var config strings.Builder
			for _, k := range kinds {
				top := prefix(longestPrefix[k]) + "lifecycle { create_before_destroy = true }\nrotation_soak = \"1ms\"\n" + more
				config.WriteString(pool{top: top, machine: machine, count: 3}.as(k, "this"))
			}
			f.Config(config.String())
			return f
		}
		only := func(k kind, machine string) string {
			t.Helper()
			pools := f.pools(k)
			require.Equal(t, []served{{machine: machine, count: 3, ready: true}}, slices.Collect(maps.Values(pools)), k)
			name := slices.Collect(maps.Keys(pools))[0]
			assert.Regexp(t, fmt.Sprintf("^p{%d}-[a-z0-9]{5}$", longestPrefix[k]-1), name)
			return name
		}
		use(small, "", kinds...).Apply()
		old := map[kind]string{}
		for _, k := range kinds {
			old[k] = only(k, small)
		}

		for _, k := range []kind{class, hosted} {
			f.Fault(sim.Fault{Kind: sim.NeverReady, System: k.system()})
		}
		f.Must("taint", class.address()) // No argument of its spec replaces it.
		f.ForgetRequests()
		use(large, `timeouts { create = "3s" }`, kinds...).ApplyFails("timed out after 3s")
		for _, k := range []kind{class, hosted} {
			assert.Len(t, f.writes(k), 1, k)
			assert.Equal(t, small, f.pools(k)[old[k]].machine, k)
		}

		f.ClearFaults()
		use(large, "", kinds...).Apply()
		for _, k := range kinds {
			writes := f.writes(k)
			made := slices.Index(writes, "POST "+only(k, large)+" 3")
			assert.GreaterOrEqual(t, made, 0, writes)
			assert.Greater(t, slices.Index(writes, "DELETE "+old[k]), made, writes)
		}
		f.PlansNothing()
	})
}

func TestImportedNameThatFitsThePrefixIsKept(t *testing.T) {
	onEach(t, []acctest.CLI{acctest.Latest}, func(t *testing.T, f *fixture) {
		f.use(pool{top: `name_prefix = "ingest-"`, machine: small, count: 3}, kinds...).Apply()
		var imports strings.Builder
		for k, parent := range map[kind]string{class: "supervisor-1/team-a/classy/", classic: "classic,", hosted: "hcp,"} {
			fmt.Fprintf(&imports, "import {\nto = %s\nid = \"%s%s\"\n}\n", k.address(), parent, f.State()[k.address()].Get("name"))
		}
		f.Forget()
		f.WriteFile("imports.tf", imports.String())
		assert.Contains(t, f.Must("plan").Text, "3 to import, 0 to add, 0 to change, 0 to destroy")
	})
}

func TestBadNamingIsRefusedAtPlanOnEachKind(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var config strings.Builder
		messages := []string{"rotation_soak is required with temporary_name_for_rotation"}
		config.WriteString(pool{top: "name = \"etl\"\ntemporary_name_for_rotation = \"spare\"", machine: small, count: 3}.as(classic, "soak"))
		for k, longest := range longestPrefix {
			for label, top := range map[string]string{
				"prefix":   prefix(longest + 1),
				"both":     prefix(3) + `name = "etl"`,
				"stand_in": fmt.Sprintf("name = \"etl\"\nrotation_soak = \"1m\"\ntemporary_name_for_rotation = %q", strings.Repeat("s", longest+6)),
			} {
				config.WriteString(pool{top: top, machine: small, count: 3}.as(k, label))
			}
			messages = append(messages, fmt.Sprintf("name_prefix must be at most %d ", longest), fmt.Sprintf("temporary_name_for_rotation must be at most %d ", longest+5))
		}
		assert.Equal(t, len(kinds), strings.Count(f.Config(config.String()).PlanFails(messages...).Text, "name_prefix conflicts with name"))
	})
}
