// Package client holds what every API client shares: the retrying transport,
// the API error, the login session, the waiter and the list cache.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// MaxReplyBytes is the largest reply that is read.
	MaxReplyBytes = 64 << 20
	// ReadLimit bounds a read or a login outside a wait.
	ReadLimit = 2 * time.Minute

	// attemptLimit lets a connection that hangs be retried within ReadLimit.
	attemptLimit = 50 * time.Second
	// firstContactLimit is short because a system that has never answered is
	// more often a wrong address than an outage.
	firstContactLimit = 5 * time.Second
)

// Options are the provider's settings that apply to every system.
type Options struct {
	UserAgent string
	// RequestsPerSecond caps each system, logins and retries included. Zero means no cap.
	RequestsPerSecond float64
}

// Policy is what differs between APIs in reading and retrying a failure.
type Policy struct {
	// DecodeError fills Code, Message and RequestID from the API's own error
	// body, and reports whether the body was one.
	DecodeError func(body []byte, into *APIError) bool
	// Retry reports whether a failed reply is worth another attempt.
	Retry func(*APIError) bool
}

// Transport sends the requests of one system.
type Transport struct {
	system    string
	policy    Policy
	userAgent string
	limiter   *rate.Limiter
	base      http.RoundTripper

	mu        sync.Mutex
	contact   map[string]contact
	endpoints map[string]*endpointCheck // by first probe
}

// contact is what is known of a host being reachable.
type contact struct {
	answered     bool
	firstFailure time.Time
}

// NewTransport returns the transport of the named system over base, usually from [NewHTTP].
func NewTransport(system string, opts Options, policy Policy, base http.RoundTripper) *Transport {
	return &Transport{
		system:    system,
		policy:    policy,
		userAgent: opts.UserAgent,
		limiter:   opts.Limiter(),
		base:      base,
		contact:   map[string]contact{},
		endpoints: map[string]*endpointCheck{},
	}
}

// Limiter returns a new rate limiter for one system.
func (o Options) Limiter() *rate.Limiter {
	if o.RequestsPerSecond <= 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Limit(o.RequestsPerSecond), 1)
}

// NewHTTP returns a connection pool that follows HTTPS_PROXY and NO_PROXY.
func NewHTTP(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 20 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
	}
}

// Request is one API call.
type Request struct {
	Method string
	URL    string
	Header http.Header
	Body   []byte
	// Session signs the request. Nil sends it without credentials.
	Session *Session
	// Resend says when the request may be sent again.
	Resend Resend
	// Secrets are cut out of any error text, should the server repeat them.
	Secrets []string
	// WantRedirect makes a 3xx reply a success. No redirect is ever followed.
	WantRedirect bool
	// Probes are URLs of cheap reads that exist at this API's right address; a later one is for
	// an account that may not read an earlier one. A 404 is believed only after one
	// of them, or another read with the same Probes, has succeeded.
	Probes []string
	// Parent is the URL of the object that this one belongs to, for a user who may read none of the Probes.
	Parent string
}

// Resend says when a request may be sent again.
type Resend int

const (
	// ResendAlways suits a request that is harmless to repeat.
	ResendAlways Resend = iota
	// ResendIfRefused suits a create: once it may have taken effect, the error
	// is returned for [CreateOnce] to resolve.
	ResendIfRefused
	// ResendNever suits a call whose caller has a fallback.
	ResendNever
)

// Response is a successful reply, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	secrets []string
}

// Decode reads the body as JSON.
func (r *Response) Decode(into any) error {
	if err := json.Unmarshal(r.Body, into); err != nil {
		if body := bytes.TrimSpace(r.Body); !json.Valid(body) {
			if bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("[")) {
				// The API's own reply may hold a kubeconfig or a password.
				return fmt.Errorf("the reply (HTTP %d) is not JSON: %w", r.Status, err)
			}
			return fmt.Errorf("the reply (HTTP %d) is not JSON: %q", r.Status, excerpt(Redact(string(body), r.secrets...)))
		}
		return fmt.Errorf("reading the reply: %w", err)
	}
	return nil
}

// Do sends a request, and sends it again for as long as the policy and ctx
// allow. A reply outside 2xx is an [*APIError].
func (t *Transport) Do(ctx context.Context, req Request) (*Response, error) {
	if req.Method == http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = BoundRead(ctx)
		defer cancel()
	}
	reply, err := (&call{transport: t, req: req}).run(ctx)
	switch {
	case len(req.Probes) == 0:
	case err == nil:
		t.endpoint(req).record(req, reply)
	case isStatus(err, http.StatusNotFound):
		if err := t.confirmEndpoint(ctx, req); err != nil {
			return nil, err
		}
	}
	return reply, err
}

type readLimitKey struct{}

// WithReadLimit gives each read under ctx that limit, in a wait too.
func WithReadLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, readLimitKey{}, limit)
}

// BoundRead applies [ReadLimit], unless ctx belongs to a wait or has a limit from [WithReadLimit].
func BoundRead(ctx context.Context) (context.Context, context.CancelFunc) {
	if limit, ok := ctx.Value(readLimitKey{}).(time.Duration); ok {
		return context.WithTimeoutCause(ctx, limit, &TimeoutError{Limit: limit})
	}
	if ctx.Value(waitKey{}) != nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, ReadLimit, &TimeoutError{Limit: ReadLimit})
}

// Path joins segments so that each stays one segment, whatever it holds.
func Path(segments ...string) string {
	path := ""
	for _, s := range segments {
		switch s {
		case ".":
			path += "/%2E"
		case "..":
			path += "/%2E%2E"
		default:
			path += "/" + url.PathEscape(s)
		}
	}
	return path
}

func (t *Transport) answered(host string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.contact[host] = contact{answered: true}
}

// worthDialing records a failed connection and reports whether to try again.
func (t *Transport) worthDialing(host string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.contact[host]
	if c.firstFailure.IsZero() {
		c.firstFailure = time.Now()
		t.contact[host] = c
	}
	return c.answered || time.Since(c.firstFailure) < firstContactLimit
}
