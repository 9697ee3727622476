package tmc_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	clusters "github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	pools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestEachClusterIsListedUnderOneFamily(t *testing.T) {
	server := acctest.StartSim(t, sim.Options{})
	served := simtmc.New(server.Server)
	served.Seed()
	served.Switch(func(s *simtmc.Switches) { s.PageSize, s.ClassShowsKind = 2, true })
	modern := simtmc.ClusterName{ManagementCluster: "supervisor-1", Provisioner: "team-a", Name: "modern"}
	served.AddCluster(modern, simtmc.KindClass)
	served.AddCluster(edge, simtmc.KindAttached)
	for _, name := range []string{"a", "b", "c"} {
		served.AddGroup(name)
		served.AddPool(servedPool(name))
		served.AddClassPool(simtmc.ClassPool{FullName: modern.ClassPool(name), Spec: simtmc.ClassPoolSpec{Class: "node-pool"}})
	}
	endpoint, err := client.ParseEndpoint(server.PlainURL)
	require.NoError(t, err)
	c := api.New(api.Config{Endpoint: endpoint, Login: api.SaaS{Endpoint: endpoint, APIToken: simtmc.APIToken}}, client.Options{})
	meta := &lifecycle.Meta{Clients: map[string]func() (any, error){api.System: func() (any, error) { return c, nil }}} //nolint:unparam // Meta sets the signature.
	list := func(ours lifecycle.Type, scope string) (ids []string, all []listing.Object) {
		all, err := ours.List(t.Context(), meta, listing.Scope{Cluster: scope})
		require.NoError(t, err)
		for _, listed := range all {
			_, err := ours.ID.Split(listed.ID)
			require.NoError(t, err)
			ids = append(ids, strings.TrimPrefix(listed.ID, "supervisor-1/team-a/"))
		}
		return ids, all
	}

	for _, c := range []struct {
		ours       lifecycle.Type
		all, ofOne []string
		owner      listing.Ref
	}{
		{ours: clusters.GroupType(), all: []string{"a", "b", "c", "default"}},
		{ours: clusters.ClusterType(), all: []string{"attached/attached/edge", "demo"}, ofOne: []string{"demo"}},
		{ours: clusters.ClassClusterType(), all: []string{"modern"}},
		{
			ours: pools.NodePoolType(), all: []string{"demo/a", "demo/b", "demo/c"}, ofOne: []string{"demo/a", "demo/b", "demo/c"},
			owner: listing.Ref{Type: "fleetpool_tmc_cluster", ID: demoID},
		},
		{
			ours: pools.ClassPoolType(), all: []string{"modern/a", "modern/b", "modern/c", "modern/first"},
			owner: listing.Ref{Type: "fleetpool_tmc_tanzu_kubernetes_cluster", ID: "supervisor-1/team-a/modern"},
		},
	} {
		ids, all := list(c.ours, "")
		require.Equal(t, c.all, ids, c.ours.Name)
		assert.Equal(t, c.owner, all[0].Owner)
		ids, _ = list(c.ours, "demo")
		assert.Equal(t, c.ofOne, ids, c.ours.Name)
	}

	server.Fault(sim.Fault{Kind: sim.Error, System: simtmc.System, Path: "/demo/nodepools", Status: http.StatusForbidden, Message: "no permission"})
	_, err = pools.NodePoolType().List(t.Context(), meta, listing.Scope{})
	assert.ErrorContains(t, err, "cluster "+demoID+": no permission")
}
