package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// startCommand runs fleetpool-sim as a user does, and returns what its env file exports.
func startCommand(t *testing.T, seed, requestLog string) map[string]string {
	t.Helper()
	dir := t.TempDir()
	program, envFile := filepath.Join(dir, "fleetpool-sim"), filepath.Join(dir, "sim.env")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "./cmd/fleetpool-sim")
	build.Dir = acctest.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	command := exec.CommandContext(t.Context(), program, "--env-file", envFile, "--settle", acctest.Settle.String(), "--request-log", requestLog, "--seed", seed)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // The end of the test's context has killed it.
	var exports []byte
	acctest.Await(t, "the env file", func() bool {
		exports, err = os.ReadFile(envFile)
		return err == nil
	})
	env := map[string]string{}
	for line := range strings.Lines(string(exports)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		env[name] = strings.Trim(value, "'\n")
	}
	return env
}

func stackWorkspace(t *testing.T, env map[string]string) *acctest.Workspace {
	t.Helper()
	w := acctest.NewWorkspace(t, acctest.Latest, env)
	require.NoError(t, os.Mkdir(filepath.Join(w.Dir, "tests"), 0o750))
	// By name, to leave out what a user's own run has put in that folder.
	for _, name := range []string{"versions.tf", "variables.tf", "main.tf", "outputs.tf", "tests/stack.tftest.hcl", "tests/seed.tfvars"} {
		w.WriteFile(name, read(t, "stack", name))
	}
	return w
}

func TestTheStackAppliesToAnEmptyPlan(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := stackWorkspace(t, server.Env())
	w.Apply()
	require.Len(t, world.EC2.Fleets(), 1)
	// The apply may end at min_fulfilled_percent, and the output spot_vcpus then follows the rest of the launches.
	acctest.Await(t, "the whole fleet", func() bool { return world.EC2.Fleets()[0].Capacity() >= 32 })
	w.Must("refresh")
	w.PlansNothing()
	assert.Equal(t, map[string]any{"system": 2.0, "general": 3.0, "gpu": 1.0}, w.Output("nodes"))
	assert.EqualValues(t, 32, w.Output("spot_vcpus"))
	assert.Equal(t, world.EC2.Fleets()[0].ID, w.Output("spot_fleet_id"))
}

func TestTheStacksModuleTestPassesAgainstItsSeed(t *testing.T) {
	t.Parallel()
	requestLog := filepath.Join(t.TempDir(), "requests.jsonl")
	w := stackWorkspace(t, startCommand(t, path("stack", "tests", "seed.yaml"), requestLog))
	require.Contains(t, w.Must("test", "-no-color", "-var-file=tests/seed.tfvars").Text, "3 passed, 0 failed")

	log, err := os.ReadFile(requestLog)
	require.NoError(t, err)
	var requests sim.Requests
	for line := range strings.Lines(string(log)) {
		var request sim.Request
		require.NoError(t, json.Unmarshal([]byte(line), &request))
		requests = append(requests, request)
	}
	for _, action := range []string{"CreateFleet", "ModifyFleet", "DeleteFleets"} {
		assert.Len(t, ec2.Calls(requests, action), 1, action)
	}
	assert.Equal(t, "checkout-nodes", ec2.Calls(requests, "CreateFleet")[0]["LaunchTemplateConfigs.1.LaunchTemplateSpecification.LaunchTemplateName"])
	assert.Contains(t, string(log), `"clusterClass":"shop-standard"`)
	var deleted []string
	for _, request := range requests.Calls("DELETE") {
		deleted = append(deleted, filepath.Base(request.Path))
	}
	assert.Equal(t, []string{"gpu", "general", "checkout"}, deleted)
}
