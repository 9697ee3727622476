package clitest_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// fleetIn rolls for its template's version. It launches each of these overrides in turn.
func fleetIn(overrides ...string) *kind {
	var blocks string
	for _, body := range overrides {
		blocks += block("override", body)
	}
	return rollingFleet.with("launch_template_config {\n", "launch_template_config {\n"+blocks)
}

func inZone(zone string) string { return fmt.Sprintf(`subnet_id = "subnet-0%s1"`, zone) }

// foreseen is a plan's output, and its forecasts by name.
type foreseen struct {
	acctest.Result
	of map[string]forecast.Forecast
}

func (s *stage) foresee(args ...string) foreseen {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "forecast.jsonl")
	s.workspace.Env[forecast.FileVariable] = file
	defer delete(s.workspace.Env, forecast.FileVariable)
	f := foreseen{Result: s.tf().Must(append([]string{"plan"}, args...)...), of: map[string]forecast.Forecast{}}
	all, err := forecast.File(file).Read()
	require.NoError(s.t, err)
	for _, one := range all {
		f.of[one.Name] = one
	}
	s.wroteNothing()
	return f
}

// wroteNothing leaves out the questions about rights, which are sent as writes and store nothing.
func (s *stage) wroteNothing() {
	s.t.Helper()
	assert.Empty(s.t, s.vendorWrites())
	for _, r := range s.clusterRequests().Writes() {
		assert.Contains(s.t, r.Path, "selfsubjectaccessreviews")
	}
}

func kindsOf(findings []forecast.Finding) (kinds []string) {
	for _, f := range findings {
		kinds = append(kinds, string(f.Kind))
	}
	return kinds
}

// numbers reads like "roll 2 2 1 4": the Nodes, batches, extra Nodes and pods.
func numbers(f forecast.Forecast) string {
	text := string(f.Operation)
	for _, n := range []*int{f.Nodes, f.Batches, f.ExtraNodes, f.Pods} {
		if n == nil {
			text += " ?"
		} else {
			text += fmt.Sprint(" ", *n)
		}
	}
	return text
}

func (s *stage) wasNeverDisturbed(apps ...string) {
	s.t.Helper()
	for _, app := range apps {
		report := s.Workload.Reports()[app]
		assert.Zero(s.t, report.Evicted+report.Lost, app)
	}
}

func (s *stage) podLists() int {
	return len(s.clusterRequests().Where(func(r sim.Request) bool {
		return r.Path == "/api/v1/pods" && r.Query["watch"] == "" && r.Query["continue"] == ""
	}))
}

func TestThePlanNamesAllThatWouldStopARollAndTheApplyWritesNothing(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		s := newStage(t, cli)
		web := s.add(fleetIn(inZone("c")), "web", inProd)
		s.apply()
		on := []string{web.name}
		s.run(
			workload.App{Name: "cart", Replicas: 2, MinAvailable: 2, On: on}, workload.App{Name: "debug", Kind: workload.Unmanaged, On: on},
			workload.App{Name: "db", Kind: workload.StatefulSet, VolumeZone: "us-east-1c", On: on},
			workload.App{Name: "admin", EmptyDir: true, On: on}, workload.App{Name: "report", Kind: workload.Job, On: on},
		)
		assert.Empty(t, s.foresee().of)
		assert.Zero(t, s.podLists(), "a plan with no rollout")

		web.kind = fleetIn(inZone("a"))
		plan := s.foresee()
		told := plan.of[web.name]
		assert.Equal(t, "roll 2 2 1 6", numbers(told))
		assert.Equal(t, []string{"no_room", "budget", "unmanaged"}, kindsOf(told.Blockers))
		assert.Equal(t, []string{"restart", "restart", "local_data", "job"}, kindsOf(told.Notes))
		blockers := []string{"default/db-0 fits no Node: its volume is in us-east-1c", "budget default/cart allows no eviction: it needs 2 of 2 pods", "has no controller"}
		if cli == acctest.Latest { // Terraform 0.12 drops a plan's warnings.
			assert.Equal(t, 1, strings.Count(plan.Text, "Warning: fleet"), plan.Stdout)
			for _, text := range append(blockers, "fleet ec2-web ("+told.ID+") will replace 2 Nodes in 2 batches, with 1 extra", "It moves 6 pods of 4 workloads.",
				"Deployment default/admin has one replica, and is down while it restarts", "Cause: changing launch_template_config") {
				assert.Contains(t, plan.Text, text)
			}
		}

		refused := s.start().Fails("it cannot start:")
		for _, text := range blockers {
			assert.Contains(t, refused.Text[strings.Index(refused.Text, "it cannot start:"):], text)
		}
		s.wroteNothing()
	})
}

func TestAPodThatTheNewMachinesCannotTakeIsNeverEvicted(t *testing.T) {
	s := once(t)
	named, small, arm := s.add(hostedPool, "named", withDrain()), s.add(classicPool, "small", withDrain()), s.add(fleetIn(`instance_type = "m6i.xlarge"`), "arm", inProd)
	tainted, gpu, labelled := s.add(hostedPool, "taint", withDrain()), s.add(fleetIn(`instance_type = "g5.xlarge"`), "gpu", inProd), s.add(tmcPool, "label", withDrain())
	small.kind, labelled.kind = small.with("$shape", `"m5.2xlarge"`), labelled.with("$labels", `{ tier = "gold" }`)
	named.rotates, small.rotates, tainted.rotates, labelled.rotates = true, true, true, true
	s.apply()
	const poolLabel = "hypershift.openshift.io/nodePool"
	apps := []workload.App{
		{Name: "named", Selector: map[string]string{poolLabel: s.Workload.Nodes(named.name)[0].Metadata.Labels[poolLabel]}},
		{Name: "small", On: []string{small.name, small.standIn()}, Requests: map[string]string{"cpu": "6"}},
		{Name: "arm", On: []string{arm.name}, Selector: map[string]string{"kubernetes.io/arch": "amd64"}},
		{Name: "taint", On: []string{tainted.name, tainted.standIn()}},
		{Name: "gpu", Requests: map[string]string{"nvidia.com/gpu": "1"}},
		{Name: "label", Selector: map[string]string{"tier": "gold"}},
	}
	s.run(apps...)

	named.shape, tainted.shape, labelled.shape, small.kind, labelled.kind = 1, 1, 1, classicPool, tmcPool
	tainted.extra = `taints = [{ key = "dedicated", value = "db", schedule_type = "NoSchedule" }]`
	arm.kind, gpu.kind = fleetIn(`instance_type = "m7g.xlarge"`), fleetIn(`instance_type = "m6a.xlarge"`)
	plan := s.foresee()
	assert.Equal(t, 1, s.podLists(), "six rollouts share one list")
	refused := s.start().Fails()
	s.wroteNothing()
	for r, reason := range map[*resource]string{
		named: "it selects " + poolLabel, small: "it needs 6 cpu, and at best a new Node has", arm: "it selects kubernetes.io/arch=amd64",
		tainted: "it does not tolerate the taint dedicated=db:NoSchedule of a new Node", gpu: "it needs 1 nvidia.com/gpu", labelled: "it selects tier=gold",
	} {
		if blockers := plan.of[r.name].Blockers; assert.Len(t, blockers, 1, r.name) {
			assert.Contains(t, blockers[0].Reason, reason)
			assert.Contains(t, refused.Text, "- "+blockers[0].Object+" fits no Node", r.name)
		}
	}
	s.wasNeverDisturbed("named", "small", "arm", "taint", "gpu", "label")
}

func TestARollFollowsItsSuccessorsFromZoneToZone(t *testing.T) {
	s := once(t)
	even := s.add(fleetIn(inZone("a"), inZone("b"), inZone("c")), "even", inProd)
	even.size = 3
	s.apply()
	for _, zone := range []string{"a", "b", "c"} {
		s.run(workload.App{Name: "db-" + zone, Kind: workload.StatefulSet, VolumeZone: "us-east-1" + zone})
	}
	even.shape = 1
	told := s.foresee().of[even.name]
	assert.Empty(t, told.Blockers)
	assert.Contains(t, fmt.Sprint(told.Notes), "may fit no Node: it fits only some of the machines that may be launched (and so for 2 more pods)")
	s.apply()
	for _, zone := range []string{"a", "b", "c"} {
		report := s.Workload.Reports()["db-"+zone]
		assert.Equal(t, [3]int{1, 1, 0}, [3]int{report.Ready, report.Evicted, report.Lost}, zone)
	}

	// The simulator launches in a, b and a, and never in c.
	even.kind, even.shape = fleetIn(inZone("a"), inZone("b"), `subnet_id = "subnet-0a2,subnet-0c1"`), 0
	for range 2 {
		s.start().Fails("default/db-c-0 fits no Node: its volume is in us-east-1c")
		assert.Equal(t, 1, s.Workload.Reports()["db-c"].Evicted, "only by the first roll")
		assert.Equal(t, 1, s.Workload.Reports()["db-c"].Ready)
	}
}

func TestAShrinkKeepsZonesEvenAndSparesANodeThatAPodCannotLeave(t *testing.T) {
	s := once(t)
	web := s.add(fleetIn(inZone("a"), inZone("b"), inZone("c")), "web", inProd)
	web.size = 6
	s.apply()
	youngest := s.machines(web.name)[5]
	s.run(workload.App{Name: "debug", Kind: workload.Unmanaged, On: []string{youngest.NodeName}})
	zones := func() (all []string) {
		for _, m := range s.machines(web.name) {
			all = append(all, m.Zone)
		}
		slices.Sort(all)
		return all
	}

	web.size = 3
	told := s.foresee().of[web.name]
	assert.Equal(t, "shrink 3 1 0 0", numbers(told))
	assert.Empty(t, told.Blockers)
	s.apply()
	assert.Equal(t, []string{"us-east-1a", "us-east-1b", "us-east-1c"}, zones())
	s.wasNeverDisturbed("debug")
}

func TestAReplacementWithNoRoomIsNotedAndItsDeleteRefused(t *testing.T) {
	s := once(t)
	web := s.add(fleet, "web", inProd)
	s.apply()
	s.run(workload.App{Name: "shop", Replicas: 2, On: []string{web.name}})

	web.shape = 1
	plan := s.foresee()
	assert.Equal(t, "replace 2 1 0 2", numbers(plan.of[web.name]))
	assert.Empty(t, plan.of[web.name].Blockers)
	assert.Contains(t, plan.Text, "unless the successor is created first")
	s.start().Fails("was not deleted", "fits no Node")
	s.wroteNothing()

	plan = s.foresee("-destroy")
	assert.Equal(t, []string{"no_room", "no_room"}, kindsOf(plan.of[web.name].Blockers))
	assert.Contains(t, plan.Text, "will remove 2 Nodes")
	s.workspace.Env[skipVariable] = "true"
	assert.Empty(t, s.foresee("-destroy").of[web.name].Blockers)
	s.wasNeverDisturbed("shop")
}

func TestAMissingIAMActionIsFoundBeforeTheFirstWrite(t *testing.T) {
	s := once(t)
	web := s.add(rollingFleet, "web", inProd)
	s.addPool(spare)
	s.apply()
	s.runAppsOn(web)
	s.EC2.Switch(func(switches *simec2.Switches) {
		switches.DeniedActions = []string{"TerminateInstances", "DeleteTags", "DeleteFleets"}
	})

	web.shape = 1
	assert.Empty(t, s.foresee().of[web.name].Blockers, "a plan's login may be read-only")
	s.start().Fails("a dry run shows that the login lacks ec2:DeleteTags, ec2:TerminateInstances")
	s.wroteNothing()
	s.destroy().Fails("a dry run shows that the login lacks ec2:DeleteFleets")
	s.wroteNothing()
}

func TestThePlanGoesOnWithoutTheClusterAndTellsOfATokenThatWillRunOut(t *testing.T) {
	s := once(t)
	web, pool := s.add(rollingFleet, "web", inProd), s.add(hostedPool, "pool", withDrain())
	pool.rotates = true
	s.apply()
	web.shape, pool.shape = 1, 1

	s.forbid("pods")
	plan := s.foresee()
	assert.Equal(t, "roll 2 2 1 ?", numbers(plan.of[web.name]))
	assert.Contains(t, plan.Text, "ec2-web was not checked against its cluster: listing the pods")
	assert.NotContains(t, plan.Text, "exec block")

	s.clusters = clusterBlock("prod", s.host(), `token = "k8s-aws-v1.aHR0cHM"`)
	plan = s.foresee()
	assert.Equal(t, "roll 2 2 1 ?", numbers(plan.of[web.name]))
	assert.Equal(t, "rotate 2 1 2 ?", numbers(plan.of[pool.name]))
	assert.Contains(t, fmt.Sprint(plan.of[web.name].Notes), "workload_cluster prod has a fixed EKS token, which lasts 15 minutes and may run out in mid-rollout; use an exec block")
	assert.NotContains(t, plan.Text, "aHR0cHM")

	s.workspace.Env[forecast.FileVariable] = filepath.Join(t.TempDir(), "no", "folder")
	s.tf().PlanFails(forecast.FileVariable + " cannot be written")
}

func TestThePlanOfARevertedRotationSaysThatOnlyTheStandInGoes(t *testing.T) {
	s := once(t)
	drained, plain := s.add(hostedPool, "drained", withDrain()), s.add(hostedPool, "plain", "")
	drained.rotates, plain.rotates, plain.extra = true, true, `rotation_soak = "1h"`
	s.apply()
	s.run(workload.App{Name: "report", Kind: workload.Job, On: []string{drained.name, drained.standIn()}})

	drained.shape, plain.shape = 1, 1
	running := s.start()
	acctest.Await(t, "the drain and the soak", func() bool { return len(s.cordoned(drained.name)) > 0 && len(s.machines(plain.standIn())) == 2 })
	s.Kill(running)
	assert.Equal(t, "rotate 4 1 0 1", numbers(s.foresee().of[drained.name]), "to go on")

	drained.shape, plain.shape = 0, 0
	plan := s.foresee()
	assert.Equal(t, "rotate 2 1 0 0", numbers(plan.of[drained.name]))
	assert.Contains(t, plan.Text, "machine pool hcp,hp-drained will remove 2 Nodes")
	for _, r := range s.resources {
		assert.Contains(t, plan.Text, fmt.Sprintf("The apply only deletes its stand-in %q", r.standIn()))
	}
	assert.NotContains(t, plan.Text, "replaces every node")
}

func TestEachChangeThatTakesMachinesAwayHasAForecast(t *testing.T) {
	s := once(t)
	emptied, bare := s.add(rollingFleet, "emptied", inProd), s.add(fleet, "bare", "")
	shrunk, resized, grown := s.add(hostedPool, "shrunk", inProd), s.add(classPool, "resized", inProd), s.add(classicPool, "grown", inProd)
	detached, lessened := s.add(pf9Cluster, "detached", ownKubeconfig), s.add(manifest, "lessened", ownKubeconfig)
	emptied.size, bare.size, shrunk.size = 4, 4, 3
	s.apply()
	for _, r := range []*resource{shrunk, resized, lessened} {
		s.run(workload.App{Name: r.name, Replicas: 2, MinAvailable: 2, On: []string{r.name}})
	}

	emptied.size, bare.size, shrunk.size, grown.size, detached.size, lessened.size = 0, 0, 2, 3, 1, 1
	resized.kind = classPool.with("replicas ", `overrides = jsonencode({ vmClass = "best-effort-large" })`+"\nreplicas ")
	plan := s.foresee()
	got := map[string]string{}
	for name, told := range plan.of {
		got[name] = fmt.Sprint(numbers(told), " ", kindsOf(told.Blockers), " ", kindsOf(told.Notes))
	}
	assert.Equal(t, map[string]string{
		emptied.name: "shrink 4 1 0 0 [] []", bare.name: "shrink 4 1 0 ? [] []", detached.name: "shrink 1 1 0 0 [] []",
		shrunk.name: "shrink 1 ? 0 ? [] [budget]", lessened.name: "shrink 1 ? ? ? [] [budget]", resized.name: "roll 2 ? ? 2 [budget] []",
	}, got)

	assert.Len(t, s.foresee("-destroy").of, len(s.resources))
}

func TestAnUpgradeThatTheVendorDrainsForRaisesRolloutsAndNamesItsBudgets(t *testing.T) {
	s := once(t)
	versions := simpf9.Versions[2:]
	edge, claudie := s.add(pf9Cluster, "edge", ownKubeconfig), s.add(manifest, "old", ownKubeconfig)
	edge.extra, claudie.kind = fmt.Sprintf("kube_role_version = %q", versions[0]), manifest.with("1.34.1", "1.33.1")
	s.apply()
	for _, r := range s.resources {
		s.run(workload.App{Name: r.name, Replicas: 2, MinAvailable: 2, On: []string{r.name}})
	}

	edge.extra, claudie.kind = fmt.Sprintf("kube_role_version = %q", versions[2]), manifest
	plan := s.foresee()
	assert.Equal(t, 2, strings.Count(plan.Text, "rollouts = 0 -> 1"))
	for _, r := range s.resources {
		told := plan.of[r.name]
		assert.Equal(t, forecast.Upgrade, told.Operation)
		assert.Equal(t, [2]*int{new(3), new(2)}, [2]*int{told.Nodes, told.Pods})
		assert.Equal(t, []string{"budget"}, kindsOf(told.Blockers))
	}
}

func TestARollOntoAVersionThatIsNotKnownYetIsForeseen(t *testing.T) {
	s := once(t)
	web := s.add(fleetIn(`instance_type = "m6i.xlarge"`).with("$shape", "terraform_data.version.output"), "web", inProd)
	s.other = `resource "terraform_data" "version" { input = "1" }` + "\n"
	s.apply()
	s.run(workload.App{Name: "cart", Replicas: 2, MinAvailable: 2, Requests: map[string]string{"cpu": "1"}, On: []string{web.name}})

	s.other = strings.Replace(s.other, "1", "2", 1)
	plan := s.foresee()
	assert.Contains(t, plan.Text, "may replace 2 Nodes in 2 batches, with 1 extra")
	assert.Equal(t, []string{"budget"}, kindsOf(plan.of[web.name].Blockers))
	assert.Empty(t, plan.of[web.name].Notes)
}

func TestScalingToZeroIsRedAtOnceUnlessOnNoRoomAllowsIt(t *testing.T) {
	s := once(t)
	night := s.add(rollingFleet, "night", inProd)
	s.apply()
	s.run(workload.App{Name: "shop", Replicas: 2, On: []string{night.name}})

	night.size = 0
	assert.Equal(t, []string{"no_room", "no_room"}, kindsOf(s.foresee().of[night.name].Blockers))
	s.start().Fails("it cannot start:", "fits no Node")
	s.wroteNothing()

	night.nodes = withDrain(`on_no_room = "continue"`)
	told := s.foresee().of[night.name]
	assert.Empty(t, told.Blockers)
	assert.Equal(t, []string{"no_room", "no_room"}, kindsOf(told.Notes))
	s.apply()
	assert.Empty(t, s.machines(night.name))
	assert.Equal(t, 2, s.Workload.Reports()["shop"].Evicted)
}

func TestForecastSaysWhichSingleReplicasStartFirst(t *testing.T) {
	s := once(t)
	r := s.add(hostedPool, "web", withDrain("start_first = true"))
	r.rotates = true
	s.apply()
	on := []string{r.name, r.standIn()}
	s.run(workload.App{Name: "admin", On: on}, workload.App{Name: "db", Kind: workload.StatefulSet, On: on}, workload.App{Name: "queue", Recreate: true, On: on},
		workload.App{Name: "files", VolumeZone: s.machines(r.name)[0].Zone, On: on}, workload.App{Name: "vault", MaxUnavailable: "0", On: on})

	r.swap()
	plan := s.foresee()
	assert.Contains(t, plan.Text, "Covered by start_first: Deployment default/admin gets its new pod before the old one goes")
	told, why := plan.of[r.name], map[string]string{}
	assert.Len(t, told.Covered, 1)
	for _, note := range told.Notes {
		if note.Kind == forecast.Restart {
			_, why[note.Object], _ = strings.Cut(note.Reason, "start_first cannot cover, because ")
		}
	}
	assert.Equal(t, map[string]string{
		"default/db": "it is not a Deployment's", "default/queue": "its strategy allows no surge",
		"default/files": "it has a persistent volume claim", "default/vault": "its budget has maxUnavailable: 0",
	}, why)
}

func TestEveryCLIWritesTheForecastFile(t *testing.T) {
	acctest.Each(t, acctest.All, func(t *testing.T, cli acctest.CLI) {
		s := newStage(t, cli)
		r := s.add(hostedPool, "web", inProd)
		r.rotates = true
		s.apply()
		s.runAppsOn(r)
		r.swap()
		assert.Equal(t, "rotate 2 1 2 4", numbers(s.foresee().of[r.name]))
	})
}
