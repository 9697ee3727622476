package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"
)

// Kind is a kind of fault.
type Kind string

// Faults on the wire strike the requests that match.
const (
	// Throttle answers 429, or the API's own form of it.
	Throttle Kind = "throttle"
	// Error answers Status, 500 unless given, in the API's error format.
	Error Kind = "error"
	// HTMLError answers Status, 503 unless given, with a proxy's page.
	HTMLError Kind = "html_error"
	// Drop closes the connection without doing the work.
	Drop Kind = "drop"
	// LostReply does the work, then answers Status or closes the connection.
	LostReply Kind = "lost_reply"
)

// Faults on objects strike those called Name, or all if there is no Name.
const (
	// FailurePhase makes a write end in the system's failure state, with Message as the reason.
	FailurePhase Kind = "failure_phase"
	// NeverReady keeps a create, update or delete from finishing while it stands.
	NeverReady Kind = "never_ready"
	// Busy makes a cluster refuse changes while it stands.
	Busy Kind = "busy"
	// EvictionBlocked makes a budget refuse, while it stands, to let go the pods of an app, or those on a pool or Node.
	EvictionBlocked Kind = "eviction_blocked"
)

// These faults act once, when they are injected.
const (
	// TokenExpiry makes every token issued so far invalid.
	TokenExpiry Kind = "token_expiry" //nolint:gosec // A fault's name, not a token.
	// DeletedElsewhere removes the object called Name.
	DeletedElsewhere Kind = "deleted_elsewhere"
)

// Always as a fault's Count makes it strike until it is cleared.
const Always = -1

var wireKinds = []Kind{Throttle, Error, HTMLError, Drop, LostReply}

// Fault is something that goes wrong on purpose.
type Fault struct {
	Kind   Kind   `json:"kind"`
	System string `json:"system"`

	// Method, and text in the Path and the Body, narrow a wire fault. Logins are struck only through Path.
	Method string `json:"method"`
	Path   string `json:"path"`
	Body   string `json:"body"`
	// Name narrows a fault on objects.
	Name string `json:"name"`

	// Skip lets that many matches pass first. Count then strikes that many; 0 means once.
	Skip  int `json:"skip"`
	Count int `json:"count"`
	// For lifts the fault after that long.
	For Duration `json:"for"`

	Status     int    `json:"status"`
	Message    string `json:"message"`
	RetryAfter string `json:"retry_after"`
}

type activeFault struct {
	Fault
	since time.Time
	// struck holds the machines that the fault has met, with false for those that it skipped.
	struck map[string]bool
}

// Inject adds a fault.
func (s *Server) Inject(f Fault) error {
	system, err := s.system(f.System)
	switch {
	case err != nil:
		return err
	case f.Status != 0 && (f.Status < 300 || f.Status > 599):
		return fmt.Errorf("status must be from 300 to 599, not %d", f.Status)
	case f.Kind == EvictionBlocked && f.System != Workload:
		return fmt.Errorf("%s is a fault of the system %q, not of %q", f.Kind, Workload, f.System)
	case slices.Contains(checkKinds, f.Kind) && f.System != Checks:
		return fmt.Errorf("%s is a fault of the system %q, not of %q", f.Kind, Checks, f.System)
	case slices.Contains(machineKinds, f.Kind):
		return s.injectOnMachines(f)
	case f.Kind == TokenExpiry:
		system.ExpireTokens()
	case f.Kind == DeletedElsewhere:
		if !system.Remove(f.Name) {
			return fmt.Errorf("%s has no object called %q", f.System, f.Name)
		}
	case slices.Contains(wireKinds, f.Kind), slices.Contains(checkKinds, f.Kind), f.Kind == FailurePhase, f.Kind == NeverReady, f.Kind == Busy, f.Kind == EvictionBlocked:
		f.Count = cmp.Or(f.Count, 1)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = append(s.faults, &activeFault{Fault: f, since: time.Now()})
	default:
		return fmt.Errorf("kind must be one of %v, not %q",
			slices.Concat(wireKinds, []Kind{FailurePhase, NeverReady, Busy, TokenExpiry, DeletedElsewhere, EvictionBlocked}, machineKinds, checkKinds), f.Kind)
	}
	return nil
}

// ClearFaults lifts every fault.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

// TakeFailure is asked by a system at each write. It returns the reason if that write is to fail.
func (s *Server) TakeFailure(system, name string) (reason string, fails bool) {
	f, ok := s.take(func(f *activeFault) bool { return f.Kind == FailurePhase && f.covers(system, name) })
	return cmp.Or(f.Message, "injected failure"), ok
}

// Holds reports whether a [NeverReady], [Busy] or [EvictionBlocked] fault stands on the object and was injected by the given time.
func (s *Server) Holds(kind Kind, system, name string, by time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.faults, func(f *activeFault) bool {
		return f.Kind == kind && f.stands() && f.covers(system, name) && !f.since.After(by)
	})
}

func (s *Server) takeWireFault(r Request, body []byte) (Fault, bool) {
	return s.take(func(f *activeFault) bool { return f.matches(r, body) })
}

// Interrupts reports whether a wire fault that came after a stream was opened would strike its request now.
func (s *Server) Interrupts(system string, r *http.Request, opened time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.faults, func(f *activeFault) bool {
		return f.stands() && f.Skip == 0 && f.since.After(opened) && f.matches(Request{System: system, Method: r.Method, Path: r.URL.Path}, nil)
	})
}

// matches spares EC2's dry runs, unless the fault names them: one that is aimed at a write would be used up before it.
func (f *activeFault) matches(r Request, body []byte) bool {
	if bytes.Contains(body, []byte("&DryRun=true")) && f.Body != "" && !strings.Contains(f.Body, "DryRun") {
		return false
	}
	return slices.Contains(wireKinds, f.Kind) && f.System == r.System && (!r.Login || f.Path != "") &&
		(f.Method == "" || strings.EqualFold(f.Method, r.Method)) &&
		strings.Contains(r.Path, f.Path) && bytes.Contains(body, []byte(f.Body))
}

func (s *Server) take(match func(*activeFault) bool) (Fault, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		switch {
		case !f.stands() || !match(f):
		case f.Skip > 0:
			f.Skip--
		default:
			if f.Count > 0 {
				f.Count--
			}
			return f.Fault, true
		}
	}
	return Fault{}, false
}

func (f *activeFault) stands() bool {
	return f.Count != 0 && (f.For == 0 || time.Since(f.since) < time.Duration(f.For))
}

func (f *activeFault) covers(system, name string) bool {
	return f.System == system && (f.Name == "" || f.Name == name)
}

// answer plays a wire fault. Nil means a dropped connection.
func (f Fault) answer(system System, route Route, r *http.Request) *httptest.ResponseRecorder {
	if f.Kind == LostReply {
		route.Handler(httptest.NewRecorder(), r)
	}
	if f.Kind == Drop || (f.Kind == LostReply && f.Status == 0) {
		return nil
	}

	reply := httptest.NewRecorder()
	if f.RetryAfter != "" {
		reply.Header().Set("Retry-After", f.RetryAfter)
	}
	if f.Kind == Throttle {
		system.WriteError(reply, r, http.StatusTooManyRequests, cmp.Or(f.Message, "too many requests"))
		return reply
	}
	if f.Kind == Error {
		system.WriteError(reply, r, cmp.Or(f.Status, http.StatusInternalServerError), cmp.Or(f.Message, "injected error"))
		return reply
	}
	status := cmp.Or(f.Status, http.StatusServiceUnavailable)
	reply.Header().Set("Content-Type", "text/html")
	reply.WriteHeader(status)
	fmt.Fprintf(reply.Body, "<html>\n<body><h1>%d %s</h1></body>\n</html>\n", status, http.StatusText(status))
	return reply
}
