package underload_test

import (
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// typicalApps is a small production cluster, with the fewest Ready pods that each app may ever have.
func typicalApps() (apps []workload.App, fewest map[string]int) {
	fewest = map[string]int{}
	add := func(app workload.App, least int) {
		apps, fewest[app.Name] = append(apps, app), least
	}
	add(workload.App{Name: "coredns", Replicas: 2, MinAvailable: 1}, 1)
	add(workload.App{Name: "ingress", Replicas: 2, MinAvailable: 1, MinReadySeconds: 1}, 1)
	add(workload.App{Name: "db-operator", Replicas: 1}, 1)
	add(workload.App{Name: "db", Kind: workload.Operator, Replicas: 3}, 2)
	add(workload.App{Name: "broker", Kind: workload.StatefulSet, Replicas: 3, MinAvailable: 2}, 2)
	for i := range 20 {
		service := workload.App{Name: fmt.Sprint("service-", i), Replicas: 1 + i%3, Packed: i%5 == 0}
		if i%2 == 0 {
			service.MinAvailable = max(service.Replicas-1, 1)
		}
		add(service, max(service.Replicas-1, 1))
	}
	return apps, fewest
}

func typicalClusterIsRotated(t *testing.T, e *estate) {
	typicalClusterOutlastsKills(t, e, rosaHosted, byRotation)
}

func typicalClusterIsRolled(t *testing.T, e *estate) {
	typicalClusterOutlastsKills(t, e, rollingFleet, inPlace)
}

// typicalClusterOutlastsKills replaces every Node, and kills the job after each step that no earlier job has taken.
func typicalClusterOutlastsKills(t *testing.T, e *estate, k *kind, how method) {
	c := e.addCluster(controlplane.Readiness | controlplane.Drain | controlplane.StartFirst)
	r := e.add(resource{kind: k, cluster: c, label: "all", size: 3, method: how, drain: "drain { start_first = true }"})
	e.configured().Apply()
	before := r.workers()

	apps, fewest := typicalApps()
	require.NoError(t, c.Run(append(apps,
		workload.App{Name: "cni", Kind: workload.DaemonSet, Start: sim.Duration(time.Second)},
		workload.App{Name: "csi", Kind: workload.DaemonSet, Start: sim.Duration(2 * time.Second)})...))
	var whole []controlplane.Workload
	for _, app := range apps {
		whole = append(whole, controlplane.Workload{Name: app.Name, Replicas: app.Replicas})
	}
	c.AwaitWhole(whole...)

	r.changed = true
	taken, kills := map[string]bool{}, 0
	for ; ; kills++ {
		if kills%10 == 0 { // As a CronJob would.
			require.NoError(t, c.Run(workload.App{Name: fmt.Sprint("cron-", kills), Kind: workload.Job, RunsFor: sim.Duration(3 * time.Second)}))
		}
		if e.killAfterANewStep(taken) {
			break
		}
		c.HoldLease("fleetpool", "") // Other tests wait for a killed job's Lease to expire.
	}
	t.Logf("%d kills", kills)

	assert.Greater(t, kills, 15)
	for app, least := range fewest {
		assert.GreaterOrEqual(t, c.Fewest(app), least, "the fewest Ready pods of %s", app)
	}
	assert.Empty(t, c.writes().Where(func(r sim.Request) bool { return stepOf("", http.MethodPost, "/pods/cron-", "").is(r) }), "evictions of Jobs")
	assert.Empty(t, c.refusals())
	assert.Empty(t, c.touched())
	assert.Empty(t, c.LeaseAnnotations("fleetpool"))
	c.AwaitWhole(whole...)
	e.isRenewed(r, before)
}

// killAfterANewStep runs an apply, and reports whether it ended by itself.
func (e *estate) killAfterANewStep(taken map[string]bool) (finished bool) {
	e.t.Helper()
	released := stepOf("a pod's release", http.MethodPatch, "/pods/", "")
	var mu sync.Mutex
	reached, killed, ended := make(chan struct{}), make(chan struct{}), make(chan acctest.Result, 1)
	reach := sync.OnceFunc(func() { close(reached) })
	e.setOnReply(func(r sim.Request) {
		for _, s := range []step{poolCreated, poolDeleted, fleetModified, instancesEnded, cordoned, excluded, released, evicted} {
			key := s.name + r.Path
			if r.System != sim.Workload {
				key += string(r.Body)
			}
			mu.Lock()
			isNew := s.is(r) && !taken[key]
			taken[key] = taken[key] || isNew
			mu.Unlock()
			if isNew {
				reach()
				<-killed
			}
		}
	})
	applying := e.configured().StartApply()
	go func() { ended <- applying.Wait() }()
	select {
	case <-reached:
		applying.Signal(syscall.SIGKILL)
		close(killed)
		<-ended
		return false
	case result := <-ended:
		close(killed)
		require.Zero(e.t, result.Code, result.Text)
		return true
	}
}
