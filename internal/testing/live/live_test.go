//go:build live

package live

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// The import goes to a state of its own, so the first one never loses the object.
const imported = "-state=imported.tfstate"

func TestLifeCycle(t *testing.T) {
	name, err := chosen()
	if err != nil {
		t.Fatal(err)
	}
	s := systems[name]
	values, err := s.values()
	if err != nil {
		t.Fatal(err)
	}
	values["name"], values["size"] = "fp-acc-"+strings.ToLower(rand.Text()[:6]), "1"
	tf := newTerraform(t, filepath.Join("testdata", name+".tf"), values)

	fmt.Printf("This creates %s, named %s, and destroys it. The account is billed while it runs.\n", s.creates, values["name"])
	for _, input := range slices.Sorted(maps.Keys(s.inputs)) {
		fmt.Printf("  %s=%s\n", variable(input), values[input])
	}
	fmt.Printf("The state is in %s until then.\n", tf.dir)

	// Ctrl-C reaches Terraform too. This process has to outlive it, to destroy what was made.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer func() {
		if t.Failed() && tf.try("destroy", "-auto-approve") != nil {
			t.Errorf("%s may still be running. Run `make install`, then `terraform init` and `terraform destroy` in %s", values["name"], tf.dir)
			return
		}
		require.NoError(t, os.RemoveAll(tf.dir))
	}()
	apply := func(action, size string) {
		t.Helper()
		require.Equal(t, action, tf.plan("-var=size="+size))
		require.NoError(t, ctx.Err(), "interrupted")
		tf.run("apply", planFile)
		require.Equal(t, "no-op", tf.plan("-var=size="+size), "the plan after the %s", action)
	}
	apply("create", "1")
	apply("update", "2")

	tf.run("import", imported, "-var=size=2", s.resource+".test", tf.read("output", "-raw", "import_id"))
	tf.read("refresh", imported, "-var=size=2")
	require.Equal(t, "2", tf.read("output", imported, "-raw", "size"), "the size that the server reports")
	// An update here only stores the arguments that no server reports.
	require.Contains(t, []string{"no-op", "update"}, tf.plan(imported, "-var=size=2"), "the plan after the import")

	tf.run("destroy", "-auto-approve", "-var=size=2")
	tf.read("refresh", imported, "-var=size=2")
	require.Empty(t, tf.read("state", "list", imported), "the server still has it after the destroy")
}
