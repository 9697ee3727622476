package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// Credentials are the result of a login.
type Credentials struct {
	// Header goes on every request.
	Header http.Header
	// Lifetime is how long they last. Zero means until a 401.
	Lifetime time.Duration

	renewAt time.Time
}

func (c *Credentials) secrets() []string {
	var secrets []string
	for _, values := range c.Header {
		for _, value := range values {
			secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
		}
	}
	return secrets
}

// Session shares one login among all requests to a system, and renews it.
type Session struct {
	name  string
	login func(context.Context) (Credentials, error)

	turn    chan struct{} // a lock that a waiting caller can leave
	current *Credentials
	refused error
}

// NewSession returns a session that logs in on first use. The name completes "logging in to ...".
func NewSession(name string, login func(context.Context) (Credentials, error)) *Session {
	return &Session{name: name, login: login, turn: make(chan struct{}, 1)}
}

// loginError hides the server's reply from errors.Is and errors.As, so that a
// 404 from an issuer never reads as a missing object.
type loginError struct {
	text    string
	stopped error // why the context ended, if it did
}

func (e *loginError) Error() string { return e.text }
func (e *loginError) Unwrap() error { return e.stopped }

// Login makes sure that there is a valid login, for a client that learns its URLs from it.
func (s *Session) Login(ctx context.Context) error {
	_, err := s.get(ctx)
	return err
}

func (s *Session) get(parent context.Context) (*Credentials, error) {
	ctx, cancel := BoundRead(parent)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, s.failed(ctx, gaveUp(ctx, nil))
	}
	if s.refused != nil {
		return nil, s.refused
	}
	if c := s.current; c != nil && (c.Lifetime == 0 || time.Now().Before(c.renewAt)) {
		return c, nil
	}

	tflog.Debug(ctx, "logging in", map[string]any{"to": s.name})
	started := time.Now()
	fresh, err := s.login(ctx)
	if err != nil {
		var failure *APIError
		if ctx.Err() == nil && (!errors.As(err, &failure) || !Transient(failure)) {
			// Trying a refused password once per resource would lock the account.
			s.refused = s.failed(ctx, err)
		}
		return nil, s.failed(ctx, err)
	}
	fresh.renewAt = started.Add(fresh.Lifetime - min(fresh.Lifetime/10, 30*time.Second))
	s.current = &fresh
	return s.current, nil
}

func (s *Session) failed(ctx context.Context, err error) error {
	return &loginError{text: fmt.Sprintf("logging in to %s: %s", s.name, err), stopped: context.Cause(ctx)}
}

// expire drops credentials that got a 401, unless they were already replaced.
func (s *Session) expire(ctx context.Context, used *Credentials) {
	select {
	case s.turn <- struct{}{}:
		if s.current == used {
			s.current = nil
		}
		<-s.turn
	case <-ctx.Done():
	}
}
