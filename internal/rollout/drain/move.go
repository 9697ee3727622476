package drain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// ErrWorkRuns ends a drain that nothing holds but pods that must end by themselves. That is a pause, not a failure.
var ErrWorkRuns = errors.New("work is still running")

// promptTurn is how long it takes to get a turn that nobody else has.
const promptTurn = 200 * time.Millisecond

var errTurnLost = errors.New("the turn was lost")

// Move takes the pods off the leaving Nodes of one retirement.
type Move struct {
	d      *Drain
	nodes  Nodes
	memory *memory
	// last is the latest decision, and lastBatch the Nodes that began last.
	last      *decision
	lastBatch []string
	// spoiled counts the soaks in which a pod stopped being Ready.
	spoiled int
}

// Move begins a retirement. It changes nothing yet.
func (d *Drain) Move(nodes Nodes) *Move {
	maps.Copy(d.known, setOf(nodes.Leaving, nodes.Later, nodes.Successors, nodes.Staying))
	return &Move{d: d, nodes: nodes, memory: newMemory(), last: &decision{}}
}

// look brings the memory up to date, and shows the cluster to judge.
func (m *Move) look(ctx context.Context, judge func(*look)) (changed <-chan struct{}, _ error) {
	return m.d.Cluster.Look(ctx, func(view *workload.View) {
		l := &look{
			Settings: m.d.Settings, Nodes: m.nodes, memory: m.memory, view: view, now: time.Now(), key: m.d.Key, counts: m.d.counts, others: m.d.others,
			leaving: setOf(m.nodes.Leaving), later: setOf(m.nodes.Later), tallies: map[workload.Ref]*tally{},
			room: placement.New(view, WithCordons(view, placement.Change{}, m.nodes)),
		}
		m.memory.observe(view, l.counts, l.leaving, l.now)
		m.memory.noteExclusions(l.leavingNodes(), l.now)
		judge(l)
	})
}

// AwaitSuccessors waits until pods can run on the new Nodes, and then checks that all have somewhere to go.
func (m *Move) AwaitSuccessors(ctx context.Context) error {
	err := m.d.poll(ctx, saying("waiting for the new Nodes"), func(ctx context.Context) (holdups []string, _ <-chan struct{}, _ error) {
		var edits []edit
		lost := false
		changed, err := m.look(ctx, func(l *look) {
			if lost = l.hasLostSuccessor(); lost {
				return
			}
			holdups = slices.Concat(l.unusableSuccessors(), l.unreadyDaemonSets())
			edits = slices.DeleteFunc(l.edits(l.treatmentOfOthers), func(e edit) bool { return l.leaving[e.node.Name] })
		})
		if lost {
			return nil, nil, ErrSuccessorLost
		}
		return holdups, changed, errors.Join(err, m.d.treat(ctx, edits))
	})
	if err != nil {
		return fmt.Errorf("waiting for the new Nodes: %w", err)
	}
	if len(m.memory.begun) > 0 {
		return nil
	}
	return m.d.Check(ctx, m.nodes, &placement.Change{})
}

// Run returns when the pods have moved and their workloads are whole. It has the cluster's turn meanwhile.
func (m *Move) Run(ctx context.Context) error {
	if len(m.nodes.Leaving) == 0 {
		return nil
	}
	for {
		turn, err := m.takeTurn(ctx)
		if err != nil {
			return err
		}
		err = m.d.loadCounts(ctx)
		for finished := false; err == nil && !finished; {
			finished, err = m.runBatch(ctx, turn)
		}
		turn.End()
		if !errors.Is(err, errTurnLost) {
			return err
		}
	}
}

// takeTurn has the scheduler avoid the leaving Nodes while another drain has the turn, so that its pods do not move twice.
func (m *Move) takeTurn(ctx context.Context) (workload.Turn, error) {
	defer deadline.PauseAll(ctx)()
	var turn workload.Turn
	taken := make(chan error, 1)
	go func() {
		var err error
		turn, err = m.d.Cluster.TakeTurn(ctx)
		taken <- err
	}()
	select {
	case err := <-taken:
		return turn, err
	case <-time.After(promptTurn):
	}

	defer progress.Say(ctx, "waiting for another drain in the cluster to end")()
	var edits []edit
	_, _ = m.look(ctx, func(l *look) {
		edits = l.edits(func(node *workload.Node) treatment {
			was := markOf(node).treatment
			was.Tainted = l.later[node.Name] || (l.leaving[node.Name] && !node.Unschedulable)
			return was
		})
	})
	_ = m.d.treat(ctx, edits) // It is only a hint, and the drain itself reports a cluster that refuses.
	err := <-taken
	return turn, err
}

// runBatch goes on until the next batch begins, or there is none.
func (m *Move) runBatch(parent context.Context, turn workload.Turn) (finished bool, _ error) {
	ctx, cancel := m.d.withTimeout(parent)
	defer cancel()
	err := m.d.poll(ctx, m.status, func(ctx context.Context) ([]string, <-chan struct{}, error) {
		changed, err := m.decide(ctx)
		select {
		case <-turn.Lost:
			err = errTurnLost
		default:
		}
		if err == nil {
			err = m.act(ctx, m.last)
		}
		if len(m.last.begin) > 0 {
			return nil, changed, err
		}
		return m.last.holdups, changed, err
	})
	switch {
	case err == nil:
		return m.last.done(), nil
	case !ranOut(parent, err), m.last.halted:
	case m.d.ContinueOnTimeout:
		m.d.warn(Warning{Summary: "the drain of " + m.d.Subject + ` did not finish, and on_timeout is "continue"`, Detail: m.onNodes(err).Error()})
		return false, m.giveUp(parent)
	case m.last.protected == len(m.last.holdups):
		err = fmt.Errorf("%w: %w", ErrWorkRuns, err)
	}
	return false, m.onNodes(err)
}

// decide puts the next decision in last. While the gate holds, or the cluster cannot be read, that is to wait.
func (m *Move) decide(ctx context.Context) (<-chan struct{}, error) {
	var next *decision
	changed, err := m.look(ctx, func(l *look) { next = l.decide() })
	if err != nil {
		if ctx.Err() == nil {
			m.last = &decision{halted: true}
		}
		return changed, err
	}
	holdup, err := m.askGate()
	if holdup != "" && next.stop == nil {
		next = &decision{counts: m.d.counts, holdups: []string{holdup}, halted: true}
	}
	m.last = next
	return changed, errors.Join(next.stop, err)
}

func (m *Move) askGate() (holdup string, _ error) {
	if m.d.Gate == nil || m.nodes.Back {
		return "", nil
	}
	return m.d.Gate()
}

// act writes the counts first, so that no kill leaves an eviction unrecorded.
func (m *Move) act(ctx context.Context, next *decision) error {
	m.d.counts = next.counts
	if next.moving || next.halted || len(next.begin) > 0 {
		m.memory.stillSince = time.Now()
	}
	for _, leaving := range slices.Concat(next.release, next.evict) {
		m.d.movedAt[leaving.of] = time.Now()
	}
	m.d.warn(next.warnings...)
	if next.done() {
		m.d.warn(next.lastWarnings...)
	}
	if err := m.d.storeCounts(ctx); err != nil {
		return err
	}
	if err := m.d.treat(ctx, next.edits); err != nil {
		return err
	}
	if len(next.release)+len(next.evict) > 0 {
		// A workload that has just been met must have its present pods noted, or they would be taken for ones that have returned.
		if _, err := m.look(ctx, func(*look) {}); err != nil {
			return err
		}
	}
	for _, r := range next.release {
		if err := m.d.Cluster.ChangePod(ctx, r.pod, releasing(r.pod, r.of)); err != nil {
			return err
		}
		m.memory.released[r.pod.UID] = true
		m.memory.unreplaced[r.of] = append(m.memory.unreplaced[r.of], m.memory.returns[r.pod.UID])
	}
	if err := m.evict(ctx, next.evict); err != nil {
		return err
	}
	if len(next.begin) > 0 {
		m.lastBatch = next.begin
	}
	maps.Copy(m.memory.begun, setOf(next.begin))
	maps.Copy(m.memory.passed, setOf(next.pass))
	return nil
}

// evict asks for each pod by itself, and notes the answers. Only a missing permission is an error.
func (m *Move) evict(ctx context.Context, moves []move) error {
	var mu sync.Mutex
	return each(moves, func(e move) error {
		err := m.d.Cluster.Evict(ctx, e.pod, e.quick)
		mu.Lock()
		defer mu.Unlock()
		r := request{accepted: err == nil, failure: err, failures: m.memory.requests[e.pod.UID].failures + 1, at: time.Now(), budgetVersion: e.budgetVersion}
		if err != nil && !errors.As(err, &r.refusal) && !workload.Unreachable(err) {
			return fmt.Errorf("evicting pod %s: %w", e.pod, err)
		}
		m.memory.requests[e.pod.UID] = r
		if r.accepted && !m.memory.released[e.pod.UID] {
			m.memory.unreplaced[e.of] = append(m.memory.unreplaced[e.of], m.memory.returns[e.pod.UID])
		}
		return nil
	})
}

// giveUp stops waiting for the Nodes that have begun, and for the workloads that are short.
func (m *Move) giveUp(ctx context.Context) error {
	maps.Copy(m.memory.givenUp, m.memory.begun)
	_, err := m.look(ctx, func(l *look) {
		maps.DeleteFunc(m.d.counts, func(ref workload.Ref, _ int) bool { return l.tallyOf(ref).holdsUp() })
	})
	return err
}

func (m *Move) status() string {
	return fmt.Sprintf("%d/%d drained", len(m.memory.begun)-len(m.lastBatch), len(m.nodes.Leaving))
}

func (m *Move) onNodes(err error) error {
	if len(m.lastBatch) == 0 || errors.Is(err, ErrSuccessorLost) {
		return err
	}
	return fmt.Errorf("on Node %s: %w", strings.Join(m.lastBatch, ", "), err)
}

// IsStillEmpty is the last look before the machines go. It reads their pods past every cache.
func (m *Move) IsStillEmpty(ctx context.Context) (empty bool, _ error) {
	ctx, cancel := m.d.withTimeout(ctx)
	defer cancel()
	err := m.d.poll(ctx, saying("looking again"), func(ctx context.Context) ([]string, <-chan struct{}, error) {
		var mu sync.Mutex
		var left []*workload.Pod
		err := each(m.nodes.Leaving, func(node string) error {
			if m.memory.givenUp[node] {
				return nil
			}
			pods, err := m.d.Cluster.PodsOn(ctx, node)
			mu.Lock()
			defer mu.Unlock()
			left = append(left, pods...)
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		_, err = m.look(ctx, func(l *look) {
			now := l.decide()
			// The pods of a Node that has been deleted are only waiting to be collected.
			stays := func(pod *workload.Pod) bool {
				return Moves(pod) && !now.remaining[pod.UID] && l.view.Node(pod.Node) != nil
			}
			empty = len(m.nodes.Leaving) == 0 || (now.done() && !slices.ContainsFunc(left, stays))
		})
		return nil, nil, err
	})
	return empty, err
}

// HasLostSuccessor reports whether the leaving Nodes are known to be no longer replaced.
func (m *Move) HasLostSuccessor(ctx context.Context) (lost bool) {
	_, _ = m.look(ctx, func(l *look) { lost = l.hasLostSuccessor() }) // The next step reports a cluster that cannot be read.
	return lost
}

// Removed says that the vendor has been told to take the machines away. Their Nodes stay cordoned until they have stopped.
func (m *Move) Removed(machinesOutlive bool) {
	maps.Copy(m.d.removed, setOf(m.nodes.Leaving))
	m.d.outlive = machinesOutlive
}
