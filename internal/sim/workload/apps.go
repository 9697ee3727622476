package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// The kinds of [App].
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
	Job         = "Job"
	// DaemonSet and Mirror have a pod on each Node.
	DaemonSet = "DaemonSet"
	Mirror    = "Mirror"
	// Unmanaged pods have no controller, so nothing replaces them.
	Unmanaged = "Unmanaged"
)

const maxReplicas = 1000

var kinds = []string{Deployment, StatefulSet, Job, DaemonSet, Mirror, Unmanaged}

// App is a set of like pods, and their budget.
type App struct {
	Name string `json:"name"`
	// Namespace is "default", Kind is [Deployment] and Replicas is 1 unless given.
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Replicas  int    `json:"replicas"`
	// On names the pools, fleets, clusters or Nodes that it may run on. Without it, any worker will do.
	On []string `json:"runs_on"`
	// MinAvailable, unless 0, gives it a disruption budget of its own name.
	MinAvailable int `json:"min_available"`
	// SecondBudget puts its pods under two budgets, so that none can be evicted.
	SecondBudget bool `json:"second_budget"`
	Critical     bool `json:"critical"`
	// Start and Stop are how long a pod takes to get Ready and to end: a quarter of the settle time unless given.
	Start sim.Duration `json:"start"`
	Stop  sim.Duration `json:"stop"`
}

// Report is how an app has fared.
type Report struct {
	Ready int `json:"ready"`
	// FewestReady counts from when all of its pods were first Ready, and is -1 until then.
	FewestReady int `json:"fewest_ready"`
	// Evicted pods left through the eviction API. Lost ones ended with their machine.
	Evicted int `json:"evicted"`
	Lost    int `json:"lost"`
	// Nodes has the Node of each pod that is not terminating, or "" for one that found none.
	Nodes []string `json:"nodes"`
}

// app is an [App] that runs.
type app struct {
	App
	ownerUID string
	pods     []*pod
	made     int
	report   Report
}

func (p *app) onEachNode() bool { return p.Kind == DaemonSet || p.Kind == Mirror }

func (p *app) readyPods() (count int) {
	for _, pod := range p.pods {
		if pod.ready && !pod.terminating() {
			count++
		}
	}
	return count
}

// Seed adds the app that the fleetpool-sim command starts with.
func (a *API) Seed() {
	if err := a.Run(App{Name: "web", Replicas: 4, MinAvailable: 3}); err != nil {
		panic(err)
	}
}

// Run adds apps. One that has the name of a running app takes its place.
func (a *API) Run(apps ...App) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.run(a.apps, apps)
}

// Stop removes the app and its pods at once.
func (a *API) Stop(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.apps = withoutApp(a.apps, name)
}

func withoutApp(apps []*app, name string) []*app {
	return slices.DeleteFunc(slices.Clone(apps), func(p *app) bool { return p.Name == name })
}

func (a *API) run(kept []*app, added []App) error {
	usual := sim.Duration(a.server.Settle / 4)
	for _, p := range added {
		p.Namespace, p.Kind, p.Replicas = cmp.Or(p.Namespace, "default"), cmp.Or(p.Kind, Deployment), cmp.Or(p.Replicas, 1)
		p.Start, p.Stop = cmp.Or(p.Start, usual), cmp.Or(p.Stop, usual)
		if err := p.check(); err != nil {
			return fmt.Errorf("app %q: %w", p.Name, err)
		}
		kept = append(withoutApp(kept, p.Name), &app{App: p, ownerUID: a.newUID(), report: Report{FewestReady: -1}})
	}
	a.apps = kept
	a.observe()
	return nil
}

func (p App) check() error {
	for _, name := range []string{p.Name, p.Namespace} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("name and namespace must be of lower-case letters, digits and hyphens, not %q", name)
		}
	}
	switch {
	case !slices.Contains(kinds, p.Kind):
		return fmt.Errorf("kind must be one of %v, not %q", kinds, p.Kind)
	case p.Replicas < 0 || p.Replicas > maxReplicas:
		return fmt.Errorf("replicas must be from 1 to %d, not %d", maxReplicas, p.Replicas)
	case p.MinAvailable < 0:
		return fmt.Errorf("min_available cannot be negative, as %d is", p.MinAvailable)
	case min(p.Start, p.Stop) < 0:
		return fmt.Errorf("start and stop cannot be negative, as %s is", time.Duration(min(p.Start, p.Stop)))
	}
	return nil
}

// Reports says how each app has fared, by name.
func (a *API) Reports() map[string]Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
	reports := map[string]Report{}
	for _, p := range a.apps {
		report := p.report
		report.Ready, report.Nodes = p.readyPods(), []string{}
		for _, pod := range p.pods {
			if !pod.terminating() {
				report.Nodes = append(report.Nodes, pod.nodeName())
			}
		}
		slices.Sort(report.Nodes)
		reports[p.Name] = report
	}
	return reports
}
