package daytwo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// estate is a workspace whose resources are all in a module and under for_each, and the servers behind it.
// A command costs far more than a resource, so every kind and case of a test shares each command.
type estate struct {
	acctest.Sim
	simworld.World

	t         *testing.T
	cli       acctest.CLI
	workspace *acctest.Workspace
	// module is how addresses start. Terraform 0.12 has no for_each on a module.
	module    string
	resources group
	// owners has each name and server-chosen ID that a resource has had.
	owners map[string]*resource
}

func onBothEnds(t *testing.T, test func(t *testing.T, e *estate)) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		server, world := acctest.StartWorld(t, sim.Options{Settle: acctest.Settle})
		world.TMC.AddCluster(classy, simtmc.KindClass)
		// Other people's pools, so that none of ours is a cluster's last.
		world.TMC.AddClassPool(simtmc.ClassPool{FullName: classy.ClassPool(theirTeam), Spec: simtmc.ClassPoolSpec{Class: "node-pool", Replicas: 1}})
		world.TMC.AddPool(simtmc.Pool{FullName: simtmc.Demo.Pool(theirTeam), Spec: simtmc.PoolSpec{Count: "1", ServiceVsphere: &simtmc.ServiceVsphere{Class: "small", StorageClass: "gold"}}})

		e := &estate{Sim: server, World: world, t: t, cli: cli, workspace: acctest.NewWorkspace(t, cli, server.Env()), module: "module.team.", owners: map[string]*resource{}}
		call := `source = "./team"`
		if cli != acctest.Terraform012 {
			e.module, call = `module.team["eu"].`, call+"\n"+`for_each = toset(["eu"])`
		}
		require.NoError(t, os.Mkdir(filepath.Join(e.workspace.Dir, "team"), 0o750))
		e.workspace.Config("module \"team\" {\n"+call+"\n}\n").WriteFile("team/versions.tf", acctest.RequiredProviders)
		test(t, e)
	})
}

// add configures one more resource of each kind. A hosted pool's name leaves the label nine characters.
func (e *estate) add(label string, kinds ...*kind) (added group) {
	for _, k := range kinds {
		added = append(added, &resource{kind: k, label: label, key: "blue", name: k.stem + "-" + label, team: "a", size: 2})
	}
	e.resources = append(e.resources, added...)
	return added
}

func (e *estate) drop(g group) {
	e.resources = slices.DeleteFunc(slices.Clone(e.resources), func(r *resource) bool { return slices.Contains(g, r) })
}

func (r *resource) inModule() string { return fmt.Sprintf("%s.%s[%q]", r.typeName, r.label, r.key) }

func (e *estate) address(r *resource) string { return e.module + r.inModule() }

// entry is the resource in state. It has no attributes if it is not there.
func (e *estate) entry(r *resource) acctest.Instance { return e.workspace.State()[r.inModule()] }

func (e *estate) writeConfiguration() {
	var config strings.Builder
	for _, r := range e.resources {
		config.WriteString(r.hcl(e.World))
	}
	e.workspace.WriteFile("team/main.tf", config.String())
}

// served is the server's copy, of which there must be exactly one.
func (e *estate) served(r *resource) served {
	e.t.Helper()
	found := r.find(e.World, r.name)
	require.Len(e.t, found, 1, "objects called %s", r)
	return found[0]
}

func (e *estate) snapshot(g group) map[*resource]served {
	e.t.Helper()
	e.learnNames()
	all := map[*resource]served{}
	for _, r := range g {
		all[r] = e.served(r)
	}
	return all
}

// serves checks that each object is ready and as configured, but for the differences, and has no stand-in.
func (e *estate) serves(g group, differences ...func(*served)) {
	e.t.Helper()
	for _, r := range g {
		want, got := r.wanted(), e.served(r)
		want.importID, want.uid = got.importID, got.uid
		for _, differ := range differences {
			differ(&want)
		}
		assert.Equal(e.t, want, got)
		assert.Empty(e.t, r.find(e.World, r.standIn()), "the stand-in of %s", r)
	}
}

func atSize(size int) func(*served) { return func(o *served) { o.size = size } }

// keeps checks that each object is still the one from before.
func (e *estate) keeps(g group, before map[*resource]served) {
	e.t.Helper()
	for _, r := range g {
		assert.Equal(e.t, before[r].uid, e.served(r).uid, r)
	}
}

// lacks checks that neither the server nor state has anything of the resources.
func (e *estate) lacks(g group) {
	e.t.Helper()
	for _, r := range g {
		assert.Empty(e.t, slices.Concat(r.find(e.World, r.name), r.find(e.World, r.standIn())), r)
		assert.Empty(e.t, e.entry(r).Attributes, r)
	}
}

// stores checks an attribute in state.
func (e *estate) stores(g group, path string, want any) {
	e.t.Helper()
	state := e.workspace.State()
	for _, r := range g {
		assert.EqualValues(e.t, want, state[r.inModule()].Get(path), "%s of %s", path, r)
	}
}

func (e *estate) scale(g group, size int) {
	e.t.Helper()
	g.set(func(r *resource) { r.scale(e.World, e.served(r), size) })
}

func (e *estate) recreate(g group) {
	e.t.Helper()
	g.set(func(r *resource) { r.recreate(e.World, e.served(r)) })
}

func (e *estate) mend(g group) {
	e.t.Helper()
	g.set(func(r *resource) { r.mend(e.World, e.served(r)) })
}

// faultEverywhere has a fault stand on every system.
func (e *estate) faultEverywhere(f sim.Fault) {
	for _, system := range []sim.System{e.TMC, e.ROSA, e.EC2, e.PF9, e.Kube} {
		f.System, f.Count = system.Name(), sim.Always
		e.Fault(f)
	}
}

// hold keeps the work on its object from finishing.
func (e *estate) hold(r *resource) {
	e.Fault(sim.Fault{Kind: sim.NeverReady, System: r.system, Name: r.name})
}
