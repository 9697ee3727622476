package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// model is a cluster in memory. An evicted pod ends after a second, and its replacement is Ready after three.
type model struct {
	mu    sync.Mutex
	nodes []workload.Node
	pods  []workload.Pod
	// minReady is the budget of each owner that has one.
	minReady map[string]int
	// twoBudgets is the owner whose pods can never be evicted, and forbidden says that no Node may be changed.
	twoBudgets string
	forbidden  bool
	// makesNone are the owners that replace no pod.
	makesNone []string

	made    int
	evicted []string
	fewest  map[string]int
	turn    chan struct{}
	// afterWrite runs, with the lock held, after each change and eviction.
	afterWrite func()
}

func newModel(nodes ...string) *model {
	m := &model{minReady: map[string]int{}, fewest: map[string]int{}, turn: make(chan struct{}, 1), afterWrite: func() {}}
	for _, name := range nodes {
		m.nodes = append(m.nodes, workload.Node{Name: name, UID: name, Ready: true, Labels: map[string]string{}, Annotations: map[string]string{}})
	}
	return m
}

func (m *model) node(name string) *workload.Node {
	return &m.nodes[slices.IndexFunc(m.nodes, func(n workload.Node) bool { return n.Name == name })]
}

// run adds a Ready pod of the owner, which may be "", to each of the Nodes.
func (m *model) run(kind, owner string, nodes ...string) *workload.Pod {
	for _, node := range nodes {
		m.made++
		name := fmt.Sprint(cmp.Or(owner, "bare"), "-", m.made)
		m.pods = append(m.pods, workload.Pod{
			Namespace: "shop", Name: name, UID: name, Node: node, Ready: true, Created: time.Now(),
			Controller: workload.Owner{APIVersion: "apps/v1", Kind: kind, Name: owner, UID: owner},
		})
	}
	return &m.pods[len(m.pods)-1]
}

func (m *model) serving(owner string) (n int) {
	for _, pod := range m.pods {
		if pod.Controller.UID == owner && isServing(pod) {
			n++
		}
	}
	return n
}

func (m *model) drain(settings Settings, names ...string) *Drain {
	settings.Timeout, settings.BatchSize = cmp.Or(settings.Timeout, time.Minute), max(settings.BatchSize, 1)
	return &Drain{Settings: settings, Cluster: m, Nodes: func(context.Context) (all []workload.Node, _ error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, name := range names {
			node := *m.node(name)
			node.Labels, node.Annotations = maps.Clone(node.Labels), maps.Clone(node.Annotations)
			all = append(all, node)
		}
		return all, nil
	}}
}

func (m *model) PodsOn(ctx context.Context, node string) ([]workload.Pod, error) {
	pods, err := m.PodsIn(ctx, "")
	return slices.DeleteFunc(pods, func(pod workload.Pod) bool { return pod.Node != node }), err
}

func (m *model) PodsIn(ctx context.Context, _ string) ([]workload.Pod, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.pods), ctx.Err()
}

func (m *model) Evict(ctx context.Context, pod workload.Pod, how workload.Eviction) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	owner, i := pod.Controller.UID, slices.IndexFunc(m.pods, func(p workload.Pod) bool { return p.UID == pod.UID })
	switch needed, covered := m.minReady[owner]; {
	case ctx.Err() != nil, i < 0, m.pods[i].Terminating:
		return ctx.Err()
	case owner != "" && owner == m.twoBudgets:
		return workload.ErrManyBudgets
	case covered && m.serving(owner) <= needed:
		return &workload.BudgetError{Message: fmt.Sprintf("budget %s needs %d healthy pods and has %d", owner, needed, m.serving(owner))}
	case how.DryRun:
		return nil
	}
	m.pods[i].Terminating, m.evicted = true, append(m.evicted, pod.Name)
	if fewest, seen := m.fewest[owner]; !seen || m.serving(owner) < fewest {
		m.fewest[owner] = m.serving(owner)
	}
	m.replace(pod)
	m.afterWrite()
	return nil
}

func (m *model) replace(old workload.Pod) {
	successor := ""
	if old.Controller.UID != "" && !slices.Contains(m.makesNone, old.Controller.UID) {
		pod := m.run(old.Controller.Kind, old.Controller.UID, "")
		pod.Ready, pod.Trouble = false, "Pending: no room"
		if i := slices.IndexFunc(m.nodes, func(n workload.Node) bool { return n.Ready && !n.Unschedulable }); i >= 0 {
			pod.Node, successor = m.nodes[i].Name, pod.UID
		}
	}
	ends := m.node(old.Node).Ready
	time.AfterFunc(time.Second, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.pods = slices.DeleteFunc(m.pods, func(p workload.Pod) bool { return p.UID == old.UID && ends })
	})
	time.AfterFunc(3*time.Second, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for i := range m.pods {
			m.pods[i].Ready = m.pods[i].Ready || m.pods[i].UID == successor
		}
	})
}

func (m *model) MayChangeNode(context.Context, workload.Node) error {
	if m.forbidden {
		return errors.New("cannot patch nodes")
	}
	return nil
}

func (m *model) ChangeNode(ctx context.Context, node workload.Node, change workload.NodeChange) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	stored := m.node(node.Name)
	if change.Unschedulable != nil {
		stored.Unschedulable = *change.Unschedulable
	}
	merge(stored.Labels, change.Labels)
	merge(stored.Annotations, change.Annotations)
	m.afterWrite()
	return nil
}

func merge(into map[string]string, changes map[string]*string) {
	for key, value := range changes {
		if delete(into, key); value != nil {
			into[key] = *value
		}
	}
}

func (m *model) TakeTurn(ctx context.Context) (func(), error) {
	select {
	case m.turn <- struct{}{}:
		return func() { <-m.turn }, nil
	case <-ctx.Done():
		return nil, client.Stopped(ctx)
	}
}
