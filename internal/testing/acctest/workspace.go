package acctest

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// commandLimit ends a command that hangs. It is no measure of speed.
const commandLimit = 5 * time.Minute

// RequiredProviders names the provider in a way that every CLI accepts.
const RequiredProviders = `terraform {
  required_providers {
    fleetpool = {
      source = "` + providerAddress + `"
    }
  }
}
`

// Workspace is a folder in which a real CLI runs the built provider.
type Workspace struct {
	Dir string
	// Env is added to every command's environment. A test may change it between commands.
	Env map[string]string

	tb          testing.TB
	cli         string
	home        string
	initialised bool
}

// NewWorkspace returns an empty workspace. env is usually the simulator's.
func NewWorkspace(tb testing.TB, cli CLI, env map[string]string) *Workspace {
	tb.Helper()
	w := &Workspace{tb: tb, cli: cli.Path(tb), Dir: tb.TempDir(), home: tb.TempDir(), Env: map[string]string{}}
	maps.Copy(w.Env, env)
	w.Env["HOME"] = w.home
	installProvider(tb, w.PluginDir(), ProviderBinary(tb))
	w.WriteFile("versions.tf", RequiredProviders)
	return w
}

// PluginDir is the folder that init installs providers from.
func (w *Workspace) PluginDir() string { return filepath.Join(w.home, "plugins") }

// WriteFile puts a file in the workspace.
func (w *Workspace) WriteFile(name, content string) {
	w.tb.Helper()
	require.NoError(w.tb, os.WriteFile(filepath.Join(w.Dir, name), []byte(content), 0o600))
}

// Config replaces main.tf.
func (w *Workspace) Config(hcl string) *Workspace {
	w.tb.Helper()
	w.WriteFile("main.tf", hcl)
	return w
}

// Result is how a command ended.
type Result struct {
	Code int
	// Stdout is as printed. Text is stdout and stderr with each run of white
	// space as one space, since the CLIs wrap lines in different places.
	Stdout, Text string
}

// Running is a command that has been started.
type Running struct {
	tb             testing.TB
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	awaited        atomic.Bool
}

// Start begins a command in a process group of its own, after init if that has not run.
func (w *Workspace) Start(args ...string) *Running {
	w.tb.Helper()
	if !w.initialised {
		w.initialised = true
		w.Must("init", "-plugin-dir="+w.PluginDir())
	}
	ctx, cancel := context.WithTimeout(w.tb.Context(), commandLimit)
	w.tb.Cleanup(cancel)
	r := &Running{tb: w.tb, cmd: exec.CommandContext(ctx, w.cli, args...)}
	r.cmd.Dir, r.cmd.Stdout, r.cmd.Stderr = w.Dir, &r.stdout, &r.stderr
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	r.cmd.Cancel = func() error { return syscall.Kill(-r.cmd.Process.Pid, syscall.SIGKILL) }
	r.cmd.WaitDelay = commandLimit // For a child that outlives the command and holds its output.
	r.cmd.Env = append(os.Environ(), "TF_INPUT=0")
	for _, command := range []string{"init", "validate", "plan", "apply", "destroy", "import", "refresh"} {
		r.cmd.Env = append(r.cmd.Env, "TF_CLI_ARGS_"+command+"=-no-color")
	}
	for name, value := range w.Env {
		r.cmd.Env = append(r.cmd.Env, name+"="+value)
	}
	require.NoError(w.tb, r.cmd.Start())
	w.tb.Cleanup(r.logIfLeftRunning)
	return r
}

// logIfLeftRunning shows what a command had printed when the test failed before it waited for the command.
func (r *Running) logIfLeftRunning() {
	if r.tb.Failed() && !r.awaited.Load() {
		_ = r.cmd.Wait() // The end of the test's context has killed it.
		r.tb.Logf("%v printed:\n%s%s", r.cmd.Args[1:], &r.stdout, &r.stderr)
	}
}

// Signal sends a signal to the whole process group, as a terminal or a CI runner does.
func (r *Running) Signal(signal syscall.Signal) {
	r.tb.Helper()
	require.NoError(r.tb, syscall.Kill(-r.cmd.Process.Pid, signal))
}

// Wait blocks until the command has ended.
func (r *Running) Wait() Result {
	r.tb.Helper()
	r.awaited.Store(true)
	if err := r.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		require.NoError(r.tb, err)
	}
	text := strings.Join(strings.Fields(r.stdout.String()+" "+r.stderr.String()), " ")
	return Result{Code: r.cmd.ProcessState.ExitCode(), Stdout: r.stdout.String(), Text: text}
}

// Succeeds waits for the command, which must exit 0.
func (r *Running) Succeeds() Result {
	r.tb.Helper()
	result := r.Wait()
	require.Zero(r.tb, result.Code, "%v failed:\n%s%s", r.cmd.Args[1:], &r.stdout, &r.stderr)
	return result
}

// Fails waits for the command, which must fail and print each of the texts.
func (r *Running) Fails(texts ...string) Result {
	r.tb.Helper()
	result := r.Wait()
	require.NotZero(r.tb, result.Code, "%v succeeded:\n%s%s", r.cmd.Args[1:], &r.stdout, &r.stderr)
	for _, text := range texts {
		require.Contains(r.tb, result.Text, text)
	}
	return result
}

// Must runs a command that must succeed.
func (w *Workspace) Must(args ...string) Result {
	w.tb.Helper()
	return w.Start(args...).Succeeds()
}

// StartApply begins an apply.
func (w *Workspace) StartApply(args ...string) *Running {
	w.tb.Helper()
	return w.Start(append([]string{"apply", "-auto-approve"}, args...)...)
}

// Apply runs an apply that must succeed.
func (w *Workspace) Apply(args ...string) Result {
	w.tb.Helper()
	return w.StartApply(args...).Succeeds()
}

// ApplyFails runs an apply that must fail and print each of the texts.
func (w *Workspace) ApplyFails(texts ...string) Result {
	w.tb.Helper()
	return w.StartApply().Fails(texts...)
}

// PlanFails runs a plan that must fail and print each of the texts.
func (w *Workspace) PlanFails(texts ...string) Result {
	w.tb.Helper()
	return w.Start("plan").Fails(texts...)
}

// StartDestroy begins a destroy.
func (w *Workspace) StartDestroy() *Running {
	w.tb.Helper()
	return w.Start("destroy", "-auto-approve")
}

// Destroy runs a destroy that must succeed.
func (w *Workspace) Destroy() Result {
	w.tb.Helper()
	return w.StartDestroy().Succeeds()
}
