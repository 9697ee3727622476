package controlplane

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// Workload is a Deployment, and its budget.
type Workload struct {
	// Name is also its pods' app label.
	Name     string
	Replicas int
	// MinAvailable is the budget. With 0 it has none.
	MinAvailable int
	// On narrows its Nodes by their labels.
	On map[string]string
	// OnePerNode keeps its pods apart.
	OnePerNode bool
}

const (
	deploymentForm = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: %[3]s}`

	budgetForm = `apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %s}
spec: {minAvailable: %d, selector: {matchLabels: {app: %s}}}`

	apartForm = `, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}}`
)

// Apply creates or updates the objects of a YAML text in the cluster's namespace.
func (c *Cluster) Apply(yaml string) {
	c.tb.Helper()
	c.plane.apply(c.tb, c.Name, yaml)
}

// Delete removes an object from the cluster's namespace, and leaves what it owns.
func (c *Cluster) Delete(apiVersion, kind, name string) {
	c.tb.Helper()
	require.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodDelete, collection(apiVersion, c.Name, kind)+"/"+name, nil, nil))
}

// PodSpec is the spec of the workload's pods, as YAML in braces. Any pod needs one, to stay off other tests' Nodes.
func (c *Cluster) PodSpec(w Workload) string {
	selector, _ := json.Marshal(sim.Merged(w.On, map[string]string{ClusterLabel: c.Name})) // Strings always encode.
	apart := ""
	if w.OnePerNode {
		apart = fmt.Sprintf(apartForm, w.Name)
	}
	return fmt.Sprintf("{containers: [{name: main, image: none}], nodeSelector: %s%s}", selector, apart)
}

// AddBudget adds a budget over the pods of an app.
func (c *Cluster) AddBudget(name, app string, minAvailable int) {
	c.tb.Helper()
	c.Apply(fmt.Sprintf(budgetForm, name, minAvailable, app))
	acctest.Await(c.tb, "the controller to see the budget "+name, func() bool { return c.budget(name).ObservedGeneration > 0 })
}

type budgetStatus struct{ ObservedGeneration, CurrentHealthy, ExpectedPods int }

// budget is zero if it cannot be read.
func (c *Cluster) budget(name string) budgetStatus {
	var budget struct{ Status budgetStatus }
	_ = c.plane.send(c.tb.Context(), http.MethodGet, collection("policy/v1", c.Name, "PodDisruptionBudget")+"/"+name, nil, &budget)
	return budget.Status
}

// Deploy runs or rescales workloads, and returns as [Cluster.AwaitWhole] does.
func (c *Cluster) Deploy(workloads ...Workload) {
	c.tb.Helper()
	for _, w := range workloads {
		c.applyDeployment(w)
		if w.MinAvailable > 0 {
			c.AddBudget(w.Name, w.Name, w.MinAvailable)
		}
	}
	c.AwaitWhole(workloads...)
}

// Rescale changes the size of a workload that has a budget. It waits for the budget to count the new pods, but not for them to start.
func (c *Cluster) Rescale(w Workload) {
	c.tb.Helper()
	c.applyDeployment(w)
	acctest.Await(c.tb, "the budget to count the pods of "+w.Name, func() bool { return c.budget(w.Name).ExpectedPods == w.Replicas })
}

func (c *Cluster) applyDeployment(w Workload) {
	c.tb.Helper()
	c.Apply(fmt.Sprintf(deploymentForm, w.Name, w.Replicas, c.PodSpec(w)))
}

// AwaitWhole returns when all their pods are Ready and their budgets know it. [Cluster.Fewest] counts from then.
func (c *Cluster) AwaitWhole(workloads ...Workload) {
	c.tb.Helper()
	c.Settle()
	for _, w := range workloads {
		acctest.Await(c.tb, fmt.Sprintf("%d Ready pods of %s", w.Replicas, w.Name), func() bool {
			serving, _ := c.pods.count(w.Name)
			return serving == w.Replicas && (w.MinAvailable == 0 || c.budget(w.Name).CurrentHealthy == w.Replicas)
		})
		c.pods.resetFewest(w.Name)
	}
}

// Fewest is the lowest number of Ready pods that an app has had since it was last awaited. A terminating pod does not count.
func (c *Cluster) Fewest(app string) int {
	c.tb.Helper()
	c.Settle()
	_, fewest := c.pods.count(app)
	return fewest
}

// Pods lists an app's pods, or all for "", in the order of their names.
func (c *Cluster) Pods(app string) []Pod {
	c.tb.Helper()
	c.pods.catchUp(c.tb)
	pods := slices.DeleteFunc(c.pods.all(), func(p Pod) bool { return app != "" && p.App != app })
	slices.SortFunc(pods, func(a, b Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}
