package rosa_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/rosa"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

var (
	latest = []acctest.CLI{acctest.Latest}
	zones  = []string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}
)

// fixture is a simulated OCM and a workspace that points at it. Clusters multi,
// single and byo are classic. Each cluster has a pool called base.
type fixture struct {
	*acctest.Workspace
	acctest.Sim
	t   *testing.T
	ocm *simocm.API
	// earlier holds the requests from before the last call of forget.
	earlier sim.Requests
}

func newFixture(t *testing.T, cli acctest.CLI) *fixture {
	t.Helper()
	server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
	f := &fixture{Sim: server, t: t, ocm: simocm.New(server.Server)}
	f.Workspace = acctest.NewWorkspace(t, cli, server.Env())
	tags, groups := map[string]string{"org": "acme"}, []string{"sg-07", "sg-08"}
	subnets := map[string]string{"subnet-0a1": zones[0], "subnet-0b1": zones[1], "subnet-0c1": zones[2]}
	f.addCluster(simocm.Cluster{ID: "multi", Zones: zones, Version: "4.17.3", Tags: tags})
	f.addCluster(simocm.Cluster{ID: "single", Zones: zones[:1], Version: "4.17.3", Subnets: map[string]string{"subnet-0a1": zones[0]}, SecurityGroups: groups})
	f.addCluster(simocm.Cluster{ID: "byo", Zones: zones, Subnets: subnets, SecurityGroups: groups, Tags: tags})
	f.addCluster(simocm.Cluster{
		ID: "hosted", Hosted: true, Subnets: subnets, Tags: tags, SecurityGroups: groups,
		TuningConfigs: []string{"hugepages", "sysctl"}, KubeletConfigs: []string{"high-pids"},
	})
	return f
}

func (f *fixture) addCluster(c simocm.Cluster) {
	if !c.Hosted {
		f.ocm.AddCluster(c)
		f.ocm.AddMachinePool(c.ID, machinePool("base", 3))
		return
	}
	if c.Subnets == nil {
		c.Subnets = map[string]string{"subnet-0a1": zones[0]}
	}
	f.ocm.AddCluster(c)
	f.ocm.AddNodePool(c.ID, nodePool("base", 2))
}

func machinePool(name string, replicas int) simocm.MachinePool {
	return simocm.MachinePool{Common: simocm.Common{Link: simocm.Link{ID: name}, Replicas: &replicas}, InstanceType: "m6i.xlarge"}
}

func nodePool(name string, replicas int) simocm.NodePool {
	return simocm.NodePool{Common: machinePool(name, replicas).Common, Subnet: "subnet-0a1", AWS: simocm.NodeAWS{InstanceType: "m6i.xlarge"}}
}

// onEach runs a test on each CLI, then checks all its traffic against Red Hat's OpenAPI file.
func onEach(t *testing.T, clis []acctest.CLI, test func(t *testing.T, f *fixture)) {
	acctest.Each(t, clis, func(t *testing.T, cli acctest.CLI) {
		f := newFixture(t, cli)
		test(t, f)
		if calls := slices.Concat(f.earlier, f.Requests()).Calls(); len(calls) > 0 {
			t.Run("traffic fits the OpenAPI file", func(t *testing.T) {
				spec := loadSpec(t)
				for _, r := range calls {
					assert.NoError(t, spec.check(r), "%s %s\n%s\n%s", r.Method, r.Path, r.Body, r.Reply)
				}
			})
		}
	})
}

func (f *fixture) forget() {
	f.earlier = append(f.earlier, f.Requests()...)
	f.ForgetRequests()
}

func (f *fixture) inject(fault sim.Fault) {
	f.t.Helper()
	fault.System = simocm.System
	f.Fault(fault)
}

// use replaces the configuration and starts the request log afresh.
func (f *fixture) use(parts ...any) *fixture {
	f.forget()
	f.Config(fmt.Sprintln(parts...))
	return f
}

// writesTo returns the writes that name a pool, in order.
func (f *fixture) writesTo(p pool) sim.Requests {
	return f.Requests().Writes().Where(func(r sim.Request) bool {
		var body struct{ ID string }
		_ = json.Unmarshal(r.Body, &body)
		return strings.Contains(r.Path, "/clusters/"+p.cluster+"/") && (body.ID == p.name || strings.Contains(r.Path+"/", "_pools/"+p.name+"/"))
	})
}

// wrote requires that a pool got this one write. The body leaves out the pool's id and every kind.
func (f *fixture) wrote(p pool, method, body string) {
	f.t.Helper()
	writes := f.writesTo(p)
	require.Len(f.t, writes, 1, p.name)
	assert.Equal(f.t, method, writes[0].Method, p.name)
	var sent map[string]any
	require.NoError(f.t, json.Unmarshal(writes[0].Body, &sent))
	assert.Equal(f.t, p.name, sent["id"])
	delete(sent, "id")
	dropKinds(sent)
	text, err := json.Marshal(sent)
	require.NoError(f.t, err)
	assert.JSONEq(f.t, body, string(text), p.name)
}

func dropKinds(object map[string]any) {
	delete(object, "kind")
	for _, value := range object {
		if child, ok := value.(map[string]any); ok {
			dropKinds(child)
		}
	}
}

// holds requires values at dotted paths of a resource's state.
func (f *fixture) holds(address string, values map[string]any) {
	f.t.Helper()
	instance, ok := f.State()[address]
	require.True(f.t, ok, "%s is not in state", address)
	for path, value := range values {
		assert.EqualValues(f.t, value, instance.Get(path), "%s: %s", address, path)
	}
}

// refusal is a pool and part of the error that it gets.
type refusal struct {
	pool  pool
	error string
}

// refused runs a command over several pools, each of which must get its own error and no write.
func (f *fixture) refused(start func() *acctest.Running, refusals ...refusal) {
	f.t.Helper()
	var pools []any
	for _, r := range refusals {
		pools = append(pools, r.pool)
	}
	f.use(pools...)
	errors := strings.Split(start().Fails().Text, "Error: ")[1:]
	for _, r := range refusals {
		own := slices.DeleteFunc(slices.Clone(errors), func(text string) bool { return !strings.Contains(text, "with "+r.pool.address()+",") })
		assert.Contains(f.t, strings.Join(own, "\n"), r.error, r.pool.address())
	}
	assert.Empty(f.t, f.Requests().Writes().Where(func(r sim.Request) bool { return r.Query["dryRun"] == "" }))
}

func (f *fixture) validating() *acctest.Running { return f.Start("validate") }
func (f *fixture) planning() *acctest.Running   { return f.Start("plan") }
func (f *fixture) applying() *acctest.Running   { return f.StartApply() }

func (f *fixture) awaitCalls(method string, n int) {
	f.t.Helper()
	acctest.Await(f.t, method, func() bool { return len(f.Requests().Calls(method)) >= n })
}

func accepted(requests sim.Requests) sim.Requests {
	return requests.Where(func(r sim.Request) bool { return r.Status >= http.StatusOK && r.Status < http.StatusMultipleChoices })
}

// pool is one resource block. Its arguments are HCL by name; a dot puts one in a block.
type pool struct {
	resource, cluster, name string
	arguments               map[string]string
}

// classic is nine nodes in cluster multi.
func classic(name string, lines ...string) pool {
	return pool{resource: rosa.ClassicName, cluster: "multi", name: name}.with(`machine_type = "m6i.xlarge"`, "replicas = 9").with(lines...)
}

// hosted is four nodes in cluster hosted.
func hosted(name string, lines ...string) pool {
	return pool{resource: rosa.HostedName, cluster: "hosted", name: name}.with(
		`subnet_id = "subnet-0a1"`, "replicas = 4", "auto_repair = true", "autoscaling.enabled = false", `aws_node_pool.instance_type = "m6i.xlarge"`,
	).with(lines...)
}

// with sets arguments from lines such as "replicas = 3". A name alone removes one.
func (p pool) with(lines ...string) pool {
	arguments := map[string]string{}
	maps.Copy(arguments, p.arguments)
	for _, line := range lines {
		key, value, set := strings.Cut(line, " = ")
		if arguments[key] = value; !set {
			delete(arguments, key)
		}
	}
	p.arguments = arguments
	return p
}

func (p pool) in(cluster string) pool {
	p.cluster = cluster
	return p
}

func (p pool) scaling(low, high int) pool {
	enabled, prefix := "autoscaling_enabled", ""
	if p.resource == rosa.HostedName {
		enabled, prefix = "autoscaling.enabled", "autoscaling."
	}
	return p.with("replicas", enabled+" = true", fmt.Sprintf("%smin_replicas = %d", prefix, low), fmt.Sprintf("%smax_replicas = %d", prefix, high))
}

func (p pool) label() string    { return p.cluster + "_" + p.name }
func (p pool) address() string  { return p.resource + "." + p.label() }
func (p pool) importID() string { return p.cluster + "," + p.name }

func (p pool) String() string {
	arguments := map[string]string{"cluster": fmt.Sprintf("%q", p.cluster), "name": fmt.Sprintf("%q", p.name)}
	maps.Copy(arguments, p.arguments)
	top, blocks := "", map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		if block, inner, nested := strings.Cut(key, "."); nested {
			blocks[block] += inner + " = " + arguments[key] + "\n"
		} else {
			top += key + " = " + arguments[key] + "\n"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(blocks)) {
		top += name + " {\n" + blocks[name] + "}\n"
	}
	return fmt.Sprintf("resource %q %q {\n%s}\n", p.resource, p.label(), top)
}

// later makes a value that is unknown until apply, as terraform_data.NAME.output.
func later(name, value string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q { input = %s }\n", name, value)
}

const gpuTaint = `taints = [{ key = "gpu", value = "yes", schedule_type = "NoSchedule" }]`
