package examples

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// newHome returns a home folder that holds only what `make install` puts there, and Terraform in bin/.
func newHome(t *testing.T) string {
	t.Helper()
	terraform := acctest.Tool(t, string(acctest.Latest), "terraform")
	if _, err := os.Stat(filepath.Join(acctest.Root(), "bin", "fleetpool-sim")); err != nil {
		t.Skip("needs `make build`")
	}
	home := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "make", "-C", acctest.Root(), "--old-file=build", "install",
		"PLUGINS="+filepath.Join(home, ".terraform.d", "plugins"), "BINDIR="+filepath.Join(home, ".local", "bin")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.Mkdir(filepath.Join(home, "bin"), 0o750))
	require.NoError(t, os.Symlink(terraform, filepath.Join(home, "bin", "terraform")))
	return home
}

// follow types the first guide's set-up and then the script into a new user's shell, beside this main.tf.
func follow(t *testing.T, config, script string) acctest.Result {
	t.Helper()
	home, folder := newHome(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "main.tf"), []byte(config), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()

	shell := exec.CommandContext(ctx, "bash", "-ec", "trap 'kill %1' EXIT\n"+guide("first-pool").code(t, "sh")[0]+script)
	shell.Dir = folder
	shell.Env = []string{
		"HOME=" + home, "PATH=" + filepath.Join(home, "bin") + ":/usr/bin:/bin", "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"TF_CLI_ARGS_plan=-no-color", "TF_CLI_ARGS_apply=-auto-approve -no-color", "TF_CLI_ARGS_destroy=-auto-approve -no-color",
	}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return acctest.Result{Text: strings.Join(strings.Fields(string(output)), " ")}
}

// typed gives the commands of a transcript.
func typed(transcript string) string {
	var commands strings.Builder
	for line := range strings.Lines(transcript) {
		if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			commands.WriteString(command)
		}
	}
	return commands.String()
}

func TestANewUserMakesAFirstPoolAndChecksIt(t *testing.T) {
	t.Parallel()
	shown := guide("first-pool").code(t, "console")
	result := follow(t, guide("first-pool").hcl(t)[0], typed(shown[0])+guide("nightly-checks").code(t, "sh")[0]+typed(shown[2]))
	prints(t, result, shown[0]+"ready tmc_cluster_node_pool supervisor-1/team-a/demo/web\nNo changes.\n"+shown[2])
}

func TestANewUserForecastsAChangeOfInstanceType(t *testing.T) {
	t.Parallel()
	p := guide("changing-instance-type")
	const edit = "sed -i.old s/m5.xlarge/m6i.xlarge/ main.tf\n"
	result := follow(t, p.hcl(t)[0], p.code(t, "sh")[0]+edit+guide("forecast").code(t, "sh")[0])
	prints(t, result, p.code(t, "console")[0]+"### 1 rollout: no blockers")
}

func TestANewUserSeesARolloutGoBack(t *testing.T) {
	t.Parallel()
	p := guide("rolling-out-unattended")
	shown := p.code(t, "console")[0]
	script := p.code(t, "sh")[0] + "if " + typed(shown) + "then exit 1; fi\nterraform plan -detailed-exitcode\n"
	prints(t, follow(t, p.hcl(t)[0], script), shown)
}
