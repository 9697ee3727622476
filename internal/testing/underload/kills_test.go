package underload_test

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// step is a write, to a vendor or to the cluster.
type step struct {
	name string
	is   func(sim.Request) bool
}

func stepOf(name, method, inPath, inBody string) step {
	return step{name: name, is: func(r sim.Request) bool {
		return r.Method == method && strings.Contains(r.Path, inPath) && bytes.Contains(r.Body, []byte(inBody)) && r.Status/100 == 2
	}}
}

var (
	poolCreated    = stepOf("a pool's create", http.MethodPost, "pools", "")
	poolDeleted    = stepOf("a pool's delete", http.MethodDelete, "pools", "")
	cordoned       = stepOf("a cordon", http.MethodPatch, "/api/v1/nodes/", `"unschedulable":true`)
	excluded       = stepOf("a Node's exit from load balancers", http.MethodPatch, "/api/v1/nodes/", loadBalancerLabel+`":"fleetpool"`)
	evicted        = stepOf("an eviction", http.MethodPost, "/eviction", "")
	fleetModified  = stepOf("a change of a fleet", http.MethodPost, "", "Action=ModifyFleet")
	instancesEnded = stepOf("the end of instances", http.MethodPost, "", "Action=TerminateInstances")
	hostAttached   = stepOf("an attach", http.MethodPost, "/attach", "")
	hostDetached   = stepOf("a detach", http.MethodPost, "/detach", "")
)

// signalAfter runs an apply, and signals it when a server has done the step and the provider has not yet heard so.
// It passes every request to observe.
func (e *estate) signalAfter(s step, signal syscall.Signal, observe func(sim.Request)) {
	e.t.Helper()
	reached, signalled, ended := make(chan struct{}), make(chan struct{}), make(chan acctest.Result, 1)
	reach := sync.OnceFunc(func() { close(reached) })
	e.setOnReply(func(r sim.Request) {
		if observe(r); s.is(r) {
			reach()
			<-signalled
		}
	})
	applying := e.configured().StartApply()
	go func() { ended <- applying.Wait() }()
	select {
	case <-reached:
		applying.Signal(signal)
		close(signalled)
	case result := <-ended:
		close(signalled)
		require.FailNow(e.t, "the apply ended before "+s.name, result.Text)
	}
	<-ended
}

// changesThroughKills renews a resource's machines under load. Each apply but the last is killed after the next of the steps.
func (e *estate) changesThroughKills(r *resource, steps ...step) {
	e.t.Helper()
	c := r.cluster
	e.configured().Apply()
	c.Deploy(budgeted, unbudgeted)
	before := r.workers()
	r.changed = true
	e.workspace.Env["FLEETPOOL_ADOPT_EXISTING"] = "true"

	// A real pod starts slower than a rerun does. So that the rerun meets the replacement
	// of an evicted pod before it is Ready, none starts until the rerun has had the Lease for a while.
	var renewals atomic.Int32
	releasePods := func(r sim.Request) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.Path, "/leases/fleetpool") && renewals.Add(1) == 4 {
			c.HoldPods(false)
		}
	}
	for _, s := range steps {
		e.signalAfter(s, syscall.SIGKILL, releasePods)
		if s.name == evicted.name {
			renewals.Store(0)
			c.HoldPods(true)
		}
	}
	e.setOnReply(releasePods)
	e.workspace.Apply()
	c.keptTheBudget(e.t, r)
	e.isRenewed(r, before)
}

func killedRotationKeepsTheBudget(_ *testing.T, e *estate) {
	k := rosaHosted
	if e.cli == acctest.Terraform012 {
		k = rosaClassic
	}
	r := e.add(resource{kind: k, cluster: e.clusterFor(k), label: "web", method: byRotation, drain: drained})
	e.changesThroughKills(r, poolCreated, cordoned, excluded, evicted, poolDeleted, poolCreated, cordoned, evicted, poolDeleted)
}

func killedCreateBeforeDestroyKeepsTheBudget(_ *testing.T, e *estate) {
	r := e.add(resource{kind: tmcPool, cluster: e.clusterFor(tmcPool), label: "web", method: byCreateBeforeDestroy, drain: drained})
	e.changesThroughKills(r, poolCreated, cordoned, excluded, evicted, poolDeleted)
}

func killedDetachKeepsTheBudget(_ *testing.T, e *estate) {
	r := e.add(resource{kind: pf9Cluster, cluster: e.clusterFor(pf9Cluster), label: "web", drain: drained})
	e.changesThroughKills(r, hostAttached, cordoned, excluded, evicted, hostDetached)
}

func killedRollKeepsTheBudget(_ *testing.T, e *estate) {
	r := e.add(resource{kind: rollingFleet, cluster: e.clusterFor(rollingFleet), label: "web", drain: drained})
	e.changesThroughKills(r, evicted, fleetModified, instancesEnded)
}
