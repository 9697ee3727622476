// Package sim is the core of the API simulator: listeners, faults and the
// request log. Each API is a [System] in a subpackage, and shares no wire type
// with the provider's clients, so that a wrong JSON tag fails a test.
package sim

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"time"
)

const maxRequestBytes = 16 << 20

// System is one simulated API.
type System interface {
	// Name is the system's name in faults and in the request log.
	Name() string
	Routes() []Route
	// Env holds the variables that point the provider at it.
	Env() map[string]string
	// WriteError answers in the API's own error format, for an injected fault.
	WriteError(w http.ResponseWriter, r *http.Request, status int, message string)
	// SetSwitches changes the switches named in a JSON object.
	SetSwitches(object []byte) error
	// ExpireTokens makes every token issued so far invalid.
	ExpireTokens()
	// Remove deletes the objects of that name at once, and reports whether there were any.
	Remove(name string) bool
}

// Route is a handler under a [http.ServeMux] pattern.
type Route struct {
	Pattern string
	Handler http.HandlerFunc
	// Login keeps the body out of the request log.
	Login bool
	// Stream, if set, goes on with a reply that Handler has begun with 200. What it sends is not logged.
	Stream http.HandlerFunc
}

// Options set up a server.
type Options struct {
	// Listen is the loopback address for HTTPS. Empty picks a free port.
	Listen string
	// Settle is how long an object takes to reach its wanted state.
	Settle time.Duration
	// Latency delays every API reply.
	Latency time.Duration
	// CAFile is where the server writes the certificate that clients must trust.
	CAFile string
	// RequestLog, if set, gets one JSON line per request.
	RequestLog io.Writer
	// RequireClientCert turns on mutual TLS.
	RequireClientCert bool
}

// Server serves every system on two loopback ports, one with TLS and one without.
type Server struct {
	Options
	// Host is the HTTPS listener's host:port.
	Host string
	// URL and PlainURL reach the same routes over HTTPS and HTTP.
	URL, PlainURL string
	// Identity is the server's certificate, which also passes as a client's.
	Identity Identity

	mux  *http.ServeMux
	http *http.Server

	mu          sync.Mutex
	systems     map[string]System
	faults      []*activeFault
	requests    []Request
	connections int
	// busy counts the connections that are open and the requests that are being served.
	busy      int
	apart     []*http.Server
	apartURLs map[string]string
}

// Start listens, with no system yet.
func Start(opts Options) (*Server, error) {
	secure, plain, err := listen(cmp.Or(opts.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &Server{
		Options:   opts,
		Host:      secure.Addr().String(),
		URL:       "https://" + secure.Addr().String(),
		PlainURL:  "http://" + plain.Addr().String(),
		mux:       http.NewServeMux(),
		systems:   map[string]System{},
		apartURLs: map[string]string{},
	}
	var config *tls.Config
	if s.Identity, config, err = newIdentity(secure.Addr(), opts.RequireClientCert); err == nil {
		err = os.WriteFile(opts.CAFile, s.Identity.CertPEM, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, secure.Close(), plain.Close())
	}

	s.mountControl()
	s.http = &http.Server{Handler: s.mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0), ConnState: s.countConnection}
	// Serve returns only when Close is called.
	go func() { _ = s.http.Serve(tls.NewListener(secure, config)) }()
	go func() { _ = s.http.Serve(plain) }()
	return s, nil
}

func listen(address string) (secure, plain net.Listener, err error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !addr.IP.IsLoopback() {
		return nil, nil, fmt.Errorf("the address to listen on must be a loopback one such as 127.0.0.1:8443, not %q", address)
	}
	if secure, err = net.ListenTCP("tcp", addr); err != nil {
		return nil, nil, err
	}
	if plain, err = net.ListenTCP("tcp", &net.TCPAddr{IP: addr.IP}); err != nil {
		return nil, nil, errors.Join(err, secure.Close())
	}
	return secure, plain, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() error {
	s.mu.Lock()
	servers := slices.Concat(s.apart, []*http.Server{s.http})
	s.mu.Unlock()
	var errs []error
	for _, server := range servers {
		errs = append(errs, server.Close())
	}
	return errors.Join(errs...)
}

// Mount adds a system.
func (s *Server) Mount(system System) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.systems[system.Name()] = system
	for _, route := range system.Routes() {
		s.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(system, route, w, r) })
	}
}

// Env holds the variables that point the provider at every mounted system.
func (s *Server) Env() map[string]string {
	s.mu.Lock()
	systems := maps.Clone(s.systems)
	s.mu.Unlock()
	env := map[string]string{"FLEETPOOL_SIM_URL": s.PlainURL}
	for _, system := range systems {
		maps.Copy(env, system.Env())
	}
	return env
}

// Connections counts the connections accepted so far.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections
}

func (s *Server) countConnection(_ net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state {
	case http.StateNew:
		s.connections++
		s.busy++
	case http.StateClosed, http.StateHijacked:
		s.busy--
	case http.StateActive, http.StateIdle:
	}
}

// IsIdle reports whether every client has left, and all that it had sent has been served.
func (s *Server) IsIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.busy == 0
}

func (s *Server) addBusy(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy += n
}

// serve builds the whole reply first, so that a fault can lose it and the log
// has the request before the client has the answer.
func (s *Server) serve(system System, route Route, w http.ResponseWriter, r *http.Request) {
	s.addBusy(1)
	defer s.addBusy(-1)
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	r.Body = io.NopCloser(bytes.NewReader(body))
	entry := newRequest(system.Name(), route.Login, r, body)
	time.Sleep(s.Latency)
	s.beforeRequest(r)

	reply := httptest.NewRecorder()
	if err != nil {
		system.WriteError(reply, r, http.StatusRequestEntityTooLarge, err.Error())
	} else if fault, ok := s.takeWireFault(entry, body); ok {
		reply = fault.answer(system, route, r)
	} else {
		route.Handler(reply, r)
	}
	if reply == nil {
		s.record(entry)
		panic(http.ErrAbortHandler) // net/http's way to drop the connection.
	}

	entry.Status = reply.Code
	if !route.Login {
		entry.Reply = reply.Body.Bytes()
	}
	s.record(entry)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // A client that has left is no concern.
	if route.Stream != nil && reply.Code == http.StatusOK {
		route.Stream(w, r)
	}
}
