package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

// ErrUnconfirmed is a 404 from an address that no read has shown to be right or wrong. That is
// too little to forget an object, but enough to try a create, which a wrong address would refuse.
var ErrUnconfirmed = errors.New("not found, at an unconfirmed address")

// endpointCheck is what is known of one API's address. A wrong base path makes
// every route a 404, which must not pass for objects that are gone.
type endpointCheck struct {
	right atomic.Bool
	turn  chan struct{} // a lock that a waiting caller can leave
	wrong error
}

func (t *Transport) endpoint(req Request) *endpointCheck {
	probe := req.Probes[0]
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.endpoints[probe] == nil {
		t.endpoints[probe] = &endpointCheck{turn: make(chan struct{}, 1)}
	}
	return t.endpoints[probe]
}

// record takes only JSON as proof, because a web console answers any path with a page.
func (e *endpointCheck) record(req Request, reply *Response) {
	if req.Method == http.MethodGet && !e.right.Load() && json.Valid(reply.Body) {
		e.right.Store(true)
	}
}

// confirmEndpoint returns nil if a 404 to req comes from the right address. Its
// errors hide the reply from errors.Is and errors.As.
func (t *Transport) confirmEndpoint(ctx context.Context, req Request) error {
	check := t.endpoint(req)
	if check.right.Load() {
		return nil
	}
	ctx, cancel := BoundRead(ctx)
	defer cancel()
	select {
	case check.turn <- struct{}{}:
		defer func() { <-check.turn }()
	case <-ctx.Done():
		return Stopped(ctx)
	}
	if check.right.Load() {
		return nil
	}
	if check.wrong != nil {
		return check.wrong
	}

	var failures []string
	for _, target := range append(slices.Clone(req.Probes), req.Parent) {
		if target == "" {
			continue
		}
		probe := Request{Method: http.MethodGet, URL: target, Header: req.Header, Session: req.Session, Secrets: req.Secrets}
		reply, err := (&call{transport: t, req: probe}).run(ctx)
		if err == nil {
			check.record(probe, reply)
			if check.right.Load() {
				return nil
			}
			err = errors.New("the reply is not JSON")
		}
		if target != req.Parent && (reply != nil || isStatus(err, http.StatusNotFound)) {
			check.wrong = &opaqueError{text: fmt.Sprintf(
				"the API is not at this address: reading %s, which always exists, failed: %s; check the URL in the provider's %s block or its variable, above all for a path that does not belong",
				shownURL(target), err, t.system)}
			return check.wrong
		}
		failures = append(failures, shownURL(target)+": "+err.Error())
		if ctx.Err() != nil {
			break
		}
	}
	return &opaqueError{
		text:  fmt.Sprintf("%s answered HTTP 404, and no read succeeded to show that the address is right: %s", shownURL(req.URL), strings.Join(failures, "; ")),
		cause: cmp.Or(context.Cause(ctx), ErrUnconfirmed),
	}
}

// shownURL leaves out the parts of a URL that may hold a secret.
func shownURL(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return "the server"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

func isStatus(err error, status int) bool {
	var failure *APIError
	return errors.As(err, &failure) && failure.Status == status
}
