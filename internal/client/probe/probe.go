// Package probe asks a user's own endpoints how an app is doing: a URL, or Prometheus's query API.
package probe

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Endpoint asks once for each call, and follows no redirect.
type Endpoint struct {
	url       *url.URL
	token     string
	transport *client.Transport
}

// ParseURL reads an address, which may have a path and a query. No scheme means HTTPS.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	// The text is not repeated, since it may hold a secret.
	switch u, err := url.Parse(text); {
	case err != nil, u.Hostname() == "", u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("must be an http or https URL")
	case u.User != nil:
		return nil, errors.New("cannot hold a user name or a password; set token")
	default:
		return u, nil
	}
}

// New contacts nothing. The token may be empty, and the TLS configuration nil.
func New(address *url.URL, token string, config *tls.Config, userAgent string) *Endpoint {
	policy := client.Policy{DecodeError: decodeError, Retry: func(*client.APIError) bool { return false }}
	return &Endpoint{url: address, token: token, transport: client.NewTransport("health_check", client.Options{UserAgent: userAgent}, policy, client.NewHTTP(config))}
}

// decodeError reads Prometheus's.
func decodeError(body []byte, into *client.APIError) bool {
	var failure struct {
		Type    string `json:"errorType"`
		Message string `json:"error"`
	}
	if json.Unmarshal(body, &failure) != nil || failure.Type == "" {
		return false
	}
	into.Code, into.Message = failure.Type, failure.Message
	return true
}

// Get returns a [client.APIError] for a reply outside 2xx.
func (e *Endpoint) Get(ctx context.Context) error {
	_, err := e.send(ctx, client.Request{Method: http.MethodGet, URL: e.url.String(), Header: http.Header{}})
	return err
}

func (e *Endpoint) send(ctx context.Context, req client.Request) (*client.Response, error) {
	req.Resend = client.ResendNever // The next interval is the retry.
	if e.token != "" {
		req.Header.Set("Authorization", "Bearer "+e.token)
		req.Secrets = []string{e.token}
	}
	return e.transport.Do(ctx, req)
}

// Redact cuts the token out of text that may quote the server.
func (e *Endpoint) Redact(text string) string { return client.Redact(text, e.token) }
