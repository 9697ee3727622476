package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// app is one of the simulator's apps, run by Kubernetes' own controllers.
type app struct {
	workload.App
	podSpec tree
}

// course says how a pod fares, that long after one of no app would be Ready. The app may be nil.
func (p *app) course(node *member, age time.Duration) (runs, done bool) {
	if p == nil {
		return age >= 0, false
	}
	var mishap workload.Mishap
	if slices.ContainsFunc(p.Mishap.On, node.AnswersTo) {
		mishap = p.Mishap
	}
	age -= time.Duration(p.Start + mishap.Delay)
	crashed := mishap.CrashAfter > 0 && age >= time.Duration(mishap.CrashAfter)
	return age >= 0 && !mishap.NeverReady && !crashed, p.RunsFor > 0 && age >= time.Duration(p.RunsFor)
}

// Run starts apps as the simulated cluster does, in the cluster's namespace. It takes their Kind, Replicas, Selector, Packed,
// a toleration of every taint, MinAvailable, MinReadySeconds, RunsFor, a Mishap that names its Nodes, and a Start that adds to the cluster's.
func (c *Cluster) Run(apps ...workload.App) error {
	c.tb.Helper()
	for _, wanted := range apps {
		if err := wanted.Check(); err != nil {
			return err
		}
		wanted.Kind, wanted.Replicas = cmp.Or(wanted.Kind, workload.Deployment), cmp.Or(wanted.Replicas, 1)
		p := &app{App: wanted, podSpec: c.podSpecOf(wanted)}
		c.kubelet.mu.Lock()
		c.kubelet.apps[p.Name] = p
		c.kubelet.mu.Unlock()
		for _, o := range p.objects() {
			text, err := json.Marshal(o)
			require.NoError(c.tb, err)
			c.Apply(string(text))
		}
	}
	return nil
}

func (c *Cluster) podSpecOf(p workload.App) tree {
	spec := tree{"containers": []tree{{"name": "main", "image": "none"}}, "nodeSelector": sim.Merged(p.Selector, map[string]string{ClusterLabel: c.Name})}
	if slices.Contains(p.Tolerates, workload.EveryTaint) || p.Kind == workload.DaemonSet {
		spec["tolerations"] = []tree{{"operator": "Exists"}}
	}
	if p.Packed {
		together := tree{"topologyKey": "kubernetes.io/hostname", "labelSelector": tree{"matchLabels": tree{appLabel: p.Name}}}
		spec["affinity"] = tree{"podAffinity": tree{"preferredDuringSchedulingIgnoredDuringExecution": []tree{{"weight": 100, "podAffinityTerm": together}}}}
	}
	if p.Kind == workload.Job {
		spec["restartPolicy"] = "Never"
	}
	return spec
}

func (p *app) object(apiVersion, kind, name string, spec tree) tree {
	meta := metadata{Name: name, Labels: map[string]string{appLabel: p.Name}}
	if p.Kind == workload.Operator {
		meta.Owners = []owner{{APIVersion: "databases.fleetpool.test/v1", Kind: "Cluster", Name: p.Name, UID: p.Name, Controller: true}}
	}
	return tree{"apiVersion": apiVersion, "kind": kind, "metadata": meta, "spec": spec}
}

func (p *app) budget(name string, selector tree, minAvailable int) tree {
	return p.object("policy/v1", "PodDisruptionBudget", name, tree{"minAvailable": minAvailable, "selector": tree{"matchLabels": selector}})
}

func (p *app) objects() (all []tree) {
	own := tree{appLabel: p.Name}
	template := tree{"metadata": tree{"labels": own}, "spec": p.podSpec}
	spec := tree{"selector": tree{"matchLabels": own}, "template": template, "minReadySeconds": p.MinReadySeconds}
	switch p.Kind {
	case workload.Operator:
		return []tree{
			p.budget(p.Name+"-primary", tree{appLabel: p.Name, roleLabel: primary}, 1),
			p.budget(p.Name, tree{appLabel: p.Name, roleLabel: replica}, max(p.Replicas-2, 0)),
		}
	case workload.Job:
		return []tree{p.object("batch/v1", p.Kind, p.Name, tree{"template": template, "backoffLimit": 0, "parallelism": p.Replicas})}
	case workload.StatefulSet:
		spec["replicas"], spec["podManagementPolicy"] = p.Replicas, "Parallel"
	case workload.Deployment:
		spec["replicas"] = p.Replicas
	}
	if p.MinAvailable > 0 {
		all = append(all, p.budget(p.Name, own, p.MinAvailable))
	}
	return append(all, p.object("apps/v1", p.Kind, p.Name, spec))
}

// Change takes a running app's new Mishap, RunsFor and NotReplaced.
func (c *Cluster) Change(name string, change func(*workload.App)) error {
	c.tb.Helper()
	c.kubelet.mu.Lock()
	p := c.kubelet.apps[name]
	if p == nil {
		c.kubelet.mu.Unlock()
		return fmt.Errorf("no app is called %q", name)
	}
	before := p.NotReplaced
	change(&p.App)
	refuses := p.NotReplaced
	c.kubelet.mu.Unlock()
	if refuses != before {
		c.refusePods(name, refuses)
	}
	return nil
}

// Stop removes an app and its pods at once.
func (c *Cluster) Stop(name string) {
	c.tb.Helper()
	c.kubelet.mu.Lock()
	delete(c.kubelet.apps, name)
	c.kubelet.mu.Unlock()
	// A controller may make one more pod before it hears that its object is gone.
	acctest.Await(c.tb, "the pods of "+name+" to go", func() bool {
		c.deleteApps(c.tb.Context(), appLabel+"="+name)
		return len(c.Pods(name)) == 0
	})
}

func (c *Cluster) deleteApps(ctx context.Context, selector string) {
	var paths []string
	for _, kind := range []string{"Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"} {
		paths = append(paths, collection("apps/v1", c.Name, kind))
	}
	// No garbage collector runs, so nothing may wait for one.
	for _, path := range append(paths, collection("batch/v1", c.Name, "Job"), collection("policy/v1", c.Name, "PodDisruptionBudget"), c.pods.path) {
		assert.NoError(c.tb, c.plane.send(ctx, http.MethodDelete, path+"?gracePeriodSeconds=0&propagationPolicy=Background&labelSelector="+selector, nil, nil))
	}
}

// Ready counts an app's pods that are Ready and not terminating.
func (c *Cluster) Ready(app string) int {
	serving, _ := c.pods.count(app)
	return serving
}

// OnDeparture has a function told of each Ready pod that leaves, as the watch sees it. It must not call the cluster.
func (c *Cluster) OnDeparture(tell func(workload.Departure)) {
	c.pods.mu.Lock()
	defer c.pods.mu.Unlock()
	c.pods.departed = tell
}
