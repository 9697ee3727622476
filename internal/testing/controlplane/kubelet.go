package controlplane

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	passPause     = 40 * time.Millisecond
	machinesAge   = 75 * time.Millisecond
	callsInFlight = 8
)

// census lets the clusters of one simulator share a list of its machines.
type census struct {
	*sim.Server

	mu       sync.Mutex
	listed   []sim.Machine
	listedAt time.Time
}

func (c *census) machines(age time.Duration) []sim.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.listedAt) >= age {
		c.listed, c.listedAt = c.Machines(), time.Now()
	}
	return c.listed
}

// kubelet plays the kubelet of every machine of a cluster, and the cloud controller that deletes the Node of one that is gone.
type kubelet struct {
	Options
	plane   *Plane
	cluster string
	server  *census
	pods    *podWatch
	held    atomic.Bool

	// mu lets one pass run at a time.
	mu sync.Mutex
	// members are by machine ID, and sets by [sim.MachineSet.ID].
	members map[string]*member
	sets    map[string]owner
	// actedOn has the revision of each pod that we last wrote to, since the watch shows a write only later.
	actedOn map[string]int
	// apps are those of [Cluster.Run], by name.
	apps map[string]*app
}

// member is a running machine.
type member struct {
	sim.Machine
	seenAt time.Time
	joined bool
	// trouble is why its Node is not Ready. It, labels and taints are as the Node has them.
	trouble string
	labels  map[string]string
	taints  []sim.Taint
}

func newKubelet(p *Plane, cluster string, server *census, opts Options, pods *podWatch) *kubelet {
	return &kubelet{Options: opts, plane: p, cluster: cluster, server: server, pods: pods, members: map[string]*member{}, sets: map[string]owner{}, apps: map[string]*app{}}
}

func (k *kubelet) run(ctx context.Context) error {
	for {
		if err := k.pass(ctx, machinesAge); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(passPause):
		}
	}
}

// pass ends the pods of a machine that is gone before a new one can take the name of its Node.
func (k *kubelet) pass(ctx context.Context, age time.Duration) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	gone := k.observe(k.server.machines(age))
	if err := each(gone, func(m *member) error { return k.deleteNode(ctx, m) }); err != nil {
		return err
	}
	if err := k.runPods(ctx); err != nil {
		return err
	}
	if err := k.operate(ctx); err != nil {
		return err
	}
	if err := k.syncMachineSets(ctx); err != nil {
		return err
	}
	return each(k.behind(), func(m *member) error { return k.report(ctx, m) })
}

// observe takes in the machines that run now, and returns those whose Node must go.
func (k *kubelet) observe(machines []sim.Machine) (gone []*member) {
	running := map[string]*member{}
	for _, machine := range machines {
		if k.Joins != nil && !k.Joins(machine) {
			continue
		}
		m := cmp.Or(k.members[machine.ID], &member{seenAt: time.Now()})
		if m.KeepsLabels {
			machine.Labels, machine.Taints = m.Labels, m.Taints
		}
		if f, struck := k.server.Strikes(sim.NodeNotReady, machine); struck {
			machine.Trouble = cmp.Or(f.Message, "container runtime network not ready")
		}
		m.Machine, running[machine.ID] = machine, m
	}
	for id, m := range k.members {
		if running[id] == nil && m.joined {
			gone = append(gone, m)
		}
	}
	k.members = running
	return gone
}

// behind lists the machines whose Node is missing or out of date.
func (k *kubelet) behind() []*member {
	return slices.DeleteFunc(slices.Collect(maps.Values(k.members)), func(m *member) bool {
		if m.joined {
			return m.trouble == m.Trouble && maps.Equal(m.labels, m.Labels) && slices.Equal(m.taints, m.Taints)
		}
		_, struck := k.server.Strikes(sim.NodeNeverJoins, m.Machine)
		return struck || time.Since(m.seenAt) < k.JoinDelay
	})
}

type podAction int

const (
	leavePod podAction = iota
	startPod
	markPodUnready
	finishPod
	endPod
)

// actionFor says what happens to a pod. node is nil if the pod's is gone.
func (k *kubelet) actionFor(pod Pod, node *member) podAction {
	switch {
	case pod.Node == "":
		return leavePod
	case node == nil, pod.Terminating && node.trouble != sim.KubeletSilent:
		return endPod
	case pod.Finished:
		return leavePod
	}
	runs, done := k.apps[pod.App].course(node, time.Since(pod.boundAt)-k.PodStart)
	runs = runs && node.trouble == ""
	switch {
	case done && node.trouble != sim.KubeletSilent:
		return finishPod
	case pod.Ready && !runs:
		return markPodUnready
	case !pod.Ready && runs && !k.held.Load():
		return startPod
	}
	return leavePod
}

// runPods ends pods before it starts any, so that a loss is never hidden by a start of the same moment.
func (k *kubelet) runPods(ctx context.Context) error {
	pods := k.pods.all()
	if len(pods) == 0 {
		return nil
	}
	nodes := map[string]*member{}
	for _, m := range k.members {
		if m.joined {
			nodes[nodeName(k.cluster, m.Machine)] = m
		}
	}
	due, actedOn := map[podAction][]Pod{}, map[string]int{}
	for _, pod := range pods {
		if action := k.actionFor(pod, nodes[pod.Node]); action != leavePod {
			if action == endPod && !pod.Terminating {
				k.pods.noteLost(pod.UID)
			}
			actedOn[pod.UID] = pod.revision
			if k.actedOn[pod.UID] != pod.revision {
				due[action] = append(due[action], pod)
			}
		}
	}
	k.actedOn = actedOn
	for _, action := range []podAction{endPod, markPodUnready, finishPod, startPod} {
		if err := each(due[action], func(pod Pod) error { return k.act(ctx, pod, action) }); err != nil {
			return err
		}
	}
	return nil
}

// act names the pod's UID, since a StatefulSet gives a replacement the same name.
func (k *kubelet) act(ctx context.Context, pod Pod, action podAction) error {
	path := k.pods.path + "/" + pod.Name
	overtaken := []int{http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity}
	if action == endPod {
		var options struct {
			GraceSeconds  int      `json:"gracePeriodSeconds"`
			Preconditions metadata `json:"preconditions"`
		}
		options.Preconditions.UID = pod.UID
		return k.plane.send(ctx, http.MethodDelete, path, options, nil, overtaken...)
	}
	ready := condition{Type: "Ready", Status: "True", TransitionAt: timestamp()}
	if action != startPod {
		ready.Status = "False"
	}
	var patch wirePod
	patch.Metadata.UID, patch.Status.Phase = pod.UID, "Running"
	patch.Status.Started = pod.boundAt.UTC().Format(time.RFC3339)
	if action == finishPod {
		patch.Status.Phase = "Succeeded"
	}
	patch.Status.Conditions = []condition{{Type: "PodScheduled", Status: "True"}, ready}
	return k.plane.send(ctx, http.MethodPatch, path+"/status", patch, nil, overtaken...)
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }

func each[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(callsInFlight)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
