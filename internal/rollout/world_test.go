package rollout_test

import (
	"context"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

// world is a cluster, and the object of one kind of rollout under it.
type world struct {
	*cluster
	t         *testing.T
	kind      kind
	settings  drain.Settings
	soak      time.Duration
	doubt     string
	checks    []gate.Check
	rollsBack bool
	// neverTurns has the vendor's side decline to go back, as it does in a shrink.
	neverTurns bool

	// These are a fleet's.
	setting       roll.Setting
	template, tag string
	// listedUntil is when each host that is being detached has left. A swap's record is in tag.
	listedUntil map[string]time.Time
}

// inWorld runs a test on three old machines, with the default settings.
func inWorld(t *testing.T, k kind, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			cluster: &cluster{notes: map[string]string{}}, t: t, kind: k, setting: roll.Setting{Target: roll.Target{Total: size}}, template: oldImage,
			listedUntil: map[string]time.Time{},
			settings:    drain.Settings{Timeout: 15 * time.Minute, OnNoRoom: drain.FailOnNoRoom, BatchSize: 1, MaxUnavailable: share.Share{Percent: 25}, LoadBalancerDelay: time.Minute},
		}
		ctx, stop := context.WithCancel(t.Context())
		defer time.Sleep(time.Hour) // Lets every timer of a job run out.
		defer stop()
		go w.run(ctx)
		w.addPool(ours, oldImage)
		test(w)
		w.do(func() { assert.Empty(t, w.offences) })
	})
}

func forEach(t *testing.T, kinds []kind, test func(*world)) {
	t.Helper()
	t.Parallel()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { inWorld(t, k, test) })
	}
}

func (w *world) addPool(name, image string) {
	for range size {
		time.Sleep(time.Millisecond)
		w.do(func() { w.launch(name, image) })
	}
	time.Sleep(bootTime + 2*tick)
}

// start runs an app until it is Ready. A DaemonSet's pods are not counted.
func (w *world) start(a app) *app {
	w.do(func() { w.apps = append(w.apps, &a) })
	time.Sleep(max(a.startsIn, startTime) + a.minReady + 2*tick)
	w.do(func() { a.fewest = w.ready(&a) })
	return &a
}

func (w *world) deploy(a app) *app {
	a.kind = workload.Deployment
	return w.start(a)
}

// result is how an apply ended.
type result struct {
	rollout.Outcome
	writes int
	took   time.Duration
}

func (w *world) applyWith(key string, run func(context.Context, *rollout.Runner, *job) error, afterWrite func(*job)) result {
	ctx, stop := context.WithCancel(w.t.Context())
	defer stop()
	j, began := &job{cluster: w.cluster, afterWrite: afterWrite, stop: stop}, time.Now()
	runner := rollout.Runner{
		Subject: "pool", Key: key, Limit: deadline.Limit{Duration: 10 * time.Minute}, Drain: &w.settings, Checks: w.checks, RollsBack: w.rollsBack,
		Connect: func(context.Context) (drain.Cluster, error) { return j, nil },
	}
	err := run(ctx, &runner, j)
	took := time.Since(began)
	time.Sleep(2 * tick)
	runner.Err = err // A swap may fail outside its runner.
	return result{runner.Outcome, j.writes, took}
}

func (w *world) applyImage(image string, afterWrite func(*job)) result {
	if prepare := w.kind.prepare; prepare != nil {
		w.kind.prepare = nil
		prepare(w)
	}
	return w.applyWith(ours, func(ctx context.Context, r *rollout.Runner, j *job) error {
		return w.kind.run(ctx, r, server{w, j, image})
	}, afterWrite)
}

func (w *world) apply() result  { return w.applyImage(newImage, nil) }
func (w *world) revert() result { return w.applyImage(oldImage, nil) }

// when runs something once, after the first write at which a condition holds.
func when(holds func() bool, then func(*job)) func(*job) {
	done := false
	return func(j *job) {
		if !done && holds() {
			done = true
			then(j)
		}
	}
}

func (w *world) nodesWhere(holds func(*node) bool) (nodes []*node) {
	return slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return !holds(n) })
}

func (w *world) oldMachines() (count int) {
	w.do(func() { count = len(w.nodesWhere(func(n *node) bool { return n.image == oldImage })) })
	return count
}

// seen is a copy of an app as it is now.
func (w *world) seen(a *app) (now app, ready int) {
	w.do(func() { now, ready = *a, w.ready(a) })
	return now, ready
}

// kept requires that an app has never had fewer pods Ready, has lost none with a machine, and is whole now.
func (w *world) kept(a *app, fewest int) {
	w.t.Helper()
	now, ready := w.seen(a)
	require.GreaterOrEqual(w.t, now.fewest, fewest, "the fewest Ready pods of %s", a.name)
	require.Zero(w.t, now.lost, "pods of %s that ended with a machine", a.name)
	require.Equal(w.t, now.replicas, ready, "the Ready pods of %s", a.name)
}

func (w *world) evicted(a *app) int {
	now, _ := w.seen(a)
	return now.evicted
}

// unmarked requires that no Node and no pod has anything of ours.
func (w *world) unmarked() {
	w.t.Helper()
	w.do(func() {
		for _, n := range w.nodes {
			assert.False(w.t, n.cordoned, "%s is cordoned", n.name)
			assert.Empty(w.t, n.notes, n.name)
			assert.Empty(w.t, n.taints, n.name)
			assert.NotContains(w.t, n.labels, corev1.LabelNodeExcludeBalancers, n.name)
		}
		assert.Empty(w.t, w.podsWhere(func(p *pod) bool { return p.hash == "" && !p.terminating() }), "pods with no owner")
	})
}

// finished requires a green apply that has left nothing behind.
func (w *world) finished(r result) {
	w.t.Helper()
	w.green(r)
	require.Equal(w.t, w.kind.left, w.oldMachines())
}

func (w *world) green(r result) {
	w.t.Helper()
	require.NoError(w.t, r.Err)
	w.unmarked()
	w.do(func() {
		assert.Empty(w.t, w.notes, "the Lease")
		assert.Empty(w.t, w.tag)
	})
}

// failed requires a red apply that has removed no old machine, and has left no mark.
func (w *world) failed(r result, causes ...string) {
	w.t.Helper()
	for _, cause := range causes {
		require.ErrorContains(w.t, r.Err, cause)
	}
	require.Equal(w.t, size, w.oldMachines())
	w.unmarked()
}

const never = time.Duration(math.MaxInt64 / 2)
