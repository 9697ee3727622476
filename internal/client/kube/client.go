// Package kube is a connection to any Kubernetes API server. client-go reads the
// kubeconfig and sets up TLS and credential plugins; the shared transport sends
// and retries the requests.
package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// System is the name of the provider block.
const System = "kubernetes"

// tokenFileLifetime is how often a token file is read again; the kubelet rotates it.
const tokenFileLifetime = time.Minute

// Client talks to one API server.
type Client struct {
	server    string
	namespace string
	password  string
	transport *client.Transport
	session   *client.Session
	// renews says that the credentials come from a source that can issue new ones.
	renews bool
	// HasBriefToken says that they are one EKS token, which lasts 15 minutes.
	HasBriefToken bool
	// accepted is set once a request has succeeded.
	accepted atomic.Bool

	mu    sync.Mutex
	kinds map[kind]servedKind
}

// New returns a client. It reads the files that config names, and contacts nothing.
func New(config Config, opts client.Options) (*Client, error) {
	resolved, store, err := config.resolve()
	if err != nil {
		return nil, err
	}
	settings, err := resolved.ClientConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := resolved.Namespace()
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(settings)
	if err != nil {
		// client-go's own error quotes the URL, which may hold a password.
		return nil, errors.New("the kubeconfig's server must be a URL or HOST:PORT")
	}
	base, err := newRoundTripper(settings)
	if err != nil {
		return nil, err
	}
	login := func(context.Context) (client.Credentials, error) { return credentials(settings) }
	if settings.AuthProvider != nil && settings.BearerToken == "" {
		if login, err = oidcLogin(settings.Host, settings.AuthProvider, store); err != nil {
			return nil, err
		}
	}
	return &Client{
		server:    strings.TrimRight(server.String(), "/"),
		namespace: namespace,
		password:  settings.Password,
		transport: client.NewTransport(System, opts, client.Policy{DecodeError: decodeError, Retry: worthRetrying}, base),
		session:   client.NewSession("Kubernetes", login),
		renews:    settings.ExecProvider != nil || settings.AuthProvider != nil,
		kinds:     map[kind]servedKind{},

		HasBriefToken: settings.BearerTokenFile == "" && strings.HasPrefix(strings.TrimSpace(settings.BearerToken), "k8s-aws-v1."),
	}, nil
}

// credentials puts a token in the session, which then cuts it out of errors
// and reads its file again after a 401. For a credential plugin the header
// stays empty: client-go runs the plugin again after a 401, and the session resends.
func credentials(settings *rest.Config) (client.Credentials, error) {
	header := func(value string) http.Header { return http.Header{"Authorization": {value}} }
	switch {
	case settings.BearerTokenFile != "":
		token, err := dataOrFile("tokenFile", nil, settings.BearerTokenFile)
		return client.Credentials{Header: header("Bearer " + strings.TrimSpace(string(token))), Lifetime: tokenFileLifetime}, err
	case settings.BearerToken != "":
		return client.Credentials{Header: header("Bearer " + strings.TrimSpace(settings.BearerToken))}, nil
	case settings.Username != "":
		return client.Credentials{Header: header("Basic " + base64.StdEncoding.EncodeToString([]byte(settings.Username+":"+settings.Password)))}, nil
	}
	return client.Credentials{}, nil
}

// interruptible lets Ctrl-C and timeouts end a request whose credential plugin
// hangs, since client-go runs it without a context.
type interruptible struct{ base http.RoundTripper }

func (t interruptible) RoundTrip(req *http.Request) (*http.Response, error) {
	type result struct {
		resp *http.Response
		err  error
	}
	done := make(chan result, 1)
	go func() {
		resp, err := t.base.RoundTrip(req) //nolint:bodyclose // The caller closes it, or the ended context does.
		done <- result{resp, err}
	}()
	select {
	case r := <-done:
		return r.resp, r.err
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

// call is one request, with a path that is already escaped.
type call struct {
	method, path string
	query        url.Values
	contentType  string
	body         []byte
	resend       client.Resend
}

// do decodes the reply into a T.
func do[T any](ctx context.Context, c *Client, call call) (T, error) {
	var value T
	req := client.Request{
		Method: call.method, URL: c.server + call.path, Body: call.body, Resend: call.resend,
		Header: http.Header{"Accept": {"application/json"}}, Session: c.session, Secrets: []string{c.password},
		Probes: []string{c.server + "/version"},
	}
	if len(call.query) > 0 {
		req.URL += "?" + call.query.Encode()
	}
	if call.contentType != "" {
		req.Header.Set("Content-Type", call.contentType)
	}
	reply, err := c.transport.Do(ctx, req)
	if err != nil {
		return value, c.explainExpiry(certain(err))
	}
	c.accepted.Store(true)
	if err := reply.Decode(&value); err != nil {
		err = fmt.Errorf("%s %s: %w", call.method, call.path, err)
		if call.method != http.MethodGet {
			err = client.MarkUncertain(err)
		}
		return value, err
	}
	return value, nil
}

func (c *Client) explainExpiry(err error) error {
	if c.renews || !c.accepted.Load() || !HasStatus(err, http.StatusUnauthorized) {
		return err
	}
	return fmt.Errorf("%w; the credentials worked earlier in this run, so they have probably expired. Log in through an exec plugin, which renews them", err)
}
