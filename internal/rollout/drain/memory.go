package drain

import (
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

const (
	// maxReturns is how often a pod may come back to a leaving Node before it is left there.
	maxReturns = 2
	// ownerPatience is how long an operator may take to start a replacement.
	ownerPatience = time.Minute
	// A refused eviction is asked again after a pause that grows between these, or as soon as its budget allows one.
	minRetry, maxRetry = 500 * time.Millisecond, 5 * time.Second
)

// memory is what one retirement has seen and asked, which the cluster does not show. A rerun is safe without it.
type memory struct {
	// begun has the Nodes whose batch has started, and passed those that a later batch has gone past because their pods are held.
	// givenUp has those that timed out under on_timeout = "continue".
	begun, passed, givenUp set
	// stillSince is when a pod last moved.
	stillSince time.Time
	// excludedSince is when each leaving Node first showed that it is out of the load balancers. Its label may land long after it was sent.
	excludedSince map[string]time.Time

	// These are by the pod's UID.
	requests map[string]request
	released set
	returns  map[string]int
	// stranded has the pods that were not Ready at the first look.
	stranded set
	// readySince is as each pod was last seen. relapsedAt is when one stopped being Ready on a Node that is well.
	readySince, relapsedAt map[string]time.Time

	// unreplaced has, for each evicted pod of a workload that has no replacement yet, how often it had returned.
	unreplaced map[workload.Ref][]int
	idleSince  map[workload.Ref]time.Time
}

// request is the last eviction that was asked for a pod.
type request struct {
	accepted bool
	// failure is a [workload.Refusal], or else leaves it in doubt whether the pod was evicted.
	failure  error
	refusal  *workload.Refusal
	failures int
	at       time.Time
	// budgetVersion is that of the pod's budget at the time.
	budgetVersion string
}

func (r request) inDoubt() bool { return r.failure != nil && r.refusal == nil }

func (r request) isDue(budgets []*workload.Budget, now time.Time) bool {
	if r.failure == nil || (len(budgets) == 1 && budgets[0].Allowed > 0 && budgets[0].Version != r.budgetVersion) {
		return true
	}
	return now.Sub(r.at) >= min(minRetry<<min(r.failures-1, 10), maxRetry)
}

func newMemory() *memory {
	return &memory{
		begun: set{}, passed: set{}, givenUp: set{}, excludedSince: map[string]time.Time{},
		requests: map[string]request{}, released: set{}, returns: map[string]int{},
		readySince: map[string]time.Time{}, relapsedAt: map[string]time.Time{}, unreplaced: map[workload.Ref][]int{}, idleSince: map[workload.Ref]time.Time{},
	}
}

// observe notes which pods are new or have crashed, and which owners are starting none.
func (m *memory) observe(view *workload.View, workloads counts, leaving set, now time.Time) {
	first := m.stranded == nil
	if first {
		m.stranded = set{}
	}
	for ref := range workloads {
		pods, busy := view.PodsOf(ref), false
		slices.SortFunc(pods, byName)
		for _, pod := range pods {
			busy = busy || (!pod.Finished && !pod.Serving()) || m.requests[pod.UID].accepted
			if first && !pod.Ready {
				m.stranded[pod.UID] = true
			}
			m.noteRelapse(view.Node(pod.Node), pod, now)
			if _, seen := m.returns[pod.UID]; !seen && pod.Node != "" {
				m.returns[pod.UID] = m.returnsOfNewPod(ref, leaving[pod.Node])
			}
		}
		if busy || m.idleSince[ref].IsZero() {
			m.idleSince[ref] = now
		}
	}
}

func (m *memory) noteExclusions(leaving []*workload.Node, now time.Time) {
	for _, node := range leaving {
		if !isExcluded(node) {
			delete(m.excludedSince, node.Name)
		} else if m.excludedSince[node.Name].IsZero() {
			m.excludedSince[node.Name] = now
		}
	}
}

// noteRelapse also notices a pod that has crashed and recovered between two looks.
func (m *memory) noteRelapse(node *workload.Node, pod *workload.Pod, now time.Time) {
	since, wasReady := m.readySince[pod.UID]
	if wasReady && !pod.Terminating && node != nil && node.Ready && (!pod.Ready || !pod.ReadySince.Equal(since)) {
		m.relapsedAt[pod.UID] = now
	}
	delete(m.readySince, pod.UID)
	if pod.Ready {
		m.readySince[pod.UID] = pod.ReadySince
	}
}

// returnsOfNewPod takes a new pod for the replacement of the one that was evicted first.
func (m *memory) returnsOfNewPod(ref workload.Ref, onLeavingNode bool) int {
	waiting := m.unreplaced[ref]
	if len(waiting) == 0 {
		return 0
	}
	m.unreplaced[ref] = waiting[1:]
	if onLeavingNode {
		return waiting[0] + 1
	}
	return 0
}
