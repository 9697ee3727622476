package provider

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
)

func TestProviderExitsWhenTerraformDies(t *testing.T) {
	t.Parallel()
	output, into, err := os.Pipe()
	require.NoError(t, err)
	terraform := exec.CommandContext(t.Context(), "sh", "-c", `"$0" & wait`, acctest.ProviderBinary(t))
	terraform.Env = []string{plugin.Handshake.MagicCookieKey + "=" + plugin.Handshake.MagicCookieValue}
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
