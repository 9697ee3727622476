package client

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests run on synctest's clock, so every duration is exact and costs nothing.

// step is one scripted outcome. The last one repeats.
type step struct {
	status int
	body   string
	header http.Header
	err    error
	unsent bool
	reader io.Reader
}

type script struct {
	mu       sync.Mutex
	steps    []step
	requests []*http.Request
}

func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.steps[min(len(s.requests), len(s.steps)-1)]
	s.requests = append(s.requests, req)
	if !next.unsent {
		httptrace.ContextClientTrace(req.Context()).WroteHeaders()
	}
	if next.err != nil {
		return nil, next.err
	}
	if next.reader == nil {
		next.reader = strings.NewReader(next.body)
	}
	return &http.Response{StatusCode: next.status, Header: next.header, Body: io.NopCloser(next.reader)}, nil
}

func scripted(opts Options, steps ...step) (*Transport, *script) {
	s := &script{steps: steps}
	policy := Policy{Retry: Transient, DecodeError: func(body []byte, into *APIError) bool {
		return json.Unmarshal(body, &into.Message) == nil
	}}
	return NewTransport("test", opts, policy, s), s
}

var (
	ok      = step{status: 200}
	refused = step{unsent: true, err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}}
	get     = Request{Method: http.MethodGet, URL: "https://api.test/things"}
	post    = Request{Method: http.MethodPost, URL: "https://api.test/things", Resend: ResendIfRefused}
)

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func TestRetryPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		req       Request
		first     step
		retried   bool
		uncertain bool
		message   string
	}{
		"429":                   {req: get, first: step{status: 429}, retried: true},
		"503":                   {req: get, first: step{status: 503}, retried: true},
		"dropped":               {req: get, first: step{err: io.EOF}, retried: true},
		"refused":               {req: post, first: refused, retried: true},
		"throttled create":      {req: post, first: step{status: 429}, retried: true},
		"create with a 502":     {req: post, first: step{status: 502}, uncertain: true, message: "Bad Gateway (HTTP 502)"},
		"dropped create":        {req: post, first: step{err: io.EOF}, uncertain: true, message: "POST https://api.test/things: EOF"},
		"501":                   {req: post, first: step{status: 501}, message: "HTTP 501"},
		"refusal":               {req: get, first: step{status: 403, body: `"no"`, header: http.Header{"X-Request-Id": {"r1"}}}, message: "no (HTTP 403, request ID r1)"},
		"page from a proxy":     {req: get, first: step{status: 400, body: "<p>\n a</p>" + strings.Repeat("é", 999)}, message: "<p> a</p>" + strings.Repeat("é", 191) + "... (HTTP 400)"},
		"redirect":              {req: get, first: step{status: 307, header: http.Header{"Location": {"https://other.test/?t=1"}}}, message: `redirected to "other.test", which is not followed`},
		"unknown host":          {req: get, first: step{unsent: true, err: &net.DNSError{Err: "no such host", IsNotFound: true}}, message: "no such host"},
		"bad certificate":       {req: get, first: step{unsent: true, err: x509.UnknownAuthorityError{}}, message: "unknown authority"},
		"client cert refused":   {req: post, first: step{err: &net.OpError{Op: "remote error", Err: errors.New("tls: bad certificate")}}, message: "bad certificate"},
		"endless reply":         {req: get, first: step{status: 200, reader: zeros{}}, message: "limit of 64 MiB"},
		"pause beyond the time": {req: get, first: step{status: 429, header: http.Header{"Retry-After": {"3600"}}}, message: "a pause of 1h0m0s"},
		"list with a fallback":  {req: Request{Method: http.MethodGet, URL: get.URL, Resend: ResendNever}, first: step{status: 503}, message: "HTTP 503"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				transport, s := scripted(Options{}, c.first, ok)
				_, err := transport.Do(t.Context(), c.req)
				if c.retried {
					require.NoError(t, err)
					assert.Len(t, s.requests, 2)
					return
				}
				require.ErrorContains(t, err, c.message)
				assert.Len(t, s.requests, 1)
				assert.Equal(t, c.uncertain, Uncertain(err))
			})
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		date := started.Add(47 * time.Second).UTC().Format(http.TimeFormat)
		transport, _ := scripted(Options{},
			step{status: 429, header: http.Header{"Retry-After": {"30"}}}, step{status: 503, header: http.Header{"Retry-After": {date}}}, ok)
		_, err := transport.Do(t.Context(), get)
		require.NoError(t, err)
		assert.Equal(t, 47*time.Second, time.Since(started))
	})
}

func TestHowLongFailuresAreRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lasts := func(ctx context.Context, transport *Transport, message string) time.Duration {
			started := time.Now()
			_, err := transport.Do(ctx, get)
			require.ErrorContains(t, err, message)
			return time.Since(started)
		}
		down, _ := scripted(Options{}, step{status: 500, body: `"broken"`})
		assert.Equal(t, ReadLimit, lasts(t.Context(), down, "timed out after 2m0s; last error: broken (HTTP 500)"))

		inWait, cancel := context.WithTimeout(context.WithValue(t.Context(), waitKey{}, true), time.Hour)
		defer cancel()
		assert.Equal(t, time.Hour, lasts(inWait, down, "broken"))

		for range 200 { // The backoff is random.
			silent, _ := scripted(Options{}, refused)
			assert.Less(t, lasts(t.Context(), silent, "connection refused"), 15*time.Second)
			assert.Zero(t, lasts(t.Context(), silent, "connection refused"))
		}

		restarting, _ := scripted(Options{}, step{status: 503}, refused)
		assert.Equal(t, ReadLimit, lasts(t.Context(), restarting, "connection refused"))
	})
}

func TestRateCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scripted(Options{RequestsPerSecond: 4}, ok)
		started := time.Now()
		var group sync.WaitGroup
		for range 21 {
			group.Go(func() {
				_, err := transport.Do(t.Context(), get)
				assert.NoError(t, err)
			})
		}
		group.Wait()
		assert.Equal(t, 5*time.Second, time.Since(started))
	})
}

func TestSession(t *testing.T) {
	signed := func(logins *int, failure error) Request {
		req := get
		req.Session = NewSession("the test", func(context.Context) (Credentials, error) {
			*logins++
			return Credentials{Header: http.Header{"Authorization": {"Bearer s3cret"}}, Lifetime: time.Hour}, failure
		})
		return req
	}
	synctest.Test(t, func(t *testing.T) {
		logins := 0
		req := signed(&logins, nil)
		transport, s := scripted(Options{}, ok, ok, ok, step{status: 401}, ok, step{status: 401, body: `"bad token s3cret"`})
		do := func() error {
			_, err := transport.Do(t.Context(), req)
			return err
		}
		require.NoError(t, errors.Join(do(), do()))
		assert.Equal(t, 1, logins)
		assert.Equal(t, "Bearer s3cret", s.requests[1].Header.Get("Authorization"))

		time.Sleep(time.Hour - time.Second)
		require.NoError(t, do())
		assert.Equal(t, 2, logins, "renewed before it expires")
		require.NoError(t, do())
		assert.Equal(t, 3, logins, "renewed on a 401")
		require.EqualError(t, do(), "bad token [redacted] (HTTP 401)")

		logins = 0
		req = signed(&logins, &APIError{Status: 404, FromAPI: true})
		require.ErrorContains(t, do(), "logging in to the test")
		require.NotErrorIs(t, do(), ErrNotFound)
	})
}

func TestCreateOnce(t *testing.T) {
	lost := MarkUncertain(io.EOF)
	for name, c := range map[string]struct {
		sends, finds []error
		want         error
	}{
		"landed":                  {sends: []error{lost}, finds: []error{nil}},
		"did not land":            {sends: []error{lost, nil}, finds: []error{ErrNotFound}},
		"landed, with stale read": {sends: []error{lost, ErrExists, ErrExists}, finds: []error{ErrNotFound, ErrNotFound, nil}},
		"name was taken":          {sends: []error{ErrExists}, want: ErrExists},
		"someone else's":          {sends: []error{lost}, finds: []error{ErrExists}, want: ErrExists},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				play := func(outcomes *[]error) func(context.Context) (bool, error) {
					return func(context.Context) (bool, error) {
						err := (*outcomes)[0]
						*outcomes = (*outcomes)[1:]
						return err == nil, err
					}
				}
				made, err := CreateOnce(t.Context(), Create[bool]{Send: play(&c.sends), Find: play(&c.finds)})
				require.ErrorIs(t, err, c.want)
				assert.Equal(t, c.want == nil, made)
				assert.Empty(t, append(c.sends, c.finds...))
			})
		})
	}

	for shows, found := range map[time.Duration]bool{0: true, time.Second: true, time.Hour: false} {
		t.Run("interrupted in flight, visible after "+shows.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				started := time.Now()
				made, err := CreateOnce(ctx, Create[bool]{
					Send: func(context.Context) (bool, error) { cancel(); return false, lost },
					Find: func(ctx context.Context) (bool, error) {
						if time.Since(started) < shows {
							return false, ErrNotFound
						}
						return true, ctx.Err()
					},
				})
				assert.Equal(t, []bool{found, found, !found}, []bool{made, err == nil, Uncertain(err)})
				assert.LessOrEqual(t, time.Since(started), lastLookLimit)
			})
		})
	}
}

func TestParseEndpoint(t *testing.T) {
	for _, text := range []string{"tmc.test:8443", "https://tmc.test:8443/", " HTTPS://TMC.test:8443//\r\n"} {
		u, err := ParseEndpoint(text)
		require.NoError(t, err)
		assert.Equal(t, "https://tmc.test:8443", u.String())
	}
	for _, text := range []string{"", "ftp://tmc.test", "user:hunter2@tmc.test", "tmc.test?a=b", "tmc test", "tmc.test:x"} {
		_, err := ParseEndpoint(text)
		require.EqualError(t, err, "must be HOST or HOST:PORT, with or without https:// in front", text)
	}
}
