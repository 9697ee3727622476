package ec2fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func projectFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(acctest.Root(), path))
	require.NoError(t, err)
	return string(text)
}

func TestPatchingGuideShowsItsExample(t *testing.T) {
	assert.Contains(t, projectFile(t, "docs/guides/patching-a-fleet.md"), "```hcl\n"+projectFile(t, "examples/patching-a-fleet/main.tf")+"```")
}

func TestPatchingExampleRollsBesideTheRealAWSProvider(t *testing.T) {
	if os.Getenv("FLEETPOOL_FULL") == "" {
		t.Skip("needs hashicorp/aws, which `make test-full` installs")
	}
	onEach(t, latest, func(t *testing.T, f *fixture) {
		mirror := filepath.Join(f.PluginDir(), "example.com/hashicorp/aws/6.46.0", runtime.GOOS+"_"+runtime.GOARCH)
		require.NoError(t, os.MkdirAll(mirror, 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(mirror, "terraform-provider-aws_v6.46.0"), []byte("#!/bin/sh\nexec '"+acctest.AWSProvider(t)+"' \"$@\"\n"), 0o700))
		cluster, _ := f.withCluster()
		f.WriteFile("provider.tf", "")
		for _, name := range []string{"main.tf", "variables.tf", "versions.tf"} {
			f.WriteFile(name, strings.Replace(projectFile(t, "examples/patching-a-fleet/"+name), `"hashicorp/aws"`, `"example.com/hashicorp/aws"`, 1))
		}
		f.WriteFile("terraform.tfvars", fmt.Sprintf(`kubeconfig = %q
cluster = { name = "prod", apiServerEndpoint = "https://prod.example", certificateAuthority = "Q0E=", cidr = "10.100.0.0/16" }
instance_profile = "eks-nodes"
security_group_ids = ["sg-0a1"]
subnet_ids = ["subnet-0a1", "subnet-0b2"]
`, cluster.KubeconfigFile))

		f.Env["TF_VAR_image_id"] = "ami-0aaaaaaaaaaaaaaaa"
		f.Apply()
		acctest.Await(t, "the pods", func() bool { return cluster.Reports()["web"].Ready == 4 })

		progress := filepath.Join(t.TempDir(), "progress")
		f.Env["TF_VAR_image_id"], f.Env["FLEETPOOL_PROGRESS_FILE"] = "ami-0bbbbbbbbbbbbbbbb", progress
		applied := f.Apply()
		lines, err := os.ReadFile(progress)
		require.NoError(t, err)
		t.Log(applied.Stdout, string(lines))
		assert.Contains(t, applied.Text, "0 added, 2 changed, 0 destroyed")
		assert.Equal(t, []int{2, 2, 2, 2}, versions(f.atRest("nodes", "4")))
		assert.Equal(t, 1.0, f.State()[at("nodes")].Get("rollouts"))
		assert.GreaterOrEqual(t, cluster.Reports()["web"].FewestReady, 3)
		f.PlansNothing()

		f.Env["FLEETPOOL_SKIP_DRAIN"] = "true"
		f.Destroy()
		assert.Len(t, f.calls("DeleteLaunchTemplate"), 1)
	})
}
