package tmc

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

var demo = ClusterName(simtmc.Demo)

func connect(t *testing.T) (*Client, acctest.Sim, *simtmc.API) {
	t.Helper()
	server := acctest.StartSim(t, sim.Options{})
	api := simtmc.New(server.Server)
	api.Seed()
	endpoint, err := client.ParseEndpoint(server.Host)
	require.NoError(t, err)
	ca, err := os.ReadFile(server.CAFile)
	require.NoError(t, err)
	roots, err := client.CertPool(ca)
	require.NoError(t, err)
	login := SelfManaged{Issuer: endpoint, Username: simtmc.Username, Password: simtmc.Password}
	return New(Config{Endpoint: endpoint, Login: login, TLS: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}, client.Options{}), server, api
}

func small(name string, count int64) *Pool {
	return &Pool{FullName: demo.Pool(name), Spec: PoolSpec{WorkerNodeCount: count, ServiceVsphere: &ServiceVspherePool{Class: "s", StorageClass: "g"}}}
}

func TestEditKeepsWhatItDoesNotChange(t *testing.T) {
	server := `{"later":{"big":12345678901234567890},"status":{"phase":"READY"},
		"meta":{"labels":{"ours":"1","theirs":"2"}},
		"spec":{"workerNodeCount":"9","taints":[{"key":"k"}],"tkgServiceVsphere":{"class":"s","storageClass":"g",
			"volumes":[{"name":"a","capacity":1,"encrypted":true},{"name":"b","capacity":1}]}}}`
	from, to := small("p", 3), small("p", 3)
	from.Meta.Labels = map[string]string{"ours": "1"}
	from.Spec.ServiceVsphere.Volumes = []Volume{{Name: "b", CapacityGiB: 1}, {Name: "a", CapacityGiB: 1}}
	to.Spec.ServiceVsphere.Volumes = []Volume{{Name: "c", CapacityGiB: 1}, {Name: "a", CapacityGiB: 2}}

	edited, changed, err := edit([]byte(server), from, to)
	require.NoError(t, err)
	assert.True(t, changed)
	text, err := json.Marshal(edited)
	require.NoError(t, err)
	assert.Contains(t, string(text), "12345678901234567890")
	assert.JSONEq(t, `{"later":{"big":12345678901234567890},"meta":{"labels":{"theirs":"2"}},
		"spec":{"workerNodeCount":"9","taints":[{"key":"k"}],"tkgServiceVsphere":{"class":"s","storageClass":"g",
			"volumes":[{"name":"a","capacity":2,"encrypted":true},{"name":"c","capacity":1}]}}}`, string(text))

	_, changed, err = edit(text, from, to)
	require.NoError(t, err)
	assert.False(t, changed)
}

func TestVersionConflictIsReadAgain(t *testing.T) {
	c, server, api := connect(t)
	_, err := c.CreatePool(t.Context(), small("p", 1))
	require.NoError(t, err)
	api.Switch(func(s *simtmc.Switches) { s.StaleReads = sim.Duration(time.Second) })
	labelled := small("p", 1)
	labelled.Spec.NodeLabels = map[string]string{"a": "b"}
	_, err = c.UpdatePool(t.Context(), small("p", 1), labelled)
	require.NoError(t, err)

	// This update first reads the version from before that one.
	_, err = c.UpdatePool(t.Context(), small("p", 1), small("p", 2))
	require.NoError(t, err)
	assert.Equal(t, http.StatusConflict, server.Requests().Calls(http.MethodPut)[1].Status)
	got := api.Pool(simtmc.Demo.Pool("p")).Spec
	assert.Equal(t, "2", got.Count)
	assert.Equal(t, labelled.Spec.NodeLabels, got.NodeLabels)
}

func TestNothingToUpdateIsSuccess(t *testing.T) {
	c, server, _ := connect(t)
	_, err := c.CreatePool(t.Context(), small("p", 1))
	require.NoError(t, err)
	server.Fault(sim.Fault{Kind: sim.Error, System: simtmc.System, Method: http.MethodPut, Status: 400, Message: "nothing to update"})
	_, err = c.UpdatePool(t.Context(), small("p", 1), small("p", 2))
	require.NoError(t, err)
	assert.Len(t, server.Requests().Calls(http.MethodPut), 1)
}

func TestLostCreateBehindStaleReadsIsFound(t *testing.T) {
	c, server, api := connect(t)
	api.Switch(func(s *simtmc.Switches) { s.StaleReads = sim.Duration(time.Second) })
	server.Fault(sim.Fault{Kind: sim.LostReply, System: simtmc.System, Method: http.MethodPost})
	pool, err := c.CreatePool(t.Context(), small("p", 1))
	require.NoError(t, err)
	assert.Equal(t, api.Pool(simtmc.Demo.Pool("p")).Meta.UID, pool.Meta.UID)
}

func TestListFollowsPagesOverReusedConnections(t *testing.T) {
	c, server, api := connect(t)
	for i := range 25 {
		_, err := c.CreatePool(t.Context(), small(fmt.Sprintf("p%d", i), 1))
		require.NoError(t, err)
	}
	assert.Equal(t, 1, server.Connections())
	for _, noTotal := range []bool{false, true} {
		api.Switch(func(s *simtmc.Switches) { s.PageSize, s.NoTotalCount = 10, noTotal })
		listing, err := c.listPools(t.Context(), demo, client.ResendAlways)
		require.NoError(t, err)
		assert.Len(t, listing.Items, 25)
	}

	listing, err := c.listPools(t.Context(), ClusterName{ManagementCluster: "*", Provisioner: "*", Name: "demo"}, client.ResendAlways)
	require.NoError(t, err)
	assert.Empty(t, listing.Items, "a wildcard in a name matches no other cluster")
}
