package pf9_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const address = "fleetpool_pf9_cluster.this"

var latest = []acctest.CLI{acctest.Latest}

// fixture is a simulated account with six free nodes, and a workspace that points at it.
type fixture struct {
	*acctest.Workspace
	acctest.Sim
	t   *testing.T
	pf9 *simpf9.API
}

func onEach(t *testing.T, clis []acctest.CLI, test func(t *testing.T, f *fixture)) {
	acctest.Each(t, clis, func(t *testing.T, cli acctest.CLI) {
		server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
		api := simpf9.New(server.Server)
		api.Seed()
		test(t, &fixture{Workspace: acctest.NewWorkspace(t, cli, server.Env()), Sim: server, t: t, pf9: api})
	})
}

func (f *fixture) inject(fault sim.Fault) {
	f.t.Helper()
	fault.System = simpf9.System
	f.Fault(fault)
}

func (f *fixture) use(c cluster) *fixture {
	f.Config(c.String())
	return f
}

// served is the server's copy of cluster edge, of which there must be one.
func (f *fixture) served() simpf9.Cluster {
	f.t.Helper()
	all := f.pf9.Clusters("edge")
	require.Len(f.t, all, 1)
	return all[0]
}

// adopt puts cluster edge on the server and imports it, which is quicker than a create.
func (f *fixture) adopt() string {
	f.t.Helper()
	id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: nodes(1), Workers: nodes(2)})
	f.use(cluster{}).Must("import", address, id)
	f.ForgetRequests()
	return id
}

func (f *fixture) awaitWrite(suffix string) {
	f.t.Helper()
	acctest.Await(f.t, "a write to "+suffix, func() bool {
		return len(f.Requests().Writes().Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, suffix) })) > 0
	})
}

// writes describes the accepted writes since the last call, such as "attach master 3" or "PUT".
func (f *fixture) writes() (all []string) {
	f.t.Helper()
	defer f.ForgetRequests()
	for _, r := range f.Requests().Writes().Where(func(r sim.Request) bool { return r.Status/100 == 2 }) {
		text := path.Base(r.Path)
		switch {
		case text == "attach" || text == "detach":
			var entries []struct {
				UUID     string
				IsMaster bool
			}
			require.NoError(f.t, json.Unmarshal(r.Body, &entries))
			for _, e := range entries {
				if e.IsMaster {
					text += " master"
				}
				text += " " + strings.TrimLeft(e.UUID[24:], "0")
			}
		case text == "upgrade":
			text += fmt.Sprintf(" %s %s", r.Query["type"], r.Body)
		case strings.Contains(r.Path, "/clusteraddons"):
			text = r.Method + " add-on"
		case r.Method == http.MethodPost:
			text = "create"
		default:
			text = r.Method
		}
		all = append(all, text)
	}
	return all
}

// nodes returns the UUIDs of the simulator's nodes by number.
func nodes(numbers ...int) (ids []string) {
	for _, n := range numbers {
		ids = append(ids, fmt.Sprintf("a0de0000-0000-4000-8000-%012d", n))
	}
	return ids
}

// set is the same as HCL.
func set(numbers ...int) string {
	var quoted []string
	for _, id := range nodes(numbers...) {
		quoted = append(quoted, strconv.Quote(id))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// cluster is a configuration. Its zero value is cluster edge, with master 1 and worker 2.
type cluster struct {
	label string
	// name, masters and workers are HCL expressions, and body is an HCL body.
	name, masters, workers, body string
}

func (c cluster) String() string {
	return fmt.Sprintf("resource \"fleetpool_pf9_cluster\" %q {\nname = %s\nmaster_nodes = %s\nworker_nodes = %s\n%s\n}\n",
		cmp.Or(c.label, "this"), cmp.Or(c.name, `"edge"`), cmp.Or(c.masters, set(1)), cmp.Or(c.workers, set(2)), c.body)
}

// block writes an HCL block, one item a line.
func block(name string, items ...string) string {
	return name + " {\n" + strings.Join(items, "\n") + "\n}\n"
}

func addon(name string, items ...string) string {
	return block("addons", append(items, "name = "+strconv.Quote(name))...)
}

func version(i int) string { return fmt.Sprintf("kube_role_version = %q\n", simpf9.Versions[i]) }
