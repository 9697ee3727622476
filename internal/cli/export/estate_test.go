package export_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// estate is the five systems with objects in them that no workspace manages yet.
type estate struct {
	acctest.Sim
	world.World
	// builder made them.
	builder *acctest.Workspace
}

func newEstate(t *testing.T) *estate {
	t.Helper()
	server, w := acctest.StartWorld(t, sim.Options{})
	w.TMC.Switch(func(s *simtmc.Switches) { s.AnyName, s.PageSize = true, 2 })
	return &estate{Sim: server, World: w, builder: acctest.NewWorkspace(t, acctest.Latest, server.Env())}
}

// build applies the files, with the waits that only guard against real servers cut short.
func (e *estate) build(t *testing.T, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join(acctest.Root(), pattern))
		require.NoError(t, err)
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			text := read(t, file)
			if !strings.Contains(text, "settle_time") {
				text = regexp.MustCompile(`resource "fleetpool_claudie_input_manifest" "\w+" \{`).ReplaceAllString(text, "$0\nsettle_time = \"1ms\"")
			}
			e.builder.WriteFile(filepath.Base(filepath.Dir(file))+"_"+filepath.Base(file), text)
		}
	}
	e.builder.Apply("-parallelism=30")
	e.ForgetRequests()
}

var ec2Read = regexp.MustCompile(`Action=(Describe|Get)`)

func (e *estate) writes() sim.Requests {
	return e.Requests().Writes().Where(func(r sim.Request) bool { return !ec2Read.Match(r.Body) })
}

// run runs the provider by hand, and returns what it printed and its exit code.
func run(t *testing.T, env map[string]string, args ...string) (output string, code int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), acctest.ProviderBinary(t), args...)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir())
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	text, err := cmd.CombinedOutput()
	if err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return string(text), cmd.ProcessState.ExitCode()
}

// export gives a workspace that holds only what the command wrote.
func (e *estate) export(t *testing.T, cli acctest.CLI, args ...string) *acctest.Workspace {
	t.Helper()
	w := acctest.NewWorkspace(t, cli, e.Env())
	require.NoError(t, os.Remove(filepath.Join(w.Dir, "versions.tf")))
	output, code := run(t, e.Env(), append([]string{"export", "--out", w.Dir}, args...)...)
	require.Zero(t, code, output)
	return w
}

// read joins the files that match a pattern.
func read(t *testing.T, pattern ...string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(pattern...))
	require.NoError(t, err)
	var all bytes.Buffer
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		all.Write(content)
	}
	return all.String()
}

// settles applies the imports or moves, which may also store arguments that no server reports.
func settles(t *testing.T, w *acctest.Workspace) (applied string) {
	t.Helper()
	applied = w.Apply().Text
	require.Regexp(t, `Apply complete! Resources: (\d+ imported, )?0 added, \d+ changed, 0 destroyed`, applied)
	w.PlansNothing()
	return applied
}
