package workload

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// kind is one collection that a view holds.
type kind struct {
	ref       kube.Ref
	newObject func() runtime.Object
	list      func(context.Context, *Client) (kube.Listed[runtime.Object], error)
	held      func(*View) []Object
}

func kindOf[Wire any, P interface {
	*Wire
	runtime.Object
}](apiVersion, resource string, held func(*View) []Object) kind {
	ref := kube.Ref{APIVersion: apiVersion, Resource: resource}
	return kind{
		ref: ref, held: held, newObject: func() runtime.Object { return P(new(Wire)) },
		list: func(ctx context.Context, c *Client) (kube.Listed[runtime.Object], error) {
			return list(ctx, c, ref, nil, func(item *Wire) runtime.Object { return listItem{Compact(P(item))} })
		},
	}
}

var watchedKinds = []kind{
	kindOf[corev1.Node]("v1", "nodes", func(v *View) []Object { return objects(v.Nodes()) }),
	kindOf[corev1.Pod]("v1", "pods", func(v *View) []Object { return objects(v.Pods()) }),
	kindOf[corev1.Service]("v1", "services", func(v *View) []Object { return objects(v.nodePorts.all()) }),
	kindOf[corev1.PersistentVolumeClaim]("v1", "persistentvolumeclaims", func(v *View) []Object { return objects(v.claims.all()) }),
	kindOf[corev1.PersistentVolume]("v1", "persistentvolumes", func(v *View) []Object { return objects(maps.Values(v.volumes)) }),
	kindOf[appsv1.Deployment]("apps/v1", "deployments", controllersOf(Deployment)),
	kindOf[appsv1.ReplicaSet]("apps/v1", "replicasets", controllersOf(ReplicaSet)),
	kindOf[appsv1.StatefulSet]("apps/v1", "statefulsets", controllersOf(StatefulSet)),
	kindOf[appsv1.DaemonSet]("apps/v1", "daemonsets", controllersOf(DaemonSet)),
	kindOf[policyv1.PodDisruptionBudget]("policy/v1", "poddisruptionbudgets", func(v *View) []Object { return objects(v.budgets.all()) }),
}

func objects[T Object](all iter.Seq[T]) (list []Object) {
	for object := range all {
		list = append(list, object)
	}
	return list
}

func controllersOf(kind string) func(*View) []Object {
	return func(v *View) []Object {
		return slices.DeleteFunc(objects(maps.Values(v.controllers)), func(o Object) bool { return o.(*Controller).Kind != kind })
	}
}

// listItem carries an object through a reflector, which takes only a [runtime.Object].
type listItem struct{ Object }

func (listItem) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (i listItem) DeepCopyObject() runtime.Object { return i }

// liveView is a view that one reflector for each kind keeps current, from its first use to the end of the process.
type liveView struct {
	start sync.Once
	stop  context.CancelFunc

	mu   sync.RWMutex
	view *View
	// behind has the kinds whose watch is not open, with the cause if there has been a failure.
	behind  map[string]error
	changed chan struct{}
}

func newLiveView() *liveView {
	w := &liveView{view: NewView(), behind: map[string]error{}, changed: make(chan struct{}), stop: func() {}}
	for _, k := range watchedKinds {
		w.behind[k.ref.Resource] = nil
	}
	return w
}

// Look shows the cluster's view to read, and returns a channel that is closed at the next change. The first look
// lists the cluster. While a watch is failing, read is not called, since the view would hide what has gone wrong since.
func (c *Client) Look(ctx context.Context, read func(*View)) (changed <-chan struct{}, _ error) {
	w := c.watch
	w.start.Do(func() {
		ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
		w.stop = stop
		for _, k := range watchedKinds {
			f := &feed{kind: k, c: c}
			go cache.NewReflectorWithOptions(f, k.newObject(), f, cache.ReflectorOptions{Name: k.ref.Resource}).RunWithContext(ctx)
		}
	})
	for {
		changed, current, err := w.readIfCurrent(read)
		if current || err != nil {
			return changed, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, client.Stopped(ctx)
		}
	}
}

// Close ends the watches.
func (c *Client) Close() { c.watch.stop() }

func (w *liveView) readIfCurrent(read func(*View)) (changed <-chan struct{}, current bool, _ error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, k := range watchedKinds {
		if err := w.behind[k.ref.Resource]; err != nil {
			return w.changed, false, err
		}
	}
	if len(w.behind) == 0 {
		read(w.view)
	}
	return w.changed, len(w.behind) == 0, nil
}

func (w *liveView) nodes() (nodes []Node, watched bool) {
	_, watched, _ = w.readIfCurrent(func(v *View) {
		nodes = make([]Node, 0, len(v.nodes))
		for node := range v.Nodes() {
			nodes = append(nodes, *node)
		}
	})
	return nodes, watched
}

func (w *liveView) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	close(w.changed)
	w.changed = make(chan struct{})
}

// feed is both ends of one kind's reflector: its [cache.ListerWatcher] and its [cache.ReflectorStore].
type feed struct {
	kind
	c *Client
}

func (f *feed) setBehind(cause error) {
	f.c.watch.change(func() { f.c.watch.behind[f.ref.Resource] = cause })
}

// ListWithContext ignores the options. A reflector asks for the server's cached copy, which comes in one piece however large.
func (f *feed) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	listed, err := f.list(ctx, f.c)
	if err != nil {
		f.setBehind(err)
	}
	return &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: listed.Version}, Items: listed.Items}, err
}

// WatchWithContext retries by itself, since after an error the reflector would list the whole cluster again.
func (f *feed) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	for attempt := 0; ; attempt++ {
		events, err := f.c.api.Watch(ctx, f.ref, options.ResourceVersion, f.newObject)
		if err == nil {
			f.c.watch.change(func() { delete(f.c.watch.behind, f.ref.Resource) })
			return watch.NewStreamWatcher(stream{events, f, new(sync.Once)}, apierrors.NewClientErrorReporter(http.StatusInternalServerError, "watch", "ClientWatchDecoding")), nil
		}
		if kube.HasStatus(err, http.StatusGone) {
			return nil, err
		}
		// A first failure is often a token that has just expired, or a server that has just restarted.
		if attempt > 2 || (attempt > 0 && !Unreachable(err)) {
			f.setBehind(fmt.Errorf("watching the %s of %s: %w", f.ref.Resource, f.c.Name, err))
		}
		if client.Sleep(ctx, client.Backoff(attempt)) != nil {
			return nil, err
		}
	}
}

// A reflector calls only the forms with a context, and asks for these too.
func (f *feed) List(metav1.ListOptions) (runtime.Object, error)   { return nil, errors.ErrUnsupported }
func (f *feed) Watch(metav1.ListOptions) (watch.Interface, error) { return nil, errors.ErrUnsupported }

// IsWatchListSemanticsUnSupported makes the reflector list, which clusters of every version can do.
func (f *feed) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed) Add(object any) error { return f.Update(object) }

func (f *feed) Update(object any) error {
	compact := Compact(object.(runtime.Object))
	f.c.watch.change(func() { f.c.watch.view.Put(compact) })
	return nil
}

func (f *feed) Delete(object any) error {
	compact := Compact(object.(runtime.Object))
	f.c.watch.change(func() { f.c.watch.view.Drop(compact) })
	return nil
}

func (f *feed) Replace(items []any, _ string) error {
	view := f.c.watch.view
	f.c.watch.change(func() {
		for _, old := range f.held(view) {
			view.Drop(old)
		}
		for _, item := range items {
			view.Put(item.(listItem).Object)
		}
	})
	return nil
}

func (f *feed) Resync() error { return nil }

// stream marks its kind as behind as soon as the request ends, and only once: by the time
// that a stopped watcher reads again, the reflector may have opened the next.
type stream struct {
	*kube.Events
	feed  *feed
	ended *sync.Once
}

func (s stream) Decode() (watch.EventType, runtime.Object, error) {
	action, object, err := s.Events.Decode()
	if err != nil || action == watch.Error {
		s.ended.Do(func() { s.feed.setBehind(nil) })
	}
	return action, object, err
}
