package pf9

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	simworkload "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// swapRig swaps a cluster's one worker under load, through the runner. The swap's decisions are tested on a model, in package rollout.
type swapRig struct {
	t *testing.T
	acctest.Sim
	world.World
	id                     string
	master, old, successor string
	// writesLeft counts down to the kill.
	writesLeft atomic.Int32
	kill       atomic.Pointer[context.CancelFunc]
}

func newSwapRig(t *testing.T) *swapRig {
	g := &swapRig{t: t}
	g.Sim, g.World = acctest.StartWorld(t, sim.Options{Settle: acctest.Settle, RequestLog: g})
	hosts := g.PF9.AddNodes(3)
	g.master, g.old, g.successor = hosts[0], hosts[1], hosts[2]
	g.id = g.PF9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: hosts[:1], Workers: hosts[1:2]})
	return g
}

var swapWrite = regexp.MustCompile(`/(attach|detach|eviction|nodes/[^/]+|clusters/[^/]+)$`)

// Write takes a line of the request log, which comes before the client has the reply.
func (g *swapRig) Write(line []byte) (int, error) {
	var r sim.Request
	err := json.Unmarshal(line, &r)
	if r.Method != http.MethodGet && r.Status/100 == 2 && swapWrite.MatchString(r.Path) && g.writesLeft.Add(-1) == 0 {
		(*g.kill.Load())()
	}
	return len(line), err
}

// mortal can undo nothing once its job is killed.
type mortal struct {
	*workload.Client
	killed func() error
}

func (m mortal) EditNode(ctx context.Context, node *workload.Node, edit func(*workload.Node) *workload.NodeChange) error {
	if err := m.killed(); err != nil {
		return err
	}
	return m.Client.EditNode(ctx, node, edit)
}

func (g *swapRig) apply(worker string) error {
	ctx, kill := context.WithCancel(g.t.Context())
	defer kill()
	g.kill.Store(&kill)
	cluster, err := workload.New("prod", kube.Config{Paths: []string{g.Workload.KubeconfigFile}}, client.Options{})
	require.NoError(g.t, err)
	defer cluster.Close()
	account, err := url.Parse(g.PlainURL)
	require.NoError(g.t, err)

	clusters := &nodes.Clusters{Named: func(string) (*workload.Client, error) { return cluster, nil }}
	r := &change{id: g.id, c: api.New(api.Config{AccountURL: account, Username: simpf9.Username, Password: simpf9.Password, Tenant: "service", Region: simpf9.Region}, client.Options{})}
	r.call = &lifecycle.Call{
		Nodes: func(ctx context.Context, g nodes.Group, fresh client.Freshness) (nodes.Census, error) {
			return clusters.TakeOf(ctx, nodes.Subject{Settings: nodes.Settings{Cluster: "prod"}}, []nodes.Group{g}, fresh)
		},
		Rollout: &rollout.Runner{
			Key: "edge", Limit: deadline.Limit{Duration: 90 * time.Minute},
			Drain:   &drain.Settings{Timeout: 15 * time.Minute, OnNoRoom: drain.FailOnNoRoom, BatchSize: 1, MaxUnavailable: share.Share{Percent: 25}},
			Connect: func(context.Context) (drain.Cluster, error) { return mortal{cluster, ctx.Err}, nil },
		},
	}
	acctest.Await(g.t, "the cluster to be at rest", func() bool {
		r.seen, err = readSnapshot(ctx, r.c, g.id, client.Freshness{})
		return err == nil && g.PF9.TaskUnderWay(g.id) == "" && !working(r.seen.cluster, r.seen.nodes)
	})
	r.from = withRoles(attr.Block{}, rolesOf(r.seen.nodes))
	r.to = withRoles(attr.Block{}, swap.Roles{Masters: []string{g.master}, Workers: []string{worker}})
	if err := r.check(ctx); err != nil {
		return err
	}
	if err := r.run(ctx); err != nil || r.call.Rollout.Ran {
		return err
	}
	census, err := r.call.Nodes(ctx, groupOf(r.seen.nodes), client.Freshness{}) // As the core does for a rollout with no step left.
	require.NoError(g.t, err)
	return r.call.Rollout.Run(ctx, rollout.Leftover(census.Machines()))
}

func TestKilledSwapGoesOnOrIsReverted(t *testing.T) {
	t.Parallel()
	// A tag, the attach, three changes of Nodes, two evictions, the detach, and the undoing of a Node and of the tag.
	const writes = 10
	for write := range int32(writes) {
		for _, reverts := range []bool{false, true} {
			t.Run(fmt.Sprintf("write %d, reverts %t", write+1, reverts), func(t *testing.T) {
				t.Parallel()
				g := newSwapRig(t)
				require.NoError(t, g.Workload.Run(simworkload.App{Name: "web", Replicas: 2, On: []string{"edge"}}))
				acctest.Await(t, "the pods", func() bool { return g.Workload.Reports()["web"].FewestReady == 2 })

				g.writesLeft.Store(write + 1)
				_ = g.apply(g.successor) // After its last write a killed job has nothing left to fail at.
				require.LessOrEqual(t, g.writesLeft.Load(), int32(0), "the job was killed")
				stays, goes := g.successor, g.old
				if reverts {
					stays, goes = goes, stays
				}
				require.NoError(t, g.apply(stays))

				assert.Len(t, g.Workload.Nodes(stays), 1)
				assert.Empty(t, g.Workload.Nodes(goes))
				assert.NotContains(t, fmt.Sprint(g.Workload.Nodes("edge")), "fleetpool-")
				report := g.Workload.Reports()["web"]
				assert.GreaterOrEqual(t, report.FewestReady, 1)
				assert.Equal(t, []int{2, 0}, []int{report.Ready, report.Lost})
			})
		}
	}
}

func TestRolloutLastsUntilItsLastDetachHasEnded(t *testing.T) {
	g := newRig(t, `{}`)
	g.pf9.JoinWorkers(g.id, g.nodes[1:2])
	g.from[workersKey] = attr.StringList(g.nodes[1:2])
	var err error
	g.seen, err = readSnapshot(t.Context(), g.c, g.id, client.Freshness{})
	require.NoError(t, err)
	g.call.Rollout = &rollout.Runner{Limit: deadline.Limit{Duration: time.Minute}}
	g.Fault(sim.Fault{System: simpf9.System, Kind: sim.FailurePhase, Message: "late failure"})
	require.ErrorContains(t, g.run(t.Context()), "late failure")
	require.ErrorContains(t, g.call.Rollout.Err, "late failure")
}
