package daytwo_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const stateFile = "terraform.tfstate"

// everyType is a workspace with one resource of each type, none depending on another.
func everyType(t *testing.T, cli acctest.CLI) (*acctest.Workspace, acctest.Sim, simworld.World) {
	t.Helper()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	world.TMC.AddCluster(cluster("classy"), simtmc.KindClass)
	w := acctest.NewWorkspace(t, cli, server.Env())
	nodes := world.PF9.AddNodes(2)
	w.Env["TF_VAR_nodes"] = fmt.Sprintf("[%q, %q]", nodes[0], nodes[1])
	config, err := os.ReadFile(filepath.Join("testdata", "every_type.tf"))
	require.NoError(t, err)
	return w.Config(string(config)), server, world
}

func TestRerunWithLostStateOnEveryType(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		w, _, world := everyType(t, cli)
		state := func() string {
			text, err := os.ReadFile(filepath.Join(w.Dir, stateFile))
			require.NoError(t, err)
			return string(text)
		}

		w.Apply()
		made, older := objects(world), state()
		require.Len(t, made, 10)
		require.Len(t, w.State(), 10)
		w.Forget()

		refusal := w.ApplyFails().Text
		for kind, o := range made {
			assert.NotContains(t, o.marks, marks.Adopted, kind)
			assert.Contains(t, refusal+" ", fmt.Sprintf("terraform import 'ADDRESS' %s ", o.importID), kind)
		}
		assert.Empty(t, w.State())
		require.Equal(t, made, objects(world))

		// owned checks that state holds the first objects, under the markers that the server has.
		owned := func(team string) map[string]object {
			t.Helper()
			now := objects(world)
			require.Len(t, w.State(), 10)
			for kind, o := range made {
				marker := now[kind].marks[marks.Adopted]
				assert.Equal(t, o.uid, now[kind].uid, kind)
				assert.Equal(t, team, now[kind].labels["team"], kind)
				if isROSA(kind) {
					assert.Equal(t, map[string]string{"team": team}, now[kind].labels, kind)
					continue
				}
				assert.NotEmpty(t, marker, kind)
				assert.Equal(t, marker, w.State()[kind+".this"].Get("adoption_marker"), kind)
			}
			assert.NotContains(t, state(), marks.Adopted)
			return now
		}
		warns := func(result acctest.Result, afterID string) {
			t.Helper()
			for kind, o := range made {
				assert.Contains(t, result.Text, " "+o.importID+afterID, kind)
			}
		}
		const adopted, spared = ", which already existed", " was not deleted, because "

		w.Env["FLEETPOOL_ADOPT_EXISTING"], w.Env["TF_VAR_team"] = "true", "b"
		warns(w.Apply(), adopted)
		first := owned("b")
		w.PlansNothing()

		// Under create_before_destroy the successor adopts what the deposed entry is about to delete.
		w.WriteFile(stateFile, tainted(t, state()))
		warns(w.Apply(), spared)
		for kind, o := range owned("b") {
			assert.True(t, isROSA(kind) || first[kind].marks[marks.Adopted] != o.marks[marks.Adopted], kind)
		}

		// Some APIs take the whole map of labels in an update.
		w.Env["FLEETPOOL_ADOPT_EXISTING"], w.Env["TF_VAR_team"] = "false", "c"
		assert.Contains(t, w.Apply().Text, "0 added, 10 changed, 0 destroyed")
		kept, newer := owned("c"), state()

		w.WriteFile(stateFile, older)
		for kind := range made {
			if isROSA(kind) { // With no mark, only a state that has both entries shows which is older.
				w.Must("state", "rm", kind+".this")
			}
		}
		assert.Equal(t, 8, strings.Count(w.Destroy().Text, spared+"a newer entry"))
		require.Equal(t, kept, objects(world))

		if cli == acctest.Latest {
			var imports strings.Builder
			for kind, o := range made {
				fmt.Fprintf(&imports, "import {\nto = %s.this\nid = %q\n}\n", kind, o.importID)
			}
			w.WriteFile("imports.tf", imports.String())
			w.Apply()
			owned("c")
		} else {
			w.WriteFile(stateFile, newer)
		}
		w.Destroy()
		assert.Empty(t, objects(world))
	})
}

func isROSA(kind string) bool { return strings.HasPrefix(kind, "fleetpool_rosa_") }

// tainted does in one step what would take a `terraform taint` for each resource.
func tainted(t *testing.T, state string) string {
	t.Helper()
	var file map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(state), &file))
	var resources []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(file["resources"], &resources))
	for _, resource := range resources {
		resource["instances"] = []byte(strings.Replace(string(resource["instances"]), "{", `{"status":"tainted",`, 1))
	}
	var err error
	file["resources"], err = json.Marshal(resources)
	require.NoError(t, err)
	text, err := json.Marshal(file)
	require.NoError(t, err)
	return string(text)
}
