package soak

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// settle outlasts two polls. Shorter work is done by the first look, and hides a provider that does not wait.
const settle = 900 * time.Millisecond

// stage is the five systems, with a look at them around every request.
type stage struct {
	world.World
	t *testing.T
	// back owns the systems and the faults on objects. front serves them, with the faults on the wire.
	front, back acctest.Sim
	// kinds has the one kind that each system is used for.
	kinds  map[string]*kind
	roster *roster
	// cluster is nil if no resource has a nodes block.
	cluster cluster
	judge   *judge
	// The file kubeconfig holds the cluster's own, or by mistake that of the other cluster.
	other                          *workload.API
	kubeconfig                     string
	ownKubeconfig, otherKubeconfig []byte
	checksURL                      string
	// firstMachines has the ID of each that was there first.
	firstMachines map[string]bool

	mu sync.Mutex
	// theirs is every object that was there first, by uid.
	theirs map[*kind]map[string]string
	// namesakes has the uid of what someone else made in the place of our object, after the plan.
	namesakes map[string]bool
	// disturbed says that someone other than the provider has ended machines.
	disturbed     bool
	otherJobHolds bool
	// restingSize has each object's size by uid, as it was before any unfinished roll raised it.
	restingSize map[string]int
	// held is the system whose work a never_ready fault keeps from finishing. It can outlast a command.
	held string
	// firstWrite is that of the last command that wrote.
	firstWrite, lastWrite time.Time
	attempt               *attempt
}

func newStage(t *testing.T, resources []resource, plane *controlplane.Plane) *stage {
	s := &stage{
		t: t, kinds: map[string]*kind{sim.Workload: clusterKind}, theirs: map[*kind]map[string]string{},
		namesakes: map[string]bool{}, restingSize: map[string]int{}, firstMachines: map[string]bool{}, judge: &judge{harms: map[*kind][]harm{}},
	}
	s.front, s.back = acctest.StartSim(t, sim.Options{}), acctest.StartSim(t, sim.Options{Settle: settle})
	s.back.Host, s.back.URL, s.back.PlainURL, s.back.CAFile = s.front.Host, s.front.URL, s.front.PlainURL, s.front.CAFile
	var err error
	if s.World, err = world.Mount(s.back.Server); err != nil {
		t.Fatal(err)
	}
	for _, system := range []sim.System{s.TMC, s.ROSA, s.EC2, s.PF9, s.Kube} {
		s.front.Mount(watched{System: system, stage: s})
	}
	var joining []string
	for _, r := range resources {
		s.kinds[r.system] = r.kind
		if r.furnish(s, r); r.nodes {
			joining = append(joining, r.system)
		}
	}
	for _, r := range resources {
		acctest.Await(t, "other people's objects", func() bool {
			return !slices.ContainsFunc(r.list(s), func(o object) bool { return !o.ready })
		})
		s.theirs[r.kind] = map[string]string{}
		for _, o := range r.list(s) {
			s.theirs[r.kind][o.uid] = o.whole
		}
	}
	for _, m := range s.back.Machines() {
		s.firstMachines[m.ID] = true
	}
	s.serveChecks()
	s.roster = newRoster(s, joining)
	if joining != nil {
		s.joinCluster(plane)
	}
	return s
}

// ours lists the objects of a kind that are nobody else's.
func (s *stage) ours(k *kind) []object {
	return where(s.newcomers(k), func(o object) bool { return !s.namesakes[o.uid] })
}

// newcomers lists the objects of a kind that were not there first.
func (s *stage) newcomers(k *kind) []object {
	if k == clusterKind {
		return nil
	}
	objects := where(k.list(s), func(o object) bool { return s.theirs[k][o.uid] == "" })
	s.roster.limitCapacity(k, objects)
	return objects
}

// catchUp lets reads show the last command's writes, as the time between two jobs would.
func (s *stage) catchUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	time.Sleep(time.Until(s.lastWrite.Add(settle / 3)))
	s.PF9.ShowTasks()
}

// watched serves one request at a time, and shows it to the stage before the reply is sent.
type watched struct {
	sim.System
	stage *stage
}

func (w watched) Routes() []sim.Route {
	routes := w.System.Routes()
	for i, route := range routes {
		if !route.Login {
			routes[i].Handler = func(reply http.ResponseWriter, r *http.Request) { w.serve(route.Handler, reply, r) }
		}
	}
	return routes
}

func (w watched) serve(handle http.HandlerFunc, reply http.ResponseWriter, r *http.Request) {
	s := w.stage
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attempt == nil {
		handle(reply, r)
		return
	}
	call, writes := describe(w.Name(), r)
	served := request{kind: s.kinds[w.Name()], call: call, writes: writes}
	if writes {
		served.before = s.newcomers(served.kind)
	}
	answer := &statusOf{ResponseWriter: reply, status: http.StatusOK}
	handle(answer, r)
	if served.status = answer.status; writes {
		served.after = s.newcomers(served.kind)
	}
	s.served(s.attempt, served)
}

// request is one API call. A write has the objects as they were just before and after it.
type request struct {
	kind          *kind
	call          string
	writes        bool
	status        int
	before, after []object
}

func describe(system string, r *http.Request) (call string, writes bool) {
	if system != ec2.System {
		return describeCall(r.Method, r.URL.Path, r.URL.Query().Has("dryRun"), r.URL.Query().Has("watch"))
	}
	body, _ := io.ReadAll(r.Body) // The server has already buffered it.
	r.Body = io.NopCloser(bytes.NewReader(body))
	params := ec2.ParseParams(string(body))
	call = params["Action"]
	return call, !strings.HasPrefix(call, "Describe") && !strings.HasPrefix(call, "Get") && params["DryRun"] != "true"
}

func describeCall(method, path string, dryRun, watches bool) (call string, writes bool) {
	if watches {
		return "WATCH " + path, false
	}
	return method + " " + path, method != http.MethodGet && !dryRun && !strings.HasSuffix(path, accessReviews)
}

const accessReviews = "/selfsubjectaccessreviews"

func (r request) isEviction() bool { return r.writes && strings.HasSuffix(r.call, "/eviction") }

func (r request) isLease() bool { return strings.Contains(r.call, "/leases") }

type statusOf struct {
	http.ResponseWriter
	status int
}

func (s *statusOf) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}
