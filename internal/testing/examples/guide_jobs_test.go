package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// notCompared are the commands in a transcript, and the lines that depend on time.
var notCompared = regexp.MustCompile(`^\$ | complete after | elapsed\]`)

// prints requires that a command printed each line that a guide shows of it. An ellipsis stands for any text.
func prints(t *testing.T, result acctest.Result, transcript string) {
	t.Helper()
	for line := range strings.Lines(transcript) {
		if notCompared.MatchString(line) {
			continue
		}
		for part := range strings.SplitSeq(line, "…") {
			require.Contains(t, result.Text, strings.Join(strings.Fields(part), " "), "a guide shows other output")
		}
	}
}

func edited(t *testing.T, config, from, to string) string {
	t.Helper()
	require.Contains(t, config, from)
	return strings.Replace(config, from, to, 1)
}

func TestGuidesOnAFirstPoolAndOnFailures(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	w.WriteFile("versions.tf", "")
	config := guide("first-pool").hcl(t)[0]
	count := func() string { return world.TMC.Pool(tmc.Demo.Pool("web")).Spec.Count }

	shown := guide("first-pool").code(t, "console")
	require.Len(t, shown, 3)
	prints(t, w.Config(config).Apply(), shown[0])
	assert.Equal(t, "3", count())
	prints(t, w.Config(edited(t, config, "count = 3", "count = 5")).Apply(), shown[1])
	assert.Equal(t, "5", count())
	prints(t, w.Destroy(), shown[2])
	assert.Empty(t, world.TMC.Pools(tmc.Demo))

	shown = guide("after-a-failure").code(t, "console")
	require.Len(t, shown, 4)
	noQuota := sim.Fault{System: "tmc", Kind: sim.FailurePhase, Name: "web", Message: "quota exceeded"}
	server.Fault(noQuota)
	prints(t, w.Config(config).ApplyFails(), shown[0])
	prints(t, w.Apply(), "1 added, 0 changed, 1 destroyed")
	server.Fault(noQuota)
	w.Config(edited(t, config, "count = 3", "count = 50")).ApplyFails("quota exceeded")
	prints(t, w.Config(config).Apply(), "ready = false ->\n0 added, 1 changed, 0 destroyed")
	assert.Equal(t, "3", count())

	w.Forget()
	w.ApplyFails("already exists", "terraform import")
	w.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"
	prints(t, w.Config(edited(t, config, "spec {", "deletion_protection = true\nspec {")).Apply(), shown[3])
	prints(t, w.StartDestroy().Fails(), guide("replacing-pools").code(t, "console")[0])
	assert.Equal(t, []string{"web"}, world.TMC.Pools(tmc.Demo))
}

func TestGuideOnChangingInstanceType(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	w.WriteFile("versions.tf", "")
	w.Env["TF_VAR_kubeconfig"] = world.Workload.KubeconfigFile
	config, shown := guide("changing-instance-type").hcl(t)[0], guide("changing-instance-type").code(t, "console")

	w.Config(config).Apply()
	require.NoError(t, world.Workload.Run(workload.App{Name: "shop", Replicas: 4, MinAvailable: 3, On: []string{"web", "web-spare"}}))
	acctest.Await(t, "the pods", func() bool { return world.Workload.Reports()["shop"].Ready == 4 })

	prints(t, w.Config(edited(t, config, "m5.xlarge", "m6i.xlarge")).Must("plan", "-out=plan.tfplan"), shown[0])
	plan := w.Must("show", "-json", "plan.tfplan").Stdout
	prints(t, w.Must("apply", "plan.tfplan"), shown[1])
	assert.Equal(t, []string{"web", "workers"}, world.ROSA.Pools("hcp"))
	assert.Equal(t, "m6i.xlarge", world.ROSA.NodePool("hcp", "web").AWS.InstanceType)
	pods := world.Workload.Reports()["shop"]
	assert.Equal(t, workload.Report{Ready: 4, FewestReady: 3, Evicted: 8, Nodes: pods.Nodes}, pods)

	t.Run("policy check", func(t *testing.T) { checkPolicy(t, plan) })
}

// checkPolicy runs the jq program of a guide on the plan of a rotation, and on edits of that plan.
func checkPolicy(t *testing.T, rotation string) {
	if _, err := exec.LookPath("jq"); err != nil {
		t.Skip("needs jq on PATH")
	}
	_, program, found := strings.Cut(guide("replacing-pools").code(t, "sh")[0], "terraform show -json plan.tfplan |")
	require.True(t, found)
	plainUpdate := strings.ReplaceAll(rotation, `"rollouts":1`, `"rollouts":0`)
	for name, c := range map[string]struct {
		plan    string
		refused bool
	}{
		"rotation":         {rotation, true},
		"plain update":     {plainUpdate, false},
		"unknown rollouts": {strings.ReplaceAll(plainUpdate, `"after_unknown":{"`, `"after_unknown":{"rollouts":true,"`), true},
		"replacement":      {strings.ReplaceAll(plainUpdate, `["update"]`, `["create","delete"]`), true},
		"no resources":     {"{}", false},
	} {
		command := exec.CommandContext(t.Context(), "sh", "-c", program)
		command.Stdin = strings.NewReader(c.plan)
		output, err := command.CombinedOutput()
		assert.Equal(t, c.refused, err != nil, name)
		assert.Equal(t, c.refused, string(output) == "replaces nodes: fleetpool_rosa_hcp_machine_pool.web\n", "%s: %s", name, output)
	}
}

func TestGuidesOtherResourcesApply(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
	w := acctest.NewWorkspace(t, acctest.Latest, server.Env())
	kube := filepath.Join(w.Env["HOME"], ".kube")
	require.NoError(t, os.Mkdir(kube, 0o750))
	require.NoError(t, os.Symlink(world.Workload.KubeconfigFile, filepath.Join(kube, "prod")))

	config := guide("nodes").hcl(t)[0] + guide("migration").hcl(t)[0] + strings.Join(guide("replacing-pools").hcl(t), "")
	config = strings.Replace(config, `rotation_soak = "10m"`, `rotation_soak = "1s"`, 1) // With a generated name, a create waits that long.
	w.Config(asModule(t, guide("replacing-pools"), config)).Apply()

	assert.Subset(t, world.ROSA.Pools("classic"), []string{"web", "web-a", "web-b", "web-c"})
	assert.Len(t, world.ROSA.Pools("classic"), 6) // With the cluster's own pool, and the one with a generated name.
	assert.Len(t, world.EC2.Fleets(), 1)
	state := w.State()
	assert.InDelta(t, 3, state["fleetpool_rosa_machine_pool.web"].Get("ready_nodes"), 0)
	assert.NotEmpty(t, state["fleetpool_tmc_tanzu_kubernetes_node_pool.gpu"].Get("cluster_uid"))
}
