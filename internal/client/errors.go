package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const excerptRunes = 200

var (
	// ErrNotFound matches, through errors.Is, an API's own word that an object
	// does not exist. A 404 page from a proxy does not match.
	ErrNotFound = errors.New("not found")
	// ErrExists says that the name to be created was taken before the create began.
	ErrExists = errors.New("already exists")
	// ErrNamesakeIsLeaving says that a create has to wait for its name.
	ErrNamesakeIsLeaving = errors.New("an earlier one of that name is still being deleted")

	errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxReplyBytes>>20)
)

// APIError is a reply outside 2xx.
type APIError struct {
	Status int
	// Code is the API's own error code, if it has one.
	Code string
	// Message is the server's text, or an excerpt of a body that is not the API's error format.
	Message   string
	RequestID string
	// RequestIDName is what the vendor's support calls RequestID, if not "request ID".
	RequestIDName string
	RetryAfter    time.Duration
	// FromAPI is false when something in front of the API wrote the body.
	FromAPI bool
	Header  http.Header
	// Body is for a client that needs more than the message. It is never printed.
	Body []byte
}

func newAPIError(reply *Response, policy Policy, secrets []string) *APIError {
	e := &APIError{Status: reply.Status, Header: reply.Header, Body: reply.Body, RetryAfter: retryAfter(reply.Header)}
	if e.FromAPI = policy.DecodeError(reply.Body, e); e.FromAPI {
		e.Message = Redact(e.Message, secrets...)
	} else {
		e.Message = excerpt(Redact(string(reply.Body), secrets...))
	}
	if target, err := url.Parse(reply.Header.Get("Location")); reply.Status/100 == 3 && err == nil {
		e.Message = fmt.Sprintf("redirected to %q, which is not followed; check the endpoint", cmp.Or(target.Host, target.Path))
	}
	e.RequestID = cmp.Or(e.RequestID, reply.Header.Get("X-Request-Id"))
	return e
}

func (e *APIError) Error() string {
	text := fmt.Sprintf("HTTP %d", e.Status)
	if e.Code != "" {
		text += ", code " + e.Code
	}
	if e.RequestID != "" {
		text += ", " + cmp.Or(e.RequestIDName, "request ID") + " " + e.RequestID
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(e.Message, http.StatusText(e.Status)), text)
}

// Is makes a real not-found match [ErrNotFound].
func (e *APIError) Is(target error) bool {
	return target == ErrNotFound && e.Status == http.StatusNotFound && e.FromAPI
}

// Transient is the usual retry rule: throttling, and every 5xx but 501.
func Transient(e *APIError) bool {
	return e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout ||
		(e.Status >= 500 && e.Status != http.StatusNotImplemented)
}

// TimeoutError is the cause of a context that ran out of time.
type TimeoutError struct {
	Limit time.Duration
	// Setting names what a user raises to allow more time.
	Setting string
}

func (e *TimeoutError) Error() string {
	if e.Setting == "" {
		return fmt.Sprintf("timed out after %s", e.Limit)
	}
	return fmt.Sprintf("timed out after %s (set by %s)", e.Limit, e.Setting)
}

// Unwrap keeps errors.Is(err, context.DeadlineExceeded) true.
func (e *TimeoutError) Unwrap() error { return context.DeadlineExceeded }

// ErrInterrupted stands for a context that Ctrl-C or SIGTERM ended.
var ErrInterrupted = errors.New("interrupted")

// gaveUp says why ctx ended, and what was going wrong until then.
func gaveUp(ctx context.Context, last error) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, context.Canceled) {
		cause = ErrInterrupted
	}
	switch {
	case last == nil:
		return cause
	case errors.Is(last, cause):
		return last
	}
	return fmt.Errorf("%w; last error: %w", cause, last)
}

// noReplyError is a request that got no usable reply, after whatever retries it was worth.
type noReplyError struct{ error }

func (e *noReplyError) Unwrap() error { return e.error }

// opaqueError hides the server's reply from errors.Is and errors.As, so that a
// 404 from an issuer or a wrong address never reads as a missing object.
type opaqueError struct {
	text  string
	cause error // why the context ended, or another cause that is safe to match
}

func (e *opaqueError) Error() string { return e.text }
func (e *opaqueError) Unwrap() error { return e.cause }

type uncertainError struct{ error }

func (e *uncertainError) Unwrap() error { return e.error }

// MarkUncertain is for a write whose reply came but could not be used.
func MarkUncertain(err error) error { return &uncertainError{err} }

// Uncertain reports whether the write behind err may have taken effect.
func Uncertain(err error) bool {
	var uncertain *uncertainError
	return errors.As(err, &uncertain)
}

// Redact cuts secrets out of text, in their plain and URL-encoded forms.
func Redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(secret, "[redacted]", url.QueryEscape(secret), "[redacted]").Replace(text)
		}
	}
	return text
}

func excerpt(body string) string {
	body = body[:min(len(body), 16*excerptRunes)]
	runes := []rune(strings.Join(strings.Fields(body), " "))
	if len(runes) > excerptRunes {
		return string(runes[:excerptRunes]) + "..."
	}
	return string(runes)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
