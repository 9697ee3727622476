package soak

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// A never_ready fault is lifted once a request has been repeated this often,
// which shows that the provider waits. Time would show nothing on a loaded machine.
const (
	polls        = 4
	hurriedPolls = 12
)

// settle outlasts two polls. Shorter work is done by the first look, and hides a provider that does not wait.
const settle = 900 * time.Millisecond

// stage is the five systems, with a look at them after every request.
type stage struct {
	world.World
	t *testing.T
	// back owns the systems and the faults on objects. front serves them, with the faults on the wire.
	front, back acctest.Sim

	mu sync.Mutex
	// theirs is every object that was there first.
	theirs map[*kind]map[string]string
	// floors are the capacities that must be kept, and breach is the first time that one was not.
	floors map[*kind]int
	breach string
	// leaving has the hosted pools that were deleted, which OCM goes on showing with their nodes.
	leaving map[string]bool
	// ending has the fleets whose delete AWS had accepted when a command ended red. A refresh counts them as gone.
	ending  map[string]bool
	attempt *attempt
}

// attempt follows one command's requests.
type attempt struct {
	trouble
	running *acctest.Running
	// held is the system whose work is kept from finishing, and repeats counts its requests since its last write.
	held    string
	repeats map[string]int
	// expiries wait for a system's first write, so that there is a token to expire.
	expiries          []sim.Fault
	written, since    int
	signalled, lifted bool
	log               []string
}

func newStage(t *testing.T, resources []resource) *stage {
	s := &stage{t: t, theirs: map[*kind]map[string]string{}, floors: map[*kind]int{}, leaving: map[string]bool{}, ending: map[string]bool{}}
	s.front, s.back = acctest.StartSim(t, sim.Options{}), acctest.StartSim(t, sim.Options{Settle: settle})
	s.back.Host, s.back.URL, s.back.PlainURL, s.back.CAFile = s.front.Host, s.front.URL, s.front.PlainURL, s.front.CAFile
	var err error
	if s.World, err = world.Mount(s.back.Server); err != nil {
		t.Fatal(err)
	}
	for _, system := range []sim.System{s.TMC, s.ROSA, s.EC2, s.PF9, s.Kube} {
		s.front.Mount(watched{System: system, stage: s})
	}
	for _, r := range resources {
		r.furnish(s)
	}
	for _, r := range resources {
		acctest.Await(t, "other people's objects", func() bool {
			return !slices.ContainsFunc(r.list(s), func(o object) bool { return !o.ready })
		})
		s.theirs[r.kind] = map[string]string{}
		for _, o := range r.list(s) {
			s.theirs[r.kind][o.key] = o.whole
		}
	}
	return s
}

// watched calls the stage after the work of each request, before the reply is sent.
type watched struct {
	sim.System
	stage *stage
}

func (w watched) Routes() []sim.Route {
	routes := w.System.Routes()
	for i, route := range routes {
		if route.Login {
			continue
		}
		routes[i].Handler = func(reply http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // The server has already buffered it.
			r.Body = io.NopCloser(bytes.NewReader(body))
			w.stage.mu.Lock()
			defer w.stage.mu.Unlock()
			answer := &statusOf{ResponseWriter: reply, status: http.StatusOK}
			route.Handler(answer, r)
			w.stage.served(w.Name(), r, string(body), answer.status)
		}
	}
	return routes
}

type statusOf struct {
	http.ResponseWriter
	status int
}

func (s *statusOf) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

func (s *stage) served(system string, r *http.Request, body string, status int) {
	a := s.attempt
	if a == nil {
		return
	}
	call, writes := r.Method+" "+r.URL.Path, r.Method != http.MethodGet
	if system == ec2.System {
		call = ec2.ParseParams(body)["Action"]
		writes = !strings.HasPrefix(call, "Describe")
	}
	if writes {
		a.log = append(a.log, fmt.Sprintf("%s %d", call, status))
	}
	if writes = writes && status < http.StatusMultipleChoices; writes {
		s.wrote(system, r)
	}
	s.checkCapacity(call)

	if system == a.held && !a.signalled && !a.lifted {
		limit := polls
		if a.hurried != "" {
			limit = hurriedPolls
		}
		if a.repeats[call]++; a.repeats[call] >= limit {
			s.back.ClearFaults()
			a.lifted = true
		}
	}
	if a.signal != 0 && !a.signalled && a.written >= a.writes {
		if a.since++; a.since > a.lag {
			a.signalled = true
			a.log = append(a.log, a.signal.String())
			a.running.Signal(a.signal)
		}
	}
}

func (s *stage) wrote(system string, r *http.Request) {
	a := s.attempt
	if a.written++; system == a.held {
		clear(a.repeats)
	}
	a.expiries = slices.DeleteFunc(a.expiries, func(f sim.Fault) bool {
		if f.System == system {
			s.back.Fault(f)
		}
		return f.System == system
	})
	if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/node_pools/") {
		s.leaving[path.Base(r.URL.Path)] = true
	}
}

// ours lists the objects of a kind that were not there first.
func (s *stage) ours(k *kind) []object {
	return slices.DeleteFunc(k.list(s), func(o object) bool { return s.theirs[k][o.key] != "" })
}

func (s *stage) checkCapacity(after string) {
	for name := range s.leaving {
		if s.ROSA.NodePool("hcp", name) == nil {
			delete(s.leaving, name)
		}
	}
	for k, floor := range s.floors {
		pools, capacity := s.ours(k), 0
		for _, o := range pools {
			capacity += o.capacity
		}
		if capacity < floor && s.breach == "" {
			s.breach = fmt.Sprintf("after %s, %s had %d ready nodes and not %d: %v", after, k.typeName, capacity, floor, pools)
		}
	}
}

// run plays one command under its trouble.
func (s *stage) run(t trouble, start func() *acctest.Running) (*attempt, acctest.Result) {
	a := &attempt{trouble: t, repeats: map[string]int{}}
	s.mu.Lock()
	// Work that a signal left half done is still going on when the next command starts.
	if last := s.attempt; last != nil && last.signalled && last.held != "" && !last.lifted {
		a.held = last.held
	} else {
		s.back.ClearFaults()
	}
	s.front.ClearFaults()
	s.front.ForgetRequests()
	for _, f := range t.faults {
		switch f.Kind {
		case sim.TokenExpiry:
			a.expiries = append(a.expiries, f)
		case sim.NeverReady:
			if a.held == "" {
				a.held = f.System
				s.back.Fault(f)
			}
		case sim.FailurePhase:
			s.back.Fault(f)
		default:
			s.front.Fault(f)
		}
	}
	s.attempt = a
	func() {
		defer s.mu.Unlock()
		a.running = start()
	}()
	result := a.running.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	a.signal = 0 // Nobody is left to get it.
	for _, f := range s.EC2.Fleets() {
		if f.State == "deleted_terminating" && result.Code != 0 {
			s.ending[f.ID] = true
		}
	}
	return a, result
}
