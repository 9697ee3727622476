package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// metered is a workspace whose one provider, whichever binary that is, has its CPU and memory measured.
type metered struct {
	*acctest.Workspace
	b           *testing.B
	binary, log string
}

// meter puts the binary in the provider's place, behind a launcher that records its CPU time.
func meter(b *testing.B, w *acctest.Workspace, binary string) metered {
	m := metered{Workspace: w, b: b, binary: binary, log: filepath.Join(b.TempDir(), "times")}
	launchers, err := filepath.Glob(filepath.Join(w.PluginDir(), "*/*/*/*/*/terraform-provider-*"))
	require.NoError(b, err)
	require.Len(b, launchers, 1)
	require.NoError(b, os.WriteFile(launchers[0], fmt.Appendf(nil, "#!/usr/bin/env bash\n%q \"$@\"\ntimes >>%q\n", binary, m.log), 0o700))
	return m
}

// measure runs a command that must succeed.
func (m metered) measure(args ...string) cost {
	m.Must("version") // So that init is not counted.
	require.NoError(m.b, os.WriteFile(m.log, nil, 0o600))
	spent := timedAs(m.binary, func() { m.Must(args...) })
	text, err := os.ReadFile(m.log)
	require.NoError(m.b, err)
	for field := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", ".")) {
		cpu, err := time.ParseDuration(field)
		require.NoError(m.b, err)
		spent.cpu += cpu.Seconds()
	}
	require.Positive(m.b, spent.cpu)
	return spent
}

// ours meters fleetpool itself.
func ours(b *testing.B, env map[string]string, config string) metered {
	return meter(b, acctest.NewWorkspace(b, acctest.Latest, env).Config(config), acctest.ProviderBinary(b))
}

// idle meters a provider that has one of our resource schemas and does nothing.
func idle(b *testing.B, resourceType, config string) metered {
	binary := filepath.Join(acctest.Root(), "bin", "idle-provider")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "./idle").CombinedOutput()
	require.NoError(b, err, "%s", output)
	dumped, err := json.Marshal(map[string]any{resourceType: dump(provider.New("bench").ResourcesMap[resourceType].Schema)})
	require.NoError(b, err)
	return meter(b, acctest.NewWorkspace(b, acctest.Latest, map[string]string{"IDLE_SCHEMA": string(dumped)}).Config(config), binary)
}

func dump(attributes map[string]*schema.Schema) map[string]any {
	dumped := map[string]any{}
	for key, s := range attributes {
		one := map[string]any{"Type": s.Type, "Required": s.Required, "Optional": s.Optional, "Computed": s.Computed, "Default": s.Default, "MaxItems": s.MaxItems}
		switch elem := s.Elem.(type) {
		case *schema.Resource:
			one["Block"] = dump(elem.Schema)
		case *schema.Schema:
			one["Element"] = elem.Type
		}
		dumped[key] = one
	}
	return dumped
}

// peer meters hashicorp/aws on a configuration written for our fleet.
func peer(b *testing.B, env map[string]string, config string) metered {
	w := acctest.NewWorkspace(b, acctest.Latest, env).Config(strings.ReplaceAll(config, "fleetpool_ec2_fleet", "aws_ec2_fleet"))
	w.WriteFile("versions.tf", strings.Replace(acctest.RequiredProviders, "fleetpool = {", "aws = {", 1)+
		"provider \"aws\" {\n  skip_requesting_account_id = true\n}\n")
	return meter(b, w, acctest.AWSProvider(b))
}
