package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	// appLabel tells which workload a pod is of.
	appLabel = "app"

	// No scheduler has that name, so this pod is only ever an event in the watch.
	markerName = "marker"
	markerPod  = `{apiVersion: v1, kind: Pod, metadata: {name: marker}, spec: {schedulerName: none, containers: [{name: main, image: none}]}}`
)

// Pod is a pod as the watch last saw it.
type Pod struct {
	Name, UID, Node string
	// App is its label of that name.
	App                          string
	Ready, Terminating, Finished bool

	revision int
	boundAt  time.Time
	role     string
}

func (p Pod) serves() bool { return p.Ready && !p.Terminating }

// podWatch sees every change of a namespace's pods, so no dip in the number of Ready ones escapes it.
type podWatch struct {
	plane *Plane
	path  string

	mu       sync.Mutex
	revision int
	pods     map[string]Pod
	// serving and fewest are by app.
	serving, fewest map[string]int
	// lost has the UID of each pod whose machine has ended.
	lost     map[string]bool
	departed func(workload.Departure)
}

func newPodWatch(tb testing.TB, p *Plane, namespace string) *podWatch {
	tb.Helper()
	w := &podWatch{plane: p, path: collection("v1", namespace, "Pod"), pods: map[string]Pod{}, serving: map[string]int{}, fewest: map[string]int{}}
	w.lost, w.departed = map[string]bool{}, func(workload.Departure) {}
	var empty list[wirePod]
	require.NoError(tb, p.send(tb.Context(), http.MethodGet, w.path, nil, &empty))
	w.revision = empty.Metadata.revision()
	p.apply(tb, namespace, markerPod)
	return w
}

// run goes on from the last event whenever the server ends the watch.
func (w *podWatch) run(ctx context.Context) error {
	for {
		if err := w.follow(ctx); !errors.Is(err, io.EOF) {
			return err
		}
	}
}

func (w *podWatch) follow(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s%s?watch=true&resourceVersion=%d", w.plane.URL, w.path, w.seen()), nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+w.plane.Token)
	resp, err := w.plane.Transport().RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	for events := json.NewDecoder(resp.Body); ; {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		var pod wirePod
		if json.Unmarshal(event.Object, &pod) != nil || event.Type == "ERROR" {
			return fmt.Errorf("the server sent %s", event.Object)
		}
		w.record(pod, event.Type == "DELETED")
	}
}

func (w *podWatch) record(wire wirePod, deleted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := wire.Metadata
	w.revision = m.revision()
	if m.Name == markerName {
		return
	}
	before := w.pods[m.UID]
	now := Pod{
		Name: m.Name, UID: m.UID, Node: wire.Spec.NodeName, App: m.Labels[appLabel], role: m.Labels[roleLabel], revision: w.revision, boundAt: before.boundAt,
		Ready: isReady(wire.Status.Conditions), Terminating: m.Deleted != "" || deleted,
		Finished: wire.Status.Phase == "Succeeded" || wire.Status.Phase == "Failed",
	}
	if before.Node == "" {
		now.boundAt = time.Now()
	}
	w.pods[m.UID] = now
	if deleted {
		delete(w.pods, m.UID)
	}
	if before.serves() {
		w.serving[before.App]--
	}
	if now.serves() {
		w.serving[now.App]++
	}
	w.fewest[before.App] = min(w.fewest[before.App], w.serving[before.App])
	if before.serves() && now.Terminating {
		w.departed(workload.Departure{App: now.App, Pod: now.Name, Lost: w.lost[now.UID], Left: w.serving[now.App]})
	}
}

func (w *podWatch) noteLost(uid string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lost[uid] = true
}

func (w *podWatch) seen() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.revision
}

func (w *podWatch) all() []Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.pods))
}

func (w *podWatch) count(app string) (serving, fewest int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.serving[app], w.fewest[app]
}

func (w *podWatch) resetFewest(app string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fewest[app] = w.serving[app]
}

// catchUp returns when the watch has seen all that has happened so far.
func (w *podWatch) catchUp(tb testing.TB) {
	tb.Helper()
	var marker object
	touch := object{Metadata: metadata{Annotations: map[string]string{"touched": time.Now().String()}}}
	require.NoError(tb, w.plane.send(tb.Context(), http.MethodPatch, w.path+"/"+markerName, touch, &marker))
	acctest.Await(tb, "the watch to catch up", func() bool { return w.seen() >= marker.Metadata.revision() })
}
