package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// A request that is repeated shows that the provider waits. Time would show nothing on a loaded machine.
const (
	// pollsToMeddle come before a meddling during a wait.
	pollsToMeddle = 2
	// pollsToLift end a never_ready fault, unless the timeouts are short and are meant to end first.
	pollsToLift, hurriedPollsToLift = 4, 12
	// pollsToDoubt start the clock of a user who gives up and interrupts.
	pollsToDoubt = 6
	// leaseCallsToFree come before another job lets go of the Lease.
	leaseCallsToFree = 6
)

// patience is longer than any work, and than the 30 s for which a Platform9 create with no reply is looked for.
// The short one is for a command that may be red anyway.
const patience, shortPatience = 35 * time.Second, 2 * time.Second

// hazardPatience lets a rollout reach its hazard. refusalPatience outlasts the 10 s after which release 0.2.0 stops waiting for a pod.
const hazardPatience, refusalPatience = 4 * time.Second, 12 * time.Second

// A provider that watches the cluster waits with no request, so there time stands in for polls.
const tick, ticksToFinishJobs = 500 * time.Millisecond, 3

// budgetPatience outlasts the 2 minutes for which Kubernetes charges a budget for an eviction that was cut off.
const budgetPatience = 3 * time.Minute

// attempt follows one command's requests, and plays its trouble.
type attempt struct {
	trouble
	running *acctest.Running
	// existed has the uid of each object that was there at the start.
	existed map[string]bool
	// accepted has the writes that were carried out, and written the uid of each object that they made or changed.
	accepted []request
	written  map[*kind][]string
	// polls follow each system's reads since its last write.
	polls map[*kind]*polls
	// extremes are by a rolling fleet's uid.
	extremes map[string]extremes
	// holds is the system that the trouble's never_ready fault is for.
	holds string
	// expiries wait for a system's first write, so that there is a token to expire.
	expiries []sim.Fault
	// sinceWrites counts requests towards the trouble's lag.
	sinceWrites int
	// sent is the signal that the command got. gaveUp says that it got it for waiting too long.
	sent    syscall.Signal
	gaveUp  bool
	meddled meddled
	answers answers
	// killedBack says that it was killed on its way back.
	killedBack bool
	// watching says that the provider has opened a watch of Nodes, and draining that it has begun to move pods.
	watching, draining bool
	// quietTicks have passed since the last write.
	quietTicks, leaseCalls int
	// wroteLease is not among the accepted writes, since a holder renews all the time.
	wroteLease, jumpedTurn bool
	log                    []string
}

type polls struct {
	repeats    map[string]int
	doubtSince time.Time
}

// run plays one command under its trouble. Work that the last one left held is still going on.
func (s *stage) run(t trouble, start func() *acctest.Running) (*attempt, acctest.Result) {
	a := &attempt{trouble: t, existed: map[string]bool{}, written: map[*kind][]string{}, polls: map[*kind]*polls{}, extremes: map[string]extremes{}}
	func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, k := range s.kinds {
			a.polls[k] = &polls{repeats: map[string]int{}}
			for _, o := range s.ours(k) {
				a.existed[o.uid] = true
			}
		}
		s.inject(a)
		s.attempt, a.running = a, start()
	}()
	stopTicking := s.tickDuring(a)
	result := a.running.Wait()
	stopTicking()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempt = nil
	s.roster.spoil("", false)
	if a.blocksDrains {
		s.cluster.blockDrains(false)
	}
	s.front.ClearFaults()
	s.front.ForgetRequests()
	if s.held == "" {
		s.back.ClearFaults()
	}
	return a, result
}

func (s *stage) tickDuring(a *attempt) (stop func()) {
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(tick):
				s.tick(a)
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

func (s *stage) tick(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !a.watching && !a.draining {
		return
	}
	a.quietTicks++
	if a.draining && a.quietTicks == ticksToFinishJobs {
		s.finishJobs()
	}
	if !a.watching {
		return
	}
	s.roster.noteLook()
	if a.sent == 0 && a.quietTicks >= pollsToDoubt {
		a.doubt(a.polls[clusterKind])
	}
}

func (s *stage) inject(a *attempt) {
	// Lifting a hold clears every fault on objects, so a failure must not share a command with one.
	if a.failsAnObject() {
		s.lift()
	}
	if a.blocksDrains {
		s.cluster.blockDrains(true)
	}
	for _, f := range a.faults {
		if f.System == sim.Workload && realPlane { // No fault reaches its wire.
			continue
		}
		switch f.Kind {
		case sim.TokenExpiry:
			a.expiries = append(a.expiries, f)
		case sim.NeverReady:
			a.holds = f.System
			s.hold(a.holds)
		case sim.FailurePhase:
			s.back.Fault(f)
		default:
			s.front.Fault(f)
		}
	}
}

func (s *stage) hold(system string) {
	if s.held == "" && system != "" {
		s.held = system
		s.back.Fault(sim.Fault{Kind: sim.NeverReady, System: system})
	}
}

func (s *stage) lift() {
	s.back.ClearFaults()
	s.held = ""
}

func (s *stage) served(a *attempt, r request) {
	switch {
	case strings.HasPrefix(r.call, "WATCH "), strings.HasSuffix(r.call, accessReviews):
		a.watching = a.watching || r.call == "WATCH /api/v1/nodes"
	case r.isLease():
		a.leaseCalls++
		if r.writes && !a.wroteLease {
			a.wroteLease, a.draining, a.quietTicks = true, true, 0
		}
		r.writes = false
		s.meetHazard(a, r)
	default:
		s.servedWork(a, r)
		if r.kind == clusterKind {
			s.meetHazard(a, r)
		}
	}
}

// servedWork follows a request that reads or changes objects, machines, Nodes or pods.
func (s *stage) servedWork(a *attempt, r request) {
	if r.writes && r.status != http.StatusTooManyRequests {
		a.log = append(a.log, fmt.Sprintf("%s %d", r.call, r.status))
	}
	p := a.polls[r.kind]
	if r.writes && r.status < http.StatusMultipleChoices {
		s.wrote(a, r)
		a.followGate(r)
		*p = polls{repeats: map[string]int{}}
		a.noteProgress(r.kind)
	}
	s.followMachines(a, r)
	p.repeats[r.call]++
	repeats := p.repeats[r.call]

	if r.kind == a.meddling.kind {
		s.meddleIfDue(a, !r.writes && repeats >= pollsToMeddle)
	}
	if a.sent != 0 {
		return
	}
	if r.kind.system == s.held && repeats >= pollsToLift && (a.hurried == "" || repeats >= hurriedPollsToLift) {
		s.lift()
	}
	if a.signal != 0 && len(a.writesTo(a.target)) >= a.writes {
		if a.sinceWrites++; a.sinceWrites > a.lag {
			s.hold(a.holds) // Again, so that the next command meets the work that is under way now.
			a.send(a.signal)
			return
		}
	}
	if repeats >= pollsToDoubt {
		a.doubt(p)
	}
}

// noteProgress follows a write. A wait for Nodes or pods may be any resource's, and a drain holds up the waits that follow it.
func (a *attempt) noteProgress(written *kind) {
	*a.polls[clusterKind], a.quietTicks = polls{repeats: map[string]int{}}, 0
	if written == clusterKind {
		a.draining = a.draining || a.accepted[len(a.accepted)-1].isEviction()
		for _, p := range a.polls {
			p.doubtSince = time.Time{}
		}
	}
}

func (s *stage) followMachines(a *attempt, r request) {
	switch {
	case r.call == "GET /api/v1/nodes":
		s.roster.noteLook()
	case a.spoils && r.writes && r.kind == a.target && len(a.writesTo(a.target)) == a.writes:
		s.roster.spoil(a.target.system, a.taints)
	}
	if r.kind == rollingFleet {
		a.noteExtremes(s.ours(r.kind))
	}
}

func (s *stage) wrote(a *attempt, r request) {
	if len(a.accepted) == 0 {
		s.firstWrite = time.Now()
	}
	s.lastWrite, a.accepted = time.Now(), append(a.accepted, r)
	for _, o := range r.after {
		was, existed := find(r.before, o.uid)
		if (!existed || changes(r, was, o) != nil) && !slices.Contains(a.written[r.kind], o.uid) {
			a.written[r.kind] = append(a.written[r.kind], o.uid)
		}
	}
	a.expiries = slices.DeleteFunc(a.expiries, func(f sim.Fault) bool {
		if f.System == r.kind.system {
			s.back.Fault(f)
		}
		return f.System == r.kind.system
	})
}

func (a *attempt) writesTo(k *kind) []request {
	return where(a.accepted, func(r request) bool { return r.kind == k })
}

// doubt interrupts a wait that leads nowhere, which spares the sequence a whole timeout.
func (a *attempt) doubt(p *polls) {
	limit := patience * time.Duration(max(len(a.faults), 1)) // Each fault may cost a create its reply.
	switch {
	case a.hazard == podsRefused:
		limit = refusalPatience
	case a.hazard.lasts():
		limit = hazardPatience
	case a.endsNoWait():
		limit = shortPatience
	case realPlane && (p == a.polls[clusterKind] || a.draining):
		limit = budgetPatience
	}
	if p.doubtSince.IsZero() {
		p.doubtSince = time.Now()
	} else if time.Since(p.doubtSince) > limit {
		a.gaveUp, a.log = true, append(a.log, "the user gives up")
		a.send(syscall.SIGINT)
	}
}

func (a *attempt) send(signal syscall.Signal) {
	a.sent, a.log = signal, append(a.log, signal.String())
	a.running.Signal(signal)
}
