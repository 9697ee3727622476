package nodepools_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// kind is a type of pool, and the name of the cluster that its pools go in.
type kind string

const (
	class   kind = "classy"
	classic kind = "classic"
	hosted  kind = "hcp"

	small, large = "m6i.xlarge", "m6i.2xlarge"
	rotates      = "temporary_name_for_rotation = \"spare\"\nrotation_soak = \"10ms\"\n"
)

var (
	kinds = []kind{class, classic, hosted}
	// rosa are the kinds that have a fixed attribute, and so can rotate.
	rosa   = []kind{classic, hosted}
	classy = simtmc.ClusterName{ManagementCluster: simtmc.Demo.ManagementCluster, Provisioner: simtmc.Demo.Provisioner, Name: string(class)}
)

func (k kind) resource() string {
	return map[kind]string{class: "fleetpool_tmc_tanzu_kubernetes_node_pool", classic: "fleetpool_rosa_machine_pool", hosted: "fleetpool_rosa_hcp_machine_pool"}[k]
}

func (k kind) address() string { return k.resource() + ".this" }

func (k kind) system() string {
	if k == class {
		return simtmc.System
	}
	return simocm.System
}

// pool is a configuration that every kind can take.
type pool struct {
	// top is HCL, with the name in it. machine is fixed on ROSA, and a ClusterClass pool's zone.
	top, machine, team string
	// count is the size, or the minimum if there is a maximum.
	count, most int
}

func (p pool) as(k kind, label string) string {
	labels, size := fmt.Sprintf("labels = { team = %q }", "team"+p.team), fmt.Sprintf("replicas = %d", p.count)
	bounds := fmt.Sprintf("min_replicas = %d\nmax_replicas = %d", p.count, p.most)
	var body string
	switch k {
	case class:
		body = fmt.Sprintf("management_cluster_name = %q\nprovisioner_name = %q\ncluster_name = %q\nspec {\nworker_class = \"node-pool\"\nfailure_domain = %q\n%s\nmeta {\n%s\n}\n}",
			classy.ManagementCluster, classy.Provisioner, k, p.machine, size, labels)
	case classic:
		if p.most > 0 {
			size = "autoscaling_enabled = true\n" + bounds
		}
		body = fmt.Sprintf("cluster = %q\nmachine_type = %q\n%s\n%s", k, p.machine, size, labels)
	case hosted:
		if size += "\nautoscaling {\nenabled = false\n}"; p.most > 0 {
			size = "autoscaling {\nenabled = true\n" + bounds + "\n}"
		}
		body = fmt.Sprintf("cluster = %q\nsubnet_id = \"subnet-0a1\"\nauto_repair = true\naws_node_pool {\ninstance_type = %q\n}\n%s\n%s", k, p.machine, size, labels)
	}
	return fmt.Sprintf("resource %q %q {\n%s\n%s\n}\n", k.resource(), label, p.top, body)
}

type fixture struct {
	*acctest.Workspace
	acctest.Sim
	world.World
}

func onEach(t *testing.T, clis []acctest.CLI, test func(t *testing.T, f *fixture)) {
	acctest.Each(t, clis, func(t *testing.T, cli acctest.CLI) {
		server, w := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
		w.TMC.AddCluster(classy, simtmc.KindClass)
		test(t, &fixture{Workspace: acctest.NewWorkspace(t, cli, server.Env()), Sim: server, World: w})
	})
}

// use configures the pool once for each of the kinds, and starts the request log afresh.
func (f *fixture) use(p pool, kinds ...kind) *fixture {
	var config strings.Builder
	for _, k := range kinds {
		config.WriteString(p.as(k, "this"))
	}
	f.Config(config.String())
	f.ForgetRequests()
	return f
}

// served is the server's copy of a pool.
type served struct {
	machine, team string
	count, most   int
	// ready is always true of a classic pool, which shows nothing of its nodes.
	ready bool
}

// pools returns a cluster's pools by name, but for the one that it came with.
func (f *fixture) pools(k kind) map[string]served {
	all := map[string]served{}
	names := f.ROSA.Pools(string(k))
	if k == class {
		names = f.TMC.Pools(classy)
	}
	for _, name := range names {
		var s served
		switch k {
		case class:
			if p := f.TMC.ClassPool(classy.ClassPool(name)); p != nil {
				s = served{p.Spec.FailureDomain, p.Spec.Metadata.Labels["team"], p.Spec.Replicas, 0, p.Status.Phase == "READY"}
			}
		case classic:
			if p := f.ROSA.MachinePool(string(k), name); p != nil && p.Autoscaling != nil {
				s = served{p.InstanceType, p.Labels["team"], p.Autoscaling.Min, p.Autoscaling.Max, true}
			} else if p != nil {
				s = served{p.InstanceType, p.Labels["team"], *p.Replicas, 0, true}
			}
		case hosted:
			if p := f.ROSA.NodePool(string(k), name); p != nil && p.Autoscaling != nil {
				s = served{p.AWS.InstanceType, p.Labels["team"], p.Autoscaling.Min, p.Autoscaling.Max, p.Status.Message == ""}
			} else if p != nil {
				s = served{p.AWS.InstanceType, p.Labels["team"], *p.Replicas, 0, p.Status.Nodes == *p.Replicas}
			}
		}
		if team, ours := strings.CutPrefix(s.team, "team"); ours {
			s.team = team
			all[name] = s
		}
	}
	return all
}

// scale resizes a pool as an outside scaler would.
func (f *fixture) scale(k kind, name string, count int) {
	switch k {
	case class:
		f.TMC.EditClassPool(classy.ClassPool(name), func(p *simtmc.ClassPool) { p.Spec.Replicas = count })
	case classic:
		p := f.ROSA.MachinePool(string(k), name)
		p.Replicas = &count
		f.ROSA.AddMachinePool(string(k), *p)
	case hosted:
		p := f.ROSA.NodePool(string(k), name)
		p.Replicas = &count
		f.ROSA.AddNodePool(string(k), *p)
	}
}

// writes spells the accepted writes to a cluster's pools, such as "POST spare 3" or "PATCH etl 2..40".
func (f *fixture) writes(k kind) (lines []string) {
	for _, r := range f.Requests().Writes() {
		if !slices.Contains(strings.Split(r.Path, "/"), string(k)) || r.Status >= http.StatusMultipleChoices {
			continue
		}
		if r.Method == http.MethodPatch && strings.Contains(string(r.Body), "fleetpool-deleting") {
			continue // It only announces a hosted pool's delete.
		}
		var body struct {
			ID          string
			Replicas    int
			Autoscaling struct {
				Min        int `json:"min_replica"`
				Max        int `json:"max_replica"`
				ClassicMin int `json:"min_replicas"`
				ClassicMax int `json:"max_replicas"`
			}
			Nodepool simtmc.ClassPool
		}
		_ = json.Unmarshal(r.Body, &body) // A delete has none.
		line := r.Method + " " + body.ID + body.Nodepool.FullName.Name
		switch a, count := body.Autoscaling, body.Replicas+body.Nodepool.Spec.Replicas; {
		case r.Method == http.MethodDelete:
			line += path.Base(r.Path)
		case a.Max+a.ClassicMax > 0:
			line += fmt.Sprintf(" %d..%d", a.Min+a.ClassicMin, a.Max+a.ClassicMax)
		case count > 0:
			line += fmt.Sprintf(" %d", count)
		}
		lines = append(lines, line)
	}
	return lines
}

func each(action acctest.Action, kinds ...kind) acctest.Actions {
	actions := acctest.Actions{}
	for _, k := range kinds {
		actions[k.address()] = action
	}
	return actions
}
