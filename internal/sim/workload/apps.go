package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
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
	// Operator is a database whose operator keeps one budget for the primary and one for the replicas.
	// Once the primary's Node is cordoned, it switches over to a Ready replica on a Node that is not.
	Operator = "Operator"
)

// EveryTaint in [App.Tolerates] tolerates them all.
const EveryTaint = "*"

// MaxReplicas is the most that an app may ask for.
const MaxReplicas = 1000

// Kinds are the kinds of [App].
var Kinds = []string{Deployment, StatefulSet, Job, DaemonSet, Mirror, Unmanaged, Operator}

var countOrShare = regexp.MustCompile(`^(\d{1,4}|\d{1,2}%|100%)$`)

// App is a set of like pods, and their budget.
type App struct {
	Name string `json:"name"`
	// Namespace is "default", Kind is [Deployment] and Replicas is 1 unless given.
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Replicas  int    `json:"replicas"`

	// On names the pools, fleets, clusters or Nodes that it may run on. Without it, any worker will do.
	// Clients see it as node affinity, to labels that those Nodes get.
	On       []string          `json:"runs_on"`
	Selector map[string]string `json:"node_selector"`
	// Tolerates has the keys of taints. A DaemonSet that names none tolerates [EveryTaint].
	Tolerates []string `json:"tolerates"`
	// Requests are quantities, such as "500m" for "cpu".
	Requests map[string]string `json:"requests"`
	// VolumeZone gives its pods persistent volumes in that zone. A volume takes as long as Stop to detach.
	VolumeZone string `json:"volume_zone"`
	// Packed pods share a Node where they can. OnePerNode is required anti-affinity.
	Packed     bool `json:"packed"`
	OnePerNode bool `json:"one_per_node"`

	// MinAvailable unless 0, or MaxUnavailable ("0", "25%") unless empty, gives it a disruption budget of its own name.
	MinAvailable   int    `json:"min_available"`
	MaxUnavailable string `json:"max_unavailable"`
	// SecondBudget puts its pods under two budgets, so that none can be evicted.
	SecondBudget bool `json:"second_budget"`

	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Critical    bool              `json:"critical"`
	EmptyDir    bool              `json:"empty_dir"`
	// Recreate is a Deployment's strategy, in place of a rolling update.
	Recreate        bool `json:"recreate"`
	MinReadySeconds int  `json:"min_ready_seconds"`
	// LoadBalancer gives it a Service with a node port.
	LoadBalancer bool `json:"load_balancer"`

	// Start and Stop are how long a pod takes to get Ready and to end: a quarter of the settle time unless given.
	Start sim.Duration `json:"start"`
	Stop  sim.Duration `json:"stop"`
	// RunsFor is how long a Job's pod works once it has started. Without it, it never finishes.
	RunsFor sim.Duration `json:"runs_for"`
	// NotReplaced makes no pod after the first ones, as when admission refuses them or a Job has no retry left.
	NotReplaced bool   `json:"not_replaced"`
	Mishap      Mishap `json:"mishap"`
}

// Mishap is what goes wrong with an app's pods on some Nodes.
type Mishap struct {
	// On names pools, fleets, Nodes, machine types, zones or images. Without it, it is the Nodes that join after the app.
	On         []string `json:"on"`
	NeverReady bool     `json:"never_ready"`
	// Delay adds to the app's Start.
	Delay sim.Duration `json:"delay"`
	// CrashAfter is how long a pod is Ready, before it fails for good.
	CrashAfter sim.Duration `json:"crash_after"`
}

// Report is how an app has fared.
type Report struct {
	Ready int `json:"ready"`
	// FewestReady counts from when all of its pods were first Ready, and is -1 until then.
	FewestReady int `json:"fewest_ready"`
	// Evicted pods left through the eviction API. Lost ones ended with their machine. Completed ones finished their Job.
	Evicted   int `json:"evicted"`
	Lost      int `json:"lost"`
	Completed int `json:"completed,omitzero"`
	// Nodes has the Node of each pod that is not terminating or finished, or "" for one that found none.
	Nodes []string `json:"nodes"`
}

// app is an [App] that runs.
type app struct {
	App
	uid       string
	createdAt time.Time
	// generation counts the changes to App.
	generation int
	// needs are the Requests, in thousandths.
	needs  map[string]int64
	pods   []*pod
	made   int
	report Report
}

func (p *app) onEachNode() bool { return p.Kind == DaemonSet || p.Kind == Mirror }

func (p *app) readyPods() int { return count(p.pods, (*pod).serving) }

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func where[T any](items []T, keeps func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keeps(item) })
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

// Change edits a running app and keeps its pods, for instance to scale it or to give it a [Mishap].
func (a *API) Change(name string, change func(*App)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.apps, func(p *app) bool { return p.Name == name })
	if i < 0 {
		return fmt.Errorf("no app is called %q", name)
	}
	a.observe()
	defer a.observe()
	next := a.apps[i].App
	change(&next)
	return a.apps[i].become(next)
}

// Stop removes the app and its pods at once.
func (a *API) Stop(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.apps = withoutApp(a.apps, name)
}

func withoutApp(apps []*app, name string) []*app {
	return where(apps, func(p *app) bool { return p.Name != name })
}

func (a *API) run(kept []*app, added []App) error {
	a.observe()
	usual := sim.Duration(a.server.Settle / 4)
	for _, wanted := range added {
		wanted.Namespace, wanted.Kind, wanted.Replicas = cmp.Or(wanted.Namespace, "default"), cmp.Or(wanted.Kind, Deployment), cmp.Or(wanted.Replicas, 1)
		wanted.Start, wanted.Stop = cmp.Or(wanted.Start, usual), cmp.Or(wanted.Stop, usual)
		p := &app{uid: a.newUID(), createdAt: time.Now(), report: Report{FewestReady: -1}}
		if err := p.become(wanted); err != nil {
			return err
		}
		kept = append(withoutApp(kept, p.Name), p)
	}
	a.apps = kept
	a.observe()
	return nil
}

func (p *app) become(wanted App) error {
	if err := wanted.Check(); err != nil {
		return fmt.Errorf("app %q: %w", wanted.Name, err)
	}
	p.App, p.needs = wanted, map[string]int64{"pods": 1000}
	p.generation++
	for name, text := range p.Requests {
		quantity := resource.MustParse(text)
		p.needs[name] = quantity.MilliValue()
	}
	if p.onEachNode() && len(p.Tolerates) == 0 {
		p.Tolerates = []string{EveryTaint}
	}
	return nil
}

// Check says what is wrong with an app.
func (p App) Check() error {
	for _, name := range []string{p.Name, cmp.Or(p.Namespace, "default")} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("name and namespace must be of lower-case letters, digits and hyphens, not %q", name)
		}
	}
	for name, text := range p.Requests {
		if quantity, err := resource.ParseQuantity(text); err != nil || quantity.Sign() < 0 {
			return fmt.Errorf("the request for %s must be a quantity such as 500m or 2Gi, not %q", name, text)
		}
	}
	shortest := min(p.Start, p.Stop, p.RunsFor, p.Mishap.Delay, p.Mishap.CrashAfter)
	switch {
	case !slices.Contains(Kinds, cmp.Or(p.Kind, Deployment)):
		return fmt.Errorf("kind must be one of %v, not %q", Kinds, p.Kind)
	case p.Replicas < 0 || p.Replicas > MaxReplicas:
		return fmt.Errorf("replicas must be from 1 to %d, not %d", MaxReplicas, p.Replicas)
	case p.MinAvailable < 0:
		return fmt.Errorf("min_available cannot be negative, as %d is", p.MinAvailable)
	case p.MaxUnavailable != "" && !countOrShare.MatchString(p.MaxUnavailable):
		return fmt.Errorf("max_unavailable must be a count or a percentage, not %q", p.MaxUnavailable)
	case p.MaxUnavailable != "" && p.MinAvailable > 0:
		return errors.New("a budget has min_available or max_unavailable, not both")
	case shortest < 0:
		return fmt.Errorf("a duration cannot be negative, as %s is", time.Duration(shortest))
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
		for _, pod := range where(p.pods, (*pod).active) {
			report.Nodes = append(report.Nodes, pod.nodeName())
		}
		slices.Sort(report.Nodes)
		reports[p.Name] = report
	}
	return reports
}
