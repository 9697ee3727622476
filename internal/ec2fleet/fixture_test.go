package ec2fleet_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	address   = "fleetpool_ec2_fleet.this"
	target    = "TargetCapacitySpecification."
	terminate = "terminate_instances = true\n"
	abandon   = "terminate_instances = false\n"
)

var (
	latest = []acctest.CLI{acctest.Latest}
	writes = []string{"CreateFleet", "ModifyFleet", "DeleteFleets", "CreateTags", "DeleteTags"}
)

// fixture is a simulated AWS account and a workspace that points at it.
type fixture struct {
	*acctest.Workspace
	acctest.Sim
	t   *testing.T
	aws *simec2.API
}

func onEach(t *testing.T, clis []acctest.CLI, test func(t *testing.T, f *fixture)) {
	acctest.Each(t, clis, func(t *testing.T, cli acctest.CLI) {
		server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
		api := simec2.New(server.Server)
		api.Seed()
		test(t, &fixture{Workspace: acctest.NewWorkspace(t, cli, server.Env()), Sim: server, t: t, aws: api})
	})
}

func (f *fixture) inject(fault sim.Fault) {
	f.t.Helper()
	fault.System = simec2.System
	f.Fault(fault)
}

func (f *fixture) use(fleets ...fleet) *fixture {
	var config strings.Builder
	for _, fleet := range fleets {
		config.WriteString(fleet.String())
	}
	f.Config(config.String())
	return f
}

// provider sets the body of the aws block.
func (f *fixture) provider(body string) {
	f.WriteFile("provider.tf", "provider \"fleetpool\" {\naws {\n"+body+"\n}\n}\n")
}

func (f *fixture) id(name string) string {
	f.t.Helper()
	id, ok := f.State()[at(name)].Get("id").(string)
	require.True(f.t, ok, "%s is not in state", name)
	return id
}

// served is the server's copy of a fleet in state.
func (f *fixture) served(name string) *simec2.Fleet {
	f.t.Helper()
	return f.byID(f.id(name))
}

func (f *fixture) byID(id string) *simec2.Fleet {
	f.t.Helper()
	all := f.aws.Fleets()
	i := slices.IndexFunc(all, func(fleet *simec2.Fleet) bool { return fleet.ID == id })
	require.GreaterOrEqual(f.t, i, 0, "the server has no %s", id)
	return all[i]
}

func (f *fixture) calls(actions ...string) []simec2.Params {
	return simec2.Calls(f.Requests(), actions...)
}

func (f *fixture) capacity(most float64) {
	f.aws.Switch(func(s *simec2.Switches) { s.Capacity = most })
}

func at(name string) string { return "fleetpool_ec2_fleet." + name }

// fleet is a configuration. Its zero value is two spot instances, called "this".
type fleet struct {
	name, kind, total, template, version string
	// top, overrides and parts are HCL for the resource, its template and its target.
	top, overrides, parts string
}

func (f fleet) String() string {
	return fmt.Sprintf(`resource "fleetpool_ec2_fleet" %q {
  type = %q
  %s
  launch_template_config {
    launch_template_specification {
      launch_template_name = %q
      version = %q
    }
    %s
  }
  target_capacity_specification {
    default_target_capacity_type = "spot"
    total_target_capacity = %s
    %s
  }
}
`, cmp.Or(f.name, "this"), cmp.Or(f.kind, "maintain"), f.top, cmp.Or(f.template, "workers"), cmp.Or(f.version, "1"), f.overrides, cmp.Or(f.total, "2"), f.parts)
}

func block(name string, lines ...string) string {
	return name + " {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func override(instanceType string, more ...string) string {
	return block("override", append(more, fmt.Sprintf("instance_type = %q", instanceType))...)
}

func requirements(more ...string) string {
	return block("instance_requirements", append(more, block("vcpu_count", "min = 2"), block("memory_mib", "min = 4096"))...)
}

func timeout(operation, limit string) string {
	return block("timeouts", fmt.Sprintf("%s = %q", operation, limit))
}
