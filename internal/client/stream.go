package client

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
)

// Stream sends a GET once, and returns the body of a reply that has no end. The caller closes it, and decides on any retry.
func (t *Transport) Stream(ctx context.Context, url string, session *Session) (io.ReadCloser, error) {
	credentials, err := session.get(ctx)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"User-Agent": {t.userAgent}, "Accept": {"application/json"}}
	maps.Copy(req.Header, credentials.Header)
	if err := t.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	resp, err := t.base.RoundTrip(req)
	if err != nil {
		return nil, &noReplyError{fmt.Errorf("GET %s: %w", shownURL(url), err)}
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized {
		session.expire(ctx, credentials)
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, MaxReplyBytes)) // The status says enough without it.
	return nil, newAPIError(&Response{Status: resp.StatusCode, Header: resp.Header, Body: body}, t.policy, credentials.secrets())
}
