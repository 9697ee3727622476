package sim

import (
	"encoding/json"
	"log"
	"net/http"
	"slices"
	"time"
)

// Request is one entry of the request log.
type Request struct {
	System string            `json:"system"`
	Method string            `json:"method"`
	Path   string            `json:"path"`
	Query  map[string]string `json:"query"`
	// Body is the JSON that was sent, or any other body as a JSON string.
	Body json.RawMessage `json:"body"`
	// Status is 0 when the connection was dropped.
	Status int `json:"status"`

	Login  bool        `json:"-"`
	Header http.Header `json:"-"`
	Reply  []byte      `json:"-"`
	At     time.Time   `json:"-"`
}

func newRequest(system string, login bool, r *http.Request, body []byte) Request {
	entry := Request{System: system, Method: r.Method, Path: r.URL.Path, Query: map[string]string{}, Login: login, Header: r.Header, At: time.Now()}
	if login {
		return entry // Its query may hold a token too.
	}
	for key, values := range r.URL.Query() {
		entry.Query[key] = values[0]
	}
	if json.Valid(body) {
		entry.Body = body
	} else if len(body) > 0 {
		entry.Body, _ = json.Marshal(string(body)) // A string always encodes.
	}
	return entry
}

func (s *Server) record(entry Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.RequestLog == nil {
		s.requests = append(s.requests, entry)
	} else if err := json.NewEncoder(s.RequestLog).Encode(entry); err != nil {
		log.Printf("writing the request log: %s", err)
	}
}

// Requests is a stretch of the request log.
type Requests []Request

// Requests returns what was asked since the last [Server.ForgetRequests]. A
// server with a RequestLog keeps none in memory.
func (s *Server) Requests() Requests {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ForgetRequests empties what [Server.Requests] returns.
func (s *Server) ForgetRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// Where keeps the requests that match.
func (all Requests) Where(match func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(all), func(r Request) bool { return !match(r) })
}

// Logins keeps the requests to login routes.
func (all Requests) Logins() Requests { return all.Where(func(r Request) bool { return r.Login }) }

// Calls keeps the API calls with one of the methods, or with any if none is given.
func (all Requests) Calls(methods ...string) Requests {
	return all.Where(func(r Request) bool { return !r.Login && (len(methods) == 0 || slices.Contains(methods, r.Method)) })
}

// Writes keeps the API calls that are not a GET.
func (all Requests) Writes() Requests {
	return all.Calls(http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
}
