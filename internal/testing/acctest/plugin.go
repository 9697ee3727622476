package acctest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	providerAddress = "terraform.local/fleetpool/fleetpool"
	providerBinary  = "terraform-provider-fleetpool"
)

// scratch holds what the tests of one package share.
var scratch string

// Main is the TestMain of a package that runs CLIs. It clears the environment
// of anything that could lead a test to a real service.
func Main(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); inherited(name) {
			_ = os.Unsetenv(name)
		}
	}
	var err error
	if scratch, err = os.MkdirTemp("", "fleetpool-test-"); err != nil {
		panic(err)
	}
	for name, value := range map[string]string{
		"CHECKPOINT_DISABLE":        "1",
		"AWS_EC2_METADATA_DISABLED": "true",
		"TF_IN_AUTOMATION":          "1",
		// Making a key for each start of a plugin is much of a command's time.
		"TF_DISABLE_PLUGIN_TLS": "1",
	} {
		_ = os.Setenv(name, value)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func inherited(name string) bool {
	name = strings.ToUpper(name)
	for _, prefix := range []string{
		"TF_", "TMC_", "VMW_", "OIDC_", "PROJECT_ID", "CA_FILE", "CA_CERT", "CLIENT_AUTH_", "INSECURE_",
		"RHCS_", "AWS_", "DU_", "KUBE", "FLEETPOOL_ADOPT", "FLEETPOOL_ALLOW", "FLEETPOOL_SKIP_", "FLEETPOOL_TIME_LIMIT", "FLEETPOOL_PROGRESS_FILE",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// buildEnv is read before Main clears the proxy settings that a build may need.
var buildEnv = os.Environ()

// binary is the real provider: the one that make built, or else a fresh build.
var binary = sync.OnceValues(func() (string, error) {
	built := os.Getenv("FLEETPOOL_PROVIDER_BINARY")
	path := cmp.Or(built, filepath.Join(scratch, providerBinary))
	if built == "" {
		build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", path, ".")
		build.Dir, build.Env = Root(), buildEnv
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building the provider: %w\n%s", err, output)
		}
	}
	return filepath.Abs(path)
})

// ProviderBinary returns the path of the built provider.
func ProviderBinary(tb testing.TB) string {
	tb.Helper()
	skipIfShort(tb)
	require.NotEmpty(tb, scratch, "the package's TestMain must call acctest.Main")
	path, err := binary()
	require.NoError(tb, err)
	return path
}

// OtherProvider is a variable of a [Workspace] that names another binary to run as the provider.
const OtherProvider = "FLEETPOOL_OTHER_PROVIDER"

// BuildRelease builds the provider of an earlier commit. It skips the test outside `make test-full`.
func BuildRelease(tb testing.TB, commit string) string {
	tb.Helper()
	if os.Getenv("FLEETPOOL_FULL") == "" {
		tb.Skip("builds an earlier release, which only `make test-full` does")
	}
	dir := tb.TempDir()
	build := exec.CommandContext(tb.Context(), "sh", "-ec", `git -C "$1" archive "$2" | tar -x; go build -ldflags='-s -w' -o provider .`, "sh", Root(), commit)
	build.Dir, build.Env = dir, buildEnv
	output, err := build.CombinedOutput()
	require.NoError(tb, err, string(output))
	return filepath.Join(dir, "provider")
}

// installProvider lays out dir for `init -plugin-dir`: flat for 0.12, as a mirror for the rest.
func installProvider(tb testing.TB, dir, executable string) {
	tb.Helper()
	mirror := filepath.Join(dir, providerAddress, "0.1.0", runtime.GOOS+"_"+runtime.GOARCH)
	require.NoError(tb, os.MkdirAll(mirror, 0o750))
	// Terraform hashes a plugin at every command. A launcher spares it the large binary.
	launcher := fmt.Sprintf("#!/bin/sh\nbuilt='%s'\nexec \"${%s:-$built}\" \"$@\"\n", strings.ReplaceAll(executable, "'", `'\''`), OtherProvider)
	for _, folder := range []string{dir, mirror} {
		require.NoError(tb, os.WriteFile(filepath.Join(folder, providerBinary+"_v0.1.0"), []byte(launcher), 0o700))
	}
}
