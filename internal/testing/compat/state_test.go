package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// state is a state file. Its instances stay as Terraform wrote them.
type state struct {
	Version          int        `json:"version"`
	TerraformVersion string     `json:"terraform_version"`
	Resources        []resource `json:"resources"`
}

type resource struct {
	Mode      string            `json:"mode"`
	Type      string            `json:"type"`
	Name      string            `json:"name"`
	Provider  string            `json:"provider"`
	Instances []json.RawMessage `json:"instances"`
}

type instance struct {
	SchemaVersion int64           `json:"schema_version"`
	Attributes    json.RawMessage `json:"attributes"`
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

func encode(t *testing.T, s state) string {
	t.Helper()
	text, err := json.MarshalIndent(s, "", "  ")
	require.NoError(t, err)
	return string(text) + "\n"
}

func read(t *testing.T, parts ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(parts...))
	require.NoError(t, err)
	return text
}

// storedTypes names the resource types that a release has a state of.
func storedTypes(t *testing.T, dir string) (names []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*"+stateSuffix))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), stateSuffix))
	}
	return names
}

// storedState joins a release's states, so that one command plans them all.
func storedState(t *testing.T, dir string) (all state) {
	t.Helper()
	for _, name := range storedTypes(t, dir) {
		one := decode[state](t, read(t, dir, name+stateSuffix))
		require.True(t, slices.ContainsFunc(one.Resources, func(r resource) bool { return r.Type == name }), "the state of %s holds none", name)
		one.Resources = append(all.Resources, one.Resources...)
		all = one
	}
	return all
}

func newWorkspace(t *testing.T) (*acctest.Workspace, acctest.Sim) {
	t.Helper()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	w.WriteFile("provider.tf", fmt.Sprintf(`provider "fleetpool" {
  workload_cluster {
    name        = "prod"
    config_path = %q
  }
  health_check {
    name = "site"
    url  = "%s/healthy"
  }
}
`, world.Workload.KubeconfigFile, world.Checks.URL))
	return w, server
}

// addLeaves records every value in decoded JSON under its path.
func addLeaves(leaves map[string]any, path string, value any) map[string]any {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, child := range value {
			addLeaves(leaves, path+"."+key, child)
		}
	case []any:
		for i, child := range value {
			addLeaves(leaves, fmt.Sprintf("%s[%d]", path, i), child)
		}
	default:
		leaves[path] = value
	}
	return leaves
}

// migrated gives the new path of each value that a state upgrader moves.
var migrated = map[string]string{
	"fleetpool_tmc_cluster.status.installer_link": ".installer_link",
	"fleetpool_tmc_cluster.status.execution_cmd":  ".execution_cmd",
}

// lostOnOpening returns the stored values that the provider drops or changes
// as it opens an instance. The SDK drops an unknown attribute without a word.
func lostOnOpening(t *testing.T, typeName string, stored instance) map[string]any {
	t.Helper()
	opened, err := provider.NewServer("test").UpgradeResourceState(t.Context(), &tfprotov5.UpgradeResourceStateRequest{
		TypeName: typeName, Version: stored.SchemaVersion, RawState: &tfprotov5.RawState{JSON: stored.Attributes},
	})
	require.NoError(t, err)
	require.Empty(t, opened.Diagnostics)
	objectType := provider.New("test").ResourcesMap[typeName].CoreConfigSchema().ImpliedType()
	value, err := msgpack.Unmarshal(opened.UpgradedState.MsgPack, objectType)
	require.NoError(t, err)
	text, err := ctyjson.Marshal(value, objectType)
	require.NoError(t, err)

	kept := addLeaves(map[string]any{}, "", decode[any](t, text))
	lost := addLeaves(map[string]any{}, "", decode[any](t, stored.Attributes))
	maps.DeleteFunc(lost, func(path string, value any) bool {
		return kept[path] == value || kept[migrated[typeName+path]] == value
	})
	return lost
}

func TestStoredStatesOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		for _, r := range storedState(t, dir).Resources {
			for _, stored := range r.Instances {
				if r.Mode == "managed" {
					assert.Empty(t, lostOnOpening(t, r.Type, decode[instance](t, stored)), "%s.%s", r.Type, r.Name)
				}
			}
		}
	})
}

func TestAValueThatIsDroppedOnOpeningIsNoticed(t *testing.T) {
	stored := instance{Attributes: []byte(`{"id":"shops","name":"shops","meta":[{"description":"kept","retired":"gone"}]}`)}
	require.Equal(t, map[string]any{".meta[0].retired": "gone"}, lostOnOpening(t, "fleetpool_tmc_cluster_group", stored))
}

// plansNothingUnrefreshed allows for Terraform's own record of which attributes are sensitive.
// Only a refresh adds a new one to it, so until then a TMC cluster shows as an update in which no value changes.
func plansNothingUnrefreshed(t *testing.T, w *acctest.Workspace) {
	t.Helper()
	w.Must("plan", "-refresh=false", "-out=unrefreshed")
	type change struct {
		Actions       []string
		Before, After any
	}
	plan := decode[struct {
		Changes []struct {
			Address, Type string
			Change        change
		} `json:"resource_changes"`
	}](t, []byte(w.Must("show", "-json", "unrefreshed").Stdout))
	require.NotEmpty(t, plan.Changes)
	for _, c := range plan.Changes {
		assert.Equal(t, c.Change.Before, c.Change.After, c.Address)
		if c.Type != "fleetpool_tmc_cluster" || c.Change.Actions[0] != "update" {
			assert.Equal(t, []string{"no-op"}, c.Change.Actions, c.Address)
		}
	}
}

func TestStoredStatesPlanNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		w, server := newWorkspace(t)
		for _, name := range storedTypes(t, dir) {
			w.WriteFile(name+".tf", string(read(t, dir, name+".tf")))
		}
		text := encode(t, storedState(t, dir))
		w.WriteFile("terraform.tfstate", text)
		stored := w.State()
		plansNothingUnrefreshed(t, w)

		// For a refresh, the same objects are built anew, and the old state is given the IDs that a server chose.
		w.Forget()
		w.Apply("-parallelism=30")
		var renamed []string
		for address, built := range w.State() {
			if strings.HasPrefix(address, "fleetpool_ec2_fleet.") {
				renamed = append(renamed, fmt.Sprint(stored[address].Get("id")), fmt.Sprint(built.Get("id")))
			}
			if uid, _ := stored[address].Get("cluster_uid").(string); uid != "" {
				renamed = append(renamed, uid, fmt.Sprint(built.Get("cluster_uid")))
			}
		}
		// In one pass, because one cluster's new ID can be another's old one.
		w.WriteFile("terraform.tfstate", strings.NewReplacer(renamed...).Replace(text))
		server.ForgetRequests()
		w.PlansNothing()
		asked := map[string]bool{}
		for _, request := range server.Requests().Calls() {
			asked[request.System] = true
		}
		require.Subset(t, slices.Collect(maps.Keys(asked)), []string{"tmc", "rosa", "aws", "pf9", "kubernetes"})
	})
}
