package pf9

import (
	"bytes"
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// rig runs updates without a CLI, on a cluster whose master is the first node.
type rig struct {
	acctest.Sim
	pf9   *simpf9.API
	nodes []string
	*change
}

func newRig(t *testing.T, switches string) *rig {
	t.Parallel()
	server := acctest.StartSim(t, sim.Options{Settle: acctest.Settle})
	g := &rig{Sim: server, pf9: simpf9.New(server.Server)}
	require.NoError(t, g.pf9.SetSwitches([]byte(switches)))
	g.nodes = g.pf9.Seed()
	account, err := url.Parse(server.PlainURL)
	require.NoError(t, err)
	g.change = &change{
		call: &lifecycle.Call{Rollout: &rollout.Runner{}},
		c:    api.New(api.Config{AccountURL: account, Username: simpf9.Username, Password: simpf9.Password, Tenant: "service", Region: simpf9.Region}, client.Options{}),
		id:   g.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: g.nodes[:1]}),
		from: attr.Block{mastersKey: attr.StringList(g.nodes[:1])}, to: attr.Block{mastersKey: attr.StringList(g.nodes[:1])},
	}
	g.seen, err = readSnapshot(t.Context(), g.c, g.id, client.Freshness{})
	require.NoError(t, err)
	return g
}

func TestStaleSuccessDoesNotHideAFailure(t *testing.T) {
	for name, edit := range map[string]func(*rig){
		"attach": func(g *rig) { g.to[workersKey] = attr.StringList(g.nodes[1:2]) },
		"PUT":    func(g *rig) { g.to[detectionKey] = "interface=ens3" },
		"add-on": func(g *rig) {
			g.to[addonsKey] = attr.List(attr.Block{nameKey: "coredns", "enabled": true, "version": "9"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, `{"stale_status": "1s"}`)
			edit(g)
			g.Fault(sim.Fault{System: simpf9.System, Kind: sim.FailurePhase, Message: "late failure"})
			require.ErrorContains(t, g.run(t.Context()), "late failure")
		})
	}
}

func TestChangeThatTheServerDropsFails(t *testing.T) {
	g := newRig(t, `{"ignored_fields": ["certExpiryHrs"]}`)
	g.c.Lag, g.to[certExpiryKey] = 0, 48
	require.ErrorContains(t, g.run(t.Context()), "accepted the change to cert_expiry_hrs and did not apply it")
}

func TestServersRulesForMastersAreReported(t *testing.T) {
	g := newRig(t, `{"master_rules": true}`)
	g.to[mastersKey] = attr.StringList(g.nodes[:2])
	require.ErrorContains(t, g.run(t.Context()), "only with a virtual IP")
	assert.False(t, g.wrote)
}

func TestNodeThatFailsToJoinIsNamed(t *testing.T) {
	g := newRig(t, `{}`)
	g.to[workersKey] = attr.StringList(g.nodes[1:3])
	g.Fault(sim.Fault{System: simpf9.System, Kind: sim.FailurePhase, Name: "node-3"})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error, 1)
	go func() { done <- g.run(ctx) }()
	acctest.Await(t, "two polls after the failure", func() bool {
		return len(g.Requests().Where(func(r sim.Request) bool { return bytes.Contains(r.Reply, []byte(`"status":"failed"`)) })) > 1
	})
	stop()
	require.ErrorContains(t, <-done, "task success, status pending; node node-3 ("+g.nodes[2]+") is failed")
}

func TestClusterThatIsBusyUntilItHasNodesGetsThem(t *testing.T) {
	g := newRig(t, `{"creating_until_attached": true}`)
	g.c.Lag, g.created, g.from, g.seen = time.Second, true, attr.Block{}, snapshot{}
	g.id, g.to[mastersKey] = g.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "empty"}}), attr.StringList(g.nodes[1:2])
	require.NoError(t, g.run(t.Context()))
	assert.Equal(t, g.nodes[1:2], g.pf9.Clusters("empty")[0].Masters)
}

func TestRerunDoesNotTrustTheStatusThatAKilledJobLeft(t *testing.T) {
	g := newRig(t, `{"stale_status": "1s"}`)
	g.Fault(sim.Fault{System: simpf9.System, Kind: sim.FailurePhase, Message: "late failure"})
	require.NoError(t, g.c.UpdateCluster(t.Context(), g.id, api.Settings{CalicoIPv4Detection: api.Text("interface=ens3")}))
	g.statusMayBeStale = true
	require.ErrorContains(t, g.run(t.Context()), "late failure")
}

func TestChangeThatSomeoneUndoesFails(t *testing.T) {
	g := newRig(t, `{}`)
	g.to[certExpiryKey] = 48
	require.NoError(t, g.run(t.Context()))
	g.pf9.Edit(g.id, simpf9.Fields{"certExpiryHrs": 12})
	var err error
	g.seen, err = readSnapshot(t.Context(), g.c, g.id, client.Freshness{})
	require.NoError(t, err)
	require.ErrorContains(t, g.confirm(t.Context()), "someone else undid a change during the wait: cert_expiry_hrs")
}

func TestClusterDeletedDuringAWaitFails(t *testing.T) {
	g := newRig(t, `{}`)
	g.Fault(sim.Fault{System: simpf9.System, Kind: sim.DeletedElsewhere, Name: "edge"})
	require.ErrorContains(t, g.waitCluster(t.Context(), &settle{}, time.Now(), client.Progress{}), "deleted during the wait")
}

func TestFailedDeleteGivesItsReason(t *testing.T) {
	g := newRig(t, `{}`)
	g.Fault(sim.Fault{System: simpf9.System, Kind: sim.FailurePhase, Message: "a volume is in use"})
	require.NoError(t, g.c.DeleteCluster(t.Context(), g.id))
	require.ErrorContains(t, waitGone(t.Context(), g.c, g.id), "a volume is in use")
}
