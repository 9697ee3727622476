//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// userEnv is read before acctest.Main clears the credentials. Terraform's own
// variables are left out, since they could change a command or where its state goes.
var userEnv = slices.DeleteFunc(os.Environ(), func(entry string) bool {
	return strings.HasPrefix(entry, "TF_") && !strings.HasPrefix(entry, "TF_LOG")
})

// terraform differs from acctest's workspace in what a real account needs: the
// user's home, no time limit, output as it comes, and a folder that can outlive the test.
type terraform struct {
	t        *testing.T
	cli, dir string
}

func newTerraform(t *testing.T, config string, values map[string]string) terraform {
	t.Helper()
	plugins := acctest.NewWorkspace(t, acctest.Latest, nil).PluginDir()
	main, err := os.ReadFile(config)
	require.NoError(t, err)
	variables, err := json.Marshal(values)
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "fleetpool-testacc-")
	require.NoError(t, err)
	for name, text := range map[string][]byte{"versions.tf": []byte(acctest.RequiredProviders), "main.tf": main, "terraform.tfvars.json": variables} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	tf := terraform{t: t, cli: acctest.Latest.Path(t), dir: dir}
	tf.read("init", "-plugin-dir="+plugins)
	// Both point at a folder that goes with the test, and would trip a later init.
	t.Cleanup(func() {
		_ = os.RemoveAll(filepath.Join(dir, ".terraform"))
		_ = os.Remove(filepath.Join(dir, ".terraform.lock.hcl"))
	})
	return tf
}

func (tf terraform) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(tf.t.Context(), tf.cli, args...)
	command.Dir, command.Stderr = tf.dir, os.Stderr
	// With adoption on, the test could take over, and then destroy, what it did not create.
	command.Env = slices.Concat(userEnv, []string{"TF_INPUT=0", "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1", "FLEETPOOL_ADOPT_EXISTING=false"})
	return command
}

// try runs a command in the user's sight.
func (tf terraform) try(args ...string) error {
	fmt.Printf("\n$ terraform %s\n", strings.Join(args, " "))
	command := tf.command(args...)
	command.Stdout = os.Stdout
	return command.Run()
}

func (tf terraform) run(args ...string) {
	tf.t.Helper()
	require.NoError(tf.t, tf.try(args...), "terraform %s", args[0])
}

// read returns what a command prints.
func (tf terraform) read(args ...string) string {
	tf.t.Helper()
	output, err := tf.command(args...).Output()
	require.NoError(tf.t, err, "terraform %s: %s", args[0], output)
	return strings.TrimSpace(string(output))
}

const planFile = "test.tfplan"

// plan saves a plan, and returns what it does to the one resource.
func (tf terraform) plan(args ...string) string {
	tf.t.Helper()
	tf.run(append([]string{"plan", "-out=" + planFile}, args...)...)
	var plan struct {
		Changes []struct{ Change struct{ Actions []string } } `json:"resource_changes"`
	}
	require.NoError(tf.t, json.Unmarshal([]byte(tf.read("show", "-json", planFile)), &plan))
	require.Len(tf.t, plan.Changes, 1)
	return strings.Join(plan.Changes[0].Change.Actions, ", ")
}
