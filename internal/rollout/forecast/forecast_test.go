package forecast

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

var now = time.Date(2027, 3, 6, 2, 0, 0, 0, time.UTC)

// shop has one pod or budget of each kind that a forecast tells of, on the Node "old".
func shop() *workload.View {
	view := workload.NewView()
	view.Put(&workload.Node{Name: "old", Ready: true})
	add := func(name, kind string, replicas int, edit func(*workload.Pod)) {
		owner := workload.Ref{}
		if kind != "" {
			owner = workload.Ref{Kind: kind, Namespace: "shop", Name: name}
			view.Put(&workload.Controller{Ref: owner, Replicas: replicas})
		}
		pod := &workload.Pod{
			Namespace: "shop", Name: name + "-0", UID: name, Node: "old", Controller: owner, Ready: true,
			Labels: map[string]string{"app": name}, Spec: &corev1.PodSpec{}, Started: now.Add(-4 * time.Minute),
		}
		edit(pod)
		view.Put(pod)
	}
	plain := func(*workload.Pod) {}
	add("admin", workload.StatefulSet, 1, func(p *workload.Pod) { p.HasEmptyDir = true })
	add("cart", workload.StatefulSet, 2, plain)
	add("mail", workload.StatefulSet, 3, plain)
	add("debug", "", 0, plain)
	add("report", workload.Job, 1, plain)
	add("backup", workload.Job, 1, func(p *workload.Pod) { p.Started = now.Add(-time.Hour) })
	add("agent", workload.DaemonSet, 0, plain)
	view.Put(&workload.Budget{Namespace: "shop", Name: "cart", Selector: labels.Set{"app": "cart"}.AsSelector(), Judged: true, Healthy: 2, Needed: 2, Expected: 2})
	view.Put(&workload.Budget{Namespace: "shop", Name: "mail", Selector: labels.Set{"app": "mail"}.AsSelector(), Judged: true, Healthy: 2, Needed: 2, Expected: 3})
	return view
}

func told(d Departure) Forecast {
	var f Forecast
	d.Nodes = []string{"old"}
	f.Add(shop(), d, now)
	return f
}

func objectsOf(findings []Finding) (objects []string) {
	for _, f := range findings {
		objects = append(objects, string(f.Kind)+" "+strings.TrimPrefix(f.Object, "shop/"))
	}
	return objects
}

func TestOnlyWhatWaitingCannotMendWouldStopADrain(t *testing.T) {
	assert.Equal(t, `It moves 6 pods of 5 workloads.

Would stop it:
  budget shop/cart allows no eviction: it needs 2 of 2 pods
  shop/debug-0 has no controller: nothing would create it again; move it, or set evict_unmanaged_pods
  shop/backup-0 is not evicted: it runs to completion, and has run for 1h0m0s, which is longer than the drain's timeout

Worth knowing:
  budget shop/mail allows no eviction: for now only 2 of its 3 pods are Ready, and it needs 2
  StatefulSet shop/admin has one replica, and is down while it restarts
  StatefulSet shop/admin has an emptyDir, whose data is lost
  Job shop/report has run for 4m, and is waited for`, strings.Join(told(Departure{Drain: &drain.Settings{Timeout: 15 * time.Minute}}).Paragraphs(), "\n\n"))
}

func TestBudgetWhosePodIsAboutToBeMadeAgainIsOnlyANote(t *testing.T) {
	view := shop()
	view.Put(&workload.Budget{Namespace: "shop", Name: "mail", Selector: labels.Set{"app": "mail"}.AsSelector(), Judged: true, Healthy: 2, Needed: 2, Expected: 2})
	var f Forecast
	f.Add(view, Departure{Nodes: []string{"old"}, KeepsBudgets: true}, now)
	assert.Equal(t, []string{"budget cart"}, objectsOf(f.Blockers))
	assert.Contains(t, f.Notes, Finding{Kind: Budget, Object: "shop/mail", Reason: "for now only 2 of its 3 pods are Ready, and it needs 2"})
}

func TestWhoMovesThePodsDecidesWhatBlocks(t *testing.T) {
	lenient := &drain.Settings{ContinueOnTimeout: true, EvictUnmanaged: true, OnNoRoom: drain.WaitOnNoRoom}
	assert.Empty(t, told(Departure{Drain: lenient, Room: &placement.Change{Cordoned: []string{"old"}}}).Blockers)
	assert.Empty(t, told(Departure{}).Blockers, "nobody drains")

	byVendor := told(Departure{KeepsBudgets: true})
	assert.Equal(t, []string{"budget cart"}, objectsOf(byVendor.Blockers))
	assert.Contains(t, fmt.Sprint(byVendor.Notes), "Job shop/report has run for 4m, and is ended")

	picked := told(Departure{KeepsBudgets: true, Some: true})
	assert.Empty(t, picked.Blockers)
	assert.Equal(t, []string{"budget cart", "budget mail", "unmanaged debug-0"}, objectsOf(picked.Notes))
	assert.Nil(t, picked.Pods)
}

func TestAWarningHasTenLinesOfEachKindWorstFirst(t *testing.T) {
	findings := []Finding{{Kind: Held, Object: "a"}}
	for i := range 13 {
		findings = append(findings, Finding{Kind: NoRoom, Object: fmt.Sprint("b", i)})
	}
	lines := Brief(findings, func(f Finding) string { return string(f.Kind) })
	assert.Equal(t, strings.Repeat("no_room|", 10)+"and 3 more of that kind|held", strings.Join(lines, "|"))
}

func sibling(name, zone, instanceType, cpus string) *workload.Node {
	return &workload.Node{
		Name: name, Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus)},
		Taints: []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}, {Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}},
		Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelTopologyZone: zone, "topology.ebs.csi.aws.com/zone": zone, "topology.k8s.aws/zone-id": "id-" + zone,
			corev1.LabelInstanceTypeStable: instanceType, corev1.LabelArchStable: "amd64", "pool": "prod-web", "tier": "gold", "host": name,
		},
	}
}

func TestAFutureNodeIsASiblingWithWhatTheChangeAlters(t *testing.T) {
	siblings := []*workload.Node{sibling("a1", "a", "m5", "3"), sibling("a2", "a", "m5", "3"), sibling("b1", "b", "m5", "3")}
	view := workload.NewView()
	view.Put(sibling("theirs", "a", "c5", "7"))
	shapes := func(s Successors) []placement.Shape {
		return s.Future(view, siblings, func(key string) bool { return placement.IsPassingTaint(key, nil) }).Shapes
	}

	same := shapes(Successors{})
	require.Len(t, same, 2, "one for each zone")
	assert.Equal(t, []string{"host"}, same[0].UnknownLabels, "the siblings differ in it")
	assert.Equal(t, siblings[0].Taints[:1], same[0].Taints)
	assert.Equal(t, "3", same[0].Allocatable.Cpu().String())

	moved := shapes(Successors{
		Options: []Option{{Zones: []string{"c"}, Type: &MachineType{Name: "m7g", Arch: "arm64", CPUs: 2, NoGPU: true}}},
		Was:     Marks{Labels: map[string]string{"tier": "gold"}, Taints: siblings[0].Taints}, Will: Marks{Labels: map[string]string{"role": ""}},
		Renamed: Renaming{Labels: []string{"pool"}, From: "web", To: "spare"},
	})[0]
	assert.Equal(t, map[string]string{
		corev1.LabelTopologyZone: "c", "topology.ebs.csi.aws.com/zone": "c", typeLabels[0]: "m7g", typeLabels[1]: "m7g",
		archLabels[0]: "arm64", archLabels[1]: "arm64", "pool": "prod-spare", "role": "",
	}, moved.Labels)
	assert.ElementsMatch(t, []string{"host", "topology.k8s.aws/zone-id"}, moved.UnknownLabels)
	assert.Empty(t, moved.Taints)
	assert.True(t, moved.AtMost)
	assert.Contains(t, moved.Allocatable, gpus[0])

	seenElsewhere := shapes(Successors{Options: []Option{{Type: &MachineType{Name: "c5", CPUs: 8}}}})[0]
	assert.Equal(t, "7", seenElsewhere.Allocatable.Cpu().String())
	assert.False(t, seenElsewhere.AtMost)

	anything := shapes(Successors{Options: []Option{{Type: &MachineType{}, Zones: []string{""}}}})[0]
	assert.Subset(t, anything.UnknownLabels, []string{corev1.LabelTopologyZone, corev1.LabelArchStable, corev1.LabelInstanceTypeStable})
	assert.Empty(t, anything.Allocatable)
}
