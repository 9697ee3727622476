package client

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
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
	if c == nil {
		return nil
	}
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

	// trouble is why the login under way is being retried, for a caller that gives up waiting.
	trouble atomic.Pointer[error]

	turn    chan struct{} // a lock that a waiting caller can leave
	current *Credentials
	// worked is set once a login has succeeded, which shows that the settings are right.
	worked bool
	// failures counts the logins that failed.
	failures int
	refused  error
	// failure is the last one. It answers the callers that were waiting when it came, at failedAt.
	failure  error
	failedAt time.Time
}

// NewSession returns a session that logs in on first use. The name completes "logging in to ...".
func NewSession(name string, login func(context.Context) (Credentials, error)) *Session {
	return &Session{name: name, login: login, turn: make(chan struct{}, 1)}
}

// Login makes sure that there is a valid login, for a client that learns its URLs from it.
func (s *Session) Login(ctx context.Context) error {
	_, err := s.get(ctx)
	return err
}

// Renew logs in again, for a client that finds out by itself that its login has lapsed.
func (s *Session) Renew(ctx context.Context) error {
	current, err := s.get(ctx)
	if err != nil {
		return err
	}
	s.expire(ctx, current)
	return s.Login(ctx)
}

func (s *Session) get(parent context.Context) (*Credentials, error) {
	asked := time.Now()
	ctx, cancel := BoundRead(parent)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, s.failed(ctx, gaveUp(ctx, s.lastTrouble()))
	}
	if s.refused != nil {
		return nil, s.refused
	}
	if c := s.current; c != nil && (c.Lifetime == 0 || time.Now().Before(c.renewAt)) {
		return c, nil
	}
	if s.failedAt.After(asked) {
		return nil, s.failure
	}

	var fresh Credentials
	var started time.Time
	defer s.trouble.Store(nil)
	err := Retry(ctx, s.worthAnotherLogin, func() (err error) {
		tflog.Debug(ctx, "logging in", map[string]any{"to": s.name})
		started = time.Now()
		if fresh, err = s.login(ctx); err != nil {
			s.failures++
			s.trouble.Store(&err)
		}
		return err
	})
	if err != nil {
		failure := s.failed(ctx, err)
		if ctx.Err() == nil {
			s.failure, s.failedAt = failure, time.Now()
		}
		if ctx.Err() == nil && judgeLogin(err) == loginRefused {
			// Trying a refused password once per resource would lock the account.
			s.refused = failure
		}
		return nil, failure
	}
	s.worked = true
	fresh.renewAt = started.Add(fresh.Lifetime - min(fresh.Lifetime/10, 30*time.Second))
	s.current = &fresh
	return s.current, nil
}

func (s *Session) worthAnotherLogin(err error) bool {
	verdict := judgeLogin(err)
	return verdict == loginPassing || (verdict == loginUnclear && (s.worked || s.failures < firstLoginTries))
}

func (s *Session) lastTrouble() error {
	if err := s.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Session) failed(ctx context.Context, err error) error {
	return &opaqueError{text: fmt.Sprintf("logging in to %s: %s", s.name, err), cause: context.Cause(ctx)}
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
