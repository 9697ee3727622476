package soak

import (
	"fmt"
	"slices"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// judge hears from the cluster itself of each Ready pod that is evicted or ends with its machine, and notes the harm.
type judge struct {
	mu    sync.Mutex
	wards []*ward
	// harms has an entry, if only nil, for each kind whose apps are guarded.
	harms map[*kind][]harm
}

// ward is an app that runs on the Nodes of one kind.
type ward struct {
	*species
	name  string
	kind  *kind
	floor int
}

type harm struct{ broken, detail string }

func (j *judge) hear(d workload.Departure) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, w := range j.wards {
		_, guarded := j.harms[w.kind]
		if broken := w.broken(d); guarded && w.name == d.App && broken != "" {
			j.harms[w.kind] = append(j.harms[w.kind], harm{broken, fmt.Sprintf("%s left %d Ready pods; it ended with its machine: %t", d.Pod, d.Left, d.Lost)})
		}
	}
}

func (w *ward) broken(d workload.Departure) string {
	switch {
	case w.species == job:
		return "a running Job was cut short"
	case w.species == agent && d.Left < w.floor:
		return "a DaemonSet was left with no Ready pod"
	case d.Lost && w.species != agent && w.species != tolerant:
		return "a Ready pod ended with its machine"
	case d.Left >= w.floor:
		return ""
	case w.hasBudget():
		return "a workload fell below its budget"
	}
	return "a workload with no budget lost more than one pod"
}

func (j *judge) guard(k *kind, wards []*ward) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.wards, j.harms[k] = append(j.wards, wards...), nil
}

// waive forgets the harm to a kind's apps, and reports whether they were guarded.
func (j *judge) waive(k *kind) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, guarded := j.harms[k]
	delete(j.harms, k)
	return guarded
}

// dismiss forgets a kind's apps, and returns them.
func (j *judge) dismiss(k *kind) []*ward {
	wards := j.wardsOf(k)
	j.waive(k)
	j.forget(wards...)
	return wards
}

func (j *judge) forget(wards ...*ward) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.wards = where(j.wards, func(w *ward) bool { return !slices.Contains(wards, w) })
}

func (j *judge) wardsOf(k *kind) []*ward {
	j.mu.Lock()
	defer j.mu.Unlock()
	return where(j.wards, func(w *ward) bool { return w.kind == k })
}

func (j *judge) lowerFloors(k *kind, of *species, floor int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, w := range j.wards {
		if w.kind == k && w.species == of {
			w.floor = min(w.floor, floor)
		}
	}
}

func (j *judge) verdict(k *kind) (harms []harm, guarded bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	harms, guarded = j.harms[k]
	return harms, guarded
}
