package clitest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// statusEntry is what the status command prints of an object.
type statusEntry struct {
	ID, Health, Version, Reason, Rollout string
	Outdated, Cordoned                   *int
	ReadyNodes                           *int `json:"ready_nodes"`
}

// status runs the command with the cluster's kubeconfig, and finds the entry of an object by its name or the ID that the server gave it.
func (s *stage) status() (of func(*resource) statusEntry, code int) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), acctest.ProviderBinary(s.t), "status", "--json", "--kubeconfig", s.Env()[workload.KubeconfigVariable])
	cmd.Env = os.Environ()
	for name, value := range s.Env() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.Output()
	var entries []statusEntry
	require.NoError(s.t, json.Unmarshal(output, &entries), err)
	state := s.workspace.State()
	return func(r *resource) statusEntry {
		at := slices.IndexFunc(entries, func(e statusEntry) bool {
			return e.ID == state[r.address()].Get("id") || strings.HasSuffix(e.ID, r.name)
		})
		require.GreaterOrEqual(s.t, at, 0, "%s is not in %s", r.name, output)
		return entries[at]
	}, cmd.ProcessState.ExitCode()
}

func TestStatusAndRefreshTellOfASickNodeOnEverySystem(t *testing.T) {
	s := once(t)
	s.EC2.AddVersion("workers")
	all := s.addEach([]*kind{tmcPool, classPool, classicPool, hostedPool, rollingWith("up_to = 0"), pf9Cluster, manifest}, "web", inProd)
	s.apply()
	all[4].shape = 1
	s.apply()
	of, code := s.status()
	assert.Zero(t, code)
	assert.Equal(t, statusEntry{ID: of(all[4]).ID, Health: "ready", Version: "1", Reason: "active, fulfilled", Outdated: new(2), Cordoned: new(0), ReadyNodes: new(2)}, of(all[4]))

	sick := map[*resource]string{}
	for _, r := range all {
		sick[r] = s.machines(r.name)[1].NodeName
		s.Fault(sim.Fault{System: workload.System, Kind: sim.NodeNotReady, Name: sick[r]})
		s.Workload.Cordon(sick[r], nil)
	}
	of, code = s.status()
	assert.Equal(t, 3, code)
	named := fmt.Sprintf("replace_instances = [%q]", s.machines(all[4].name)[1].ID)
	for i, mend := range []string{"delete the Machine", "delete the Machine", "OpenShift itself replaces", "With auto_repair", named, "does not rebuild a host", "Claudie itself replaces"} {
		r := all[i]
		assert.Equal(t, []any{"degraded", new(r.wantedNodes() - 1), new(1)}, []any{of(r).Health, of(r).ReadyNodes, of(r).Cordoned}, r.name)
		assert.Contains(t, of(r).Reason, sick[r]+" is not Ready")
		s.says(s.tf().Must("plan", "-target="+r.address()), r, mend)
	}
}

func TestStatusAndRefreshTellTheHalvesOfAKilledRotationApart(t *testing.T) {
	s := once(t)
	triggered := hostedPool.with("instance_type = $shape", `instance_type = "m5.xlarge"`, "auto_repair", "rotation_trigger = $shape\nauto_repair",
		"$replicas", "replicas = $size\n"+block("autoscaling", "enabled = false"))
	all := append(s.addEach([]*kind{classPool, classicPool, hostedPool}, "web", inProd), s.add(triggered, "new", inProd))
	for _, r := range all {
		r.rotates, r.extra = true, `rotation_soak = "1h"`
	}
	s.apply()

	killInSoak := func(step, stands string) {
		t.Helper()
		running := s.start()
		s.awaitStatus("soaking", all...)
		s.Kill(running)
		of, _ := s.status()
		for _, r := range all {
			assert.Equal(t, step, of(r).Rollout, r.name)
			s.says(s.tf().Must("plan", "-target="+r.address()), r, stands)
		}
	}
	for _, r := range all {
		r.shape = 1
	}
	killInSoak("step 2 of 6, moving pods to the stand-in", "the old pool is still there")

	s.workspace.Env[limitVariable] = "1ms"
	for _, r := range all {
		r.extra = `rotation_soak = "1ms"`
		s.start("-target=" + r.address()).Fails("paused")
		r.extra = `rotation_soak = "1h"`
	}
	delete(s.workspace.Env, limitVariable)
	killInSoak("step 5 of 6, moving pods to the new pool", "the new pool has been created")
}
