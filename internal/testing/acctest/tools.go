// Package acctest runs real Terraform CLIs against the simulator and the
// independent servers.
package acctest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// CLI is a pinned Terraform or OpenTofu, named as its folder under .tools.
type CLI string

// The CLIs that the provider is tested on.
const (
	Terraform012 CLI = "terraform-0.12.31"
	Terraform013 CLI = "terraform-0.13.7"
	Latest       CLI = "terraform-1.15.5"
	OpenTofu     CLI = "opentofu-1.11.5"
)

// The usual sets: life cycles run on All, faults on Ends.
var (
	All  = []CLI{Terraform012, Terraform013, Latest, OpenTofu}
	Ends = []CLI{Terraform012, Latest}
)

// Each runs a test once per CLI, in parallel.
func Each(t *testing.T, clis []CLI, test func(t *testing.T, cli CLI)) {
	t.Helper()
	t.Parallel()
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			test(t, cli)
		})
	}
}

// Path finds the CLI. Where Latest is not installed, FLEETPOOL_TERRAFORM or
// the terraform or tofu on PATH stands in for it, except in CI.
func (c CLI) Path(tb testing.TB) string {
	tb.Helper()
	skipIfShort(tb)
	program := "terraform"
	if c == OpenTofu {
		program = "tofu"
	}
	if _, err := os.Stat(toolPath(string(c), program)); err != nil && c == Latest && os.Getenv("CI") == "" {
		for _, name := range []string{os.Getenv("FLEETPOOL_TERRAFORM"), "terraform", "tofu"} {
			if path, err := exec.LookPath(name); err == nil {
				return path
			}
		}
	}
	return Tool(tb, string(c), program)
}

// Tool finds a program that `make tools` installs. Without it the test is skipped, or fails in CI.
func Tool(tb testing.TB, folder, program string) string {
	tb.Helper()
	skipIfShort(tb)
	path := toolPath(folder, program)
	if _, err := os.Stat(path); err != nil {
		missing(tb, os.Getenv("CI") != "", fmt.Sprintf("needs %s, which `make tools` installs with micromamba or conda", folder))
	}
	return path
}

// AWSProvider finds hashicorp/aws, which `make test-full` and `make bench` install.
func AWSProvider(tb testing.TB) string {
	tb.Helper()
	found, _ := filepath.Glob(filepath.Join(Root(), ".tools/terraform-provider-aws-6.46.0/plugins/*/hashicorp/aws/*/*/terraform-provider-aws*"))
	if len(found) == 0 {
		missing(tb, os.Getenv("CI") != "", "needs terraform-provider-aws-6.46.0, which `make test-full` installs with micromamba or conda")
	}
	path, err := filepath.EvalSymlinks(found[0])
	require.NoError(tb, err)
	return path
}

// skipIfShort keeps `make check` to the tests that start no other program.
func skipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("starts another program; `make test` runs it")
	}
}

func toolPath(folder, program string) string {
	return filepath.Join(Root(), ".tools", folder, "bin", program)
}

// SharedPath finds a file of other people's reference data, which is kept
// beside the checkout. Without it the test is skipped, or fails under
// FLEETPOOL_REQUIRE_SHARED=1.
func SharedPath(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		missing(tb, os.Getenv("FLEETPOOL_REQUIRE_SHARED") == "1", "needs the reference file "+name+", which is not part of the repository")
	}
	return path
}

// Shared reads the file that [SharedPath] finds.
func Shared(tb testing.TB, name string) []byte {
	tb.Helper()
	content, err := os.ReadFile(SharedPath(tb, name))
	require.NoError(tb, err)
	return content
}

func missing(tb testing.TB, required bool, message string) {
	tb.Helper()
	if required {
		tb.Fatal(message)
	}
	tb.Skip(message)
}

// Root is the top of the checkout.
func Root() string { return root }

// root is found from the package's folder, where `go test` starts every test.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()
