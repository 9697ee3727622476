package provider

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// pluginCookie is the constant by which a plugin knows that Terraform started it.
const pluginCookie = "TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"

func TestProviderExitsWhenTerraformDies(t *testing.T) {
	t.Parallel()
	output, into, err := os.Pipe()
	require.NoError(t, err)
	terraform := exec.CommandContext(t.Context(), "sh", "-c", `"$0" & wait`, acctest.ProviderBinary(t))
	terraform.Env = []string{pluginCookie}
	terraform.Stdout, terraform.SysProcAttr = into, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, terraform.Start())
	t.Cleanup(func() { _ = syscall.Kill(-terraform.Process.Pid, syscall.SIGKILL) })
	require.NoError(t, into.Close())
	require.NoError(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	handshake, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, handshake, "|grpc|")

	require.NoError(t, terraform.Process.Kill())
	require.Error(t, terraform.Wait())
	_, err = io.ReadAll(output)
	require.NoError(t, err, "the provider still holds its output open")
}
