package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// call is one request across its attempts. go-retryablehttp drives the loop;
// each attempt leaves its outcome here, because the library keeps none when
// the context ends between two attempts.
type call struct {
	transport *Transport
	req       Request

	reply     *Response
	err       error
	again     bool          // the last failure is worth another attempt
	pause     time.Duration // before that attempt; zero means backoff
	rejected  bool          // the last reply was a 401
	uncertain bool          // some attempt may have taken effect
}

func (c *call) run(ctx context.Context) (*Response, error) {
	req, err := retryablehttp.NewRequestWithContext(ctx, c.req.Method, c.req.URL, c.req.Body)
	if err != nil {
		return nil, err
	}
	reporter := progress.Start(ctx, "")
	defer reporter.Stop()
	loop := retryablehttp.Client{
		HTTPClient: &http.Client{Transport: c},
		RetryMax:   math.MaxInt32,
		CheckRetry: func(ctx context.Context, _ *http.Response, _ error) (bool, error) {
			return c.again && ctx.Err() == nil, nil
		},
		Backoff: func(_, _ time.Duration, attempt int, _ *http.Response) time.Duration {
			return logPause(ctx, reporter, c.err, c.pause, attempt)
		},
	}
	if resp, err := loop.Do(req); err == nil {
		return c.reply, resp.Body.Close()
	}

	err = c.err
	if ctx.Err() != nil && (c.again || err == nil) {
		err = gaveUp(ctx, err)
	}
	if c.uncertain && c.req.Method != http.MethodGet {
		err = MarkUncertain(err)
	}
	return nil, err
}

// RoundTrip makes one attempt. The reply it hands to net/http is a stand-in,
// so that no redirect is followed and no body is read twice.
func (c *call) RoundTrip(req *http.Request) (*http.Response, error) {
	c.pause = 0
	again, err := c.attempt(req)
	if err == nil {
		c.again = false
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	if ctx := req.Context(); ctx.Err() != nil {
		// The failure before this one says more than a cancelled attempt does.
		var login *opaqueError
		if c.again = !errors.As(err, &login); !c.again {
			c.err = err
		}
		return nil, err
	}
	c.again, c.err = again, err
	return nil, err
}

func (c *call) attempt(req *http.Request) (again bool, err error) {
	ctx := req.Context()
	var credentials *Credentials
	if c.req.Session != nil {
		// The login has done its own retrying.
		if credentials, err = c.req.Session.get(ctx); err != nil {
			return false, err
		}
	}
	if err := Sleep(ctx, c.transport.limiter.Reserve().Delay()); err != nil {
		return false, err
	}

	reply, sent, err := c.exchange(req, credentials)
	if err != nil {
		c.uncertain = c.uncertain || (sent && !refusedByTLS(err))
		again = c.mayResend(sent) && c.passing(req.URL.Host, sent, err)
		return again, &noReplyError{fmt.Errorf("%s %s: %w", req.Method, shownURL(req.URL.String()), err)}
	}
	c.transport.answered(req.URL.Host)
	if reply.Status/100 == 2 || (reply.Status/100 == 3 && c.req.WantRedirect) {
		c.reply = reply
		return false, nil
	}
	return c.refusal(ctx, reply, credentials)
}

// exchange sends the request and reads the whole reply, so that a body cut
// short counts as a dropped connection.
func (c *call) exchange(req *http.Request, credentials *Credentials) (reply *Response, sent bool, err error) {
	ctx, cancel := context.WithTimeout(req.Context(), attemptLimit)
	defer cancel()
	var wrote atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { wrote.Store(true) }}))
	req.Header.Set("User-Agent", c.transport.userAgent)
	for name, values := range c.req.Header {
		req.Header[name] = values
	}
	if credentials != nil {
		for name, values := range credentials.Header {
			req.Header[name] = values
		}
	}

	started := time.Now()
	fields := map[string]any{"system": c.transport.system, "method": req.Method, "host": req.URL.Host, "path": req.URL.Path}
	defer func() {
		fields["duration_ms"] = time.Since(started).Milliseconds()
		tflog.Debug(ctx, "API request", fields)
	}()

	resp, err := c.transport.base.RoundTrip(req)
	if err != nil {
		return nil, wrote.Load(), err
	}
	defer resp.Body.Close()
	fields["status"] = resp.StatusCode
	if resp.ContentLength > MaxReplyBytes {
		return nil, true, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxReplyBytes+1))
	if err != nil {
		return nil, true, err
	}
	if len(body) > MaxReplyBytes {
		return nil, true, errTooLarge
	}
	return &Response{Status: resp.StatusCode, Header: resp.Header, Body: body, secrets: slices.Concat(c.req.Secrets, credentials.secrets())}, true, nil
}

// refusal turns a reply outside 2xx into an error and decides on a retry.
func (c *call) refusal(ctx context.Context, reply *Response, credentials *Credentials) (again bool, err error) {
	failure := newAPIError(reply, c.transport.policy, reply.secrets)

	// A second 401 in a row, with a new token, is not about expiry.
	wasRejected := c.rejected
	c.rejected = reply.Status == http.StatusUnauthorized
	if c.rejected && credentials != nil {
		if !wasRejected {
			c.req.Session.expire(ctx, credentials)
			c.pause = time.Millisecond
		}
		return !wasRejected, failure
	}

	tookEffect := reply.Status >= 500 && reply.Status != http.StatusNotImplemented
	c.uncertain = c.uncertain || tookEffect
	if !c.mayResend(tookEffect) || !c.transport.policy.Retry(failure) {
		return false, failure
	}
	c.pause = failure.RetryAfter
	if deadline, ok := ctx.Deadline(); ok && c.pause > time.Until(deadline) {
		return false, fmt.Errorf("%w; the server asks for a pause of %s, which is more than the time left", failure, c.pause.Round(time.Second))
	}
	return true, failure
}

func (c *call) mayResend(mayHaveLanded bool) bool {
	return c.req.Resend == ResendAlways || (c.req.Resend == ResendIfRefused && !mayHaveLanded)
}

// passing reports whether a failure without a reply can heal by itself.
func (c *call) passing(host string, sent bool, err error) bool {
	var dns *net.DNSError
	var network net.Error
	switch {
	case errors.Is(err, errTooLarge), refusedByTLS(err), errors.As(err, &dns) && dns.IsNotFound:
		return false
	case sent:
		return true
	case errors.As(err, &network), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), gatewayTrouble(err):
		return c.transport.worthDialing(host)
	}
	// A certificate error, a refusing proxy, or a request that cannot be written.
	return false
}

// refusedByTLS spots an alert from the peer. Under TLS 1.3 the one for a bad
// client certificate comes only after the request has been written.
func refusedByTLS(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "remote error"
}

// gatewayTrouble spots a proxy's 5xx to CONNECT and a connection that the peer
// is closing, for which net/http exports no type.
func gatewayTrouble(err error) bool {
	return slices.ContainsFunc([]string{
		http.StatusText(http.StatusBadGateway), http.StatusText(http.StatusServiceUnavailable),
		http.StatusText(http.StatusGatewayTimeout), "http2: ", "server closed idle connection",
	}, func(text string) bool { return strings.Contains(err.Error(), text) })
}
