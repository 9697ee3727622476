package export_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestCommandLine(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out")
	for _, c := range []struct {
		args []string
		code int
		text string
	}{
		{nil, 2, "This program has two uses"},
		{[]string{"--help"}, 0, "--legacy"},
		{[]string{"--version"}, 0, "terraform-provider-fleetpool "},
		{[]string{"export", "--help"}, 0, "Usage: terraform-provider-fleetpool export"},
		{[]string{"exprot"}, 2, `unknown command "exprot"`},
		{[]string{"export"}, 2, "--out DIR is required"},
		{[]string{"export", "--out", out, "--type", "pool"}, 2, "--type must be one of fleetpool_"},
		{[]string{"export", "--out", out}, 1, "no credentials for tmc, rosa, aws, pf9, kubernetes"},
	} {
		output, code := run(t, nil, c.args...)
		assert.Contains(t, output, c.text)
		assert.Equal(t, c.code, code, c.args)
	}
	assert.NoDirExists(t, out)
}

func TestExportOfManyPoolsOverPagesAndClusters(t *testing.T) {
	t.Parallel()
	server := acctest.StartSim(t, sim.Options{})
	api := simtmc.New(server.Server)
	api.Switch(func(s *simtmc.Switches) { s.PageSize = 5 })
	for i := range 130 {
		cluster := simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: fmt.Sprintf("c%02d", i%12)}
		if i < 12 {
			api.AddCluster(cluster, simtmc.KindServiceVsphere)
		}
		spec := simtmc.PoolSpec{Count: "1", ServiceVsphere: &simtmc.ServiceVsphere{Class: "s", StorageClass: "g"}}
		api.AddPool(simtmc.Pool{FullName: cluster.Pool(fmt.Sprintf("p%d", i)), Spec: spec})
	}
	export := func(dir string, args ...string) (string, int) {
		return run(t, server.Env(), append([]string{"export", "--out", dir}, args...)...)
	}
	pools := []string{"--type", "fleetpool_tmc_cluster_node_pool"}

	dir := filepath.Join(t.TempDir(), "my estate")
	output, code := export(dir, pools...)
	require.Zero(t, code, output)
	assert.Contains(t, output, "Exported 130 objects")
	assert.Contains(t, output, "Next: cd '"+dir+"' && terraform init && terraform plan")
	assert.Equal(t, 130, strings.Count(read(t, dir, "imports.tf"), "import {"))

	written := read(t, dir, "*")
	server.ForgetRequests()
	output, code = export(dir, pools...)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "exists and is not overwritten")
	assert.Equal(t, written, read(t, dir, "*"))
	assert.Empty(t, server.Requests())

	dir = t.TempDir()
	output, code = export(dir, "--cluster", "c03\n")
	require.Zero(t, code, output)
	assert.Contains(t, output, "Skipped, with no credentials in the environment: rosa, aws, pf9, kubernetes")
	assert.Equal(t, 11, strings.Count(read(t, dir, "*.tf"), "worker_node_count"), "each pool once")
	output, code = export(t.TempDir(), "--cluster", "typo")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, `found nothing in a cluster called "typo"`)

	server.Fault(sim.Fault{Kind: sim.Error, System: simtmc.System, Path: "/c03/", Status: http.StatusForbidden, Count: sim.Always})
	dir = t.TempDir()
	output, code = export(dir, pools...)
	assert.Equal(t, 1, code)
	assert.Regexp(t, `(?s)c03.*HTTP 403.*Exported 119 objects.*the export is incomplete`, output)
	assert.Equal(t, 119, strings.Count(read(t, dir, "imports.tf"), "import {"))
}

func TestSecretsBecomeVariables(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	e.builder.Config(`
data "fleetpool_pf9_nodes" "all" {}
resource "fleetpool_pf9_cluster" "this" {
  name         = "private"
  master_nodes = slice(data.fleetpool_pf9_nodes.all.node_ids, 0, 1)
  worker_nodes = slice(data.fleetpool_pf9_nodes.all.node_ids, 1, 2)
  custom_registry {
    url      = "https://registry.example.com"
    username = "ci"
    password = "hunter2"
  }
}`).Apply()
	e.ForgetRequests()

	w := e.export(t, acctest.Latest, "--type", "pf9_cluster")
	assert.NotContains(t, read(t, w.Dir, "*"), "hunter2")
	assert.Contains(t, read(t, w.Dir, "variables.tf"), "sensitive   = true")
	require.NoError(t, os.WriteFile(filepath.Join(w.Dir, "terraform.tfvars"), []byte(`pf9_cluster_private_custom_registry_password = "hunter2"`), 0o600))
	settles(t, w)
	assert.Empty(t, e.writes())
}
