// Package pf9 is the client of Platform9: Keystone, qbert, add-ons and hosts.
package pf9

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// System names the provider block, and the system in logs.
const System = "pf9"

// defaultLag is how long the vendor's own tests give the server's sync loop.
const defaultLag = 30 * time.Second

// Config says where the account is and how to log in.
type Config struct {
	AccountURL         *url.URL
	Username, Password string
	// Tenant is a project's name or ID.
	Tenant, Region string
}

// Client talks to one project of one account.
type Client struct {
	// Lag is how long the server may take to show that a write has had an effect.
	Lag time.Duration

	config    Config
	transport *client.Transport
	home      *scope
	clusters  *client.ListCache[project, *Cluster]
	members   *client.ListCache[project, Nodes]
	addons    *client.ListCache[project, Addons]

	mu     sync.Mutex
	others map[string]*scope // by project ID
	claims map[string]string // cluster name to ID, for the creates of this process
}

// project is the one parent in each list cache.
type project struct{}

// New returns a client. It sends nothing until it is used.
func New(config Config, opts client.Options) *Client {
	policy := client.Policy{DecodeError: decodeError, Retry: client.Transient}
	c := &Client{
		Lag:       defaultLag,
		config:    config,
		transport: client.NewTransport(System, opts, policy, client.NewHTTP(nil)),
		others:    map[string]*scope{},
		claims:    map[string]string{},
	}
	c.home = c.newScope(config.Tenant)
	c.clusters = client.NewListCache(c.clustersByID, c.getCluster)
	c.members = client.NewListCache(c.membersByCluster, c.getMembers)
	c.addons = client.NewListCache(c.addonsByCluster, c.getAddons)
	return c
}

type service int

const (
	qbert service = iota
	resmgr
	keystone
)

// probePaths are lists that each service always has.
var probePaths = map[service]string{qbert: "/clusters", resmgr: "/hosts", keystone: "/auth/projects"}

// request is one call. Its zero method is GET, and its zero scope the configured project.
type request struct {
	scope   *scope
	service service
	method  string
	path    string
	query   url.Values
	body    any
	resend  client.Resend
	secret  string
}

func (c *Client) send(ctx context.Context, r request) (*client.Response, error) {
	scope := cmp.Or(r.scope, c.home)
	grant, err := scope.grant(ctx)
	if err != nil {
		return nil, err
	}
	base, err := grant.base(c.config, r.service)
	if err != nil {
		return nil, err
	}
	req := client.Request{
		Method: cmp.Or(r.method, http.MethodGet), URL: base + r.path, Header: jsonHeader(r.method),
		Session: scope.session, Resend: r.resend, Secrets: spellings(r.secret), Probes: []string{base + probePaths[r.service]},
	}
	if len(r.query) > 0 {
		req.URL += "?" + r.query.Encode()
	}
	if r.body != nil {
		if req.Body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	resp, err := c.transport.Do(ctx, req)
	if err != nil {
		return nil, err
	}
	// The server is known to put an error in a 200.
	var wrapped struct {
		Error Object[errorBody] `json:"error"`
	}
	if json.Unmarshal(resp.Body, &wrapped) == nil && wrapped.Error.Value.Message.String() != "" {
		return nil, &client.APIError{Status: resp.Status, FromAPI: true, Message: client.Redact(wrapped.Error.Value.Message.String(), req.Secrets...)}
	}
	return resp, nil
}

func jsonHeader(method string) http.Header {
	if method == http.MethodPatch {
		return http.Header{"Content-Type": {"application/merge-patch+json"}}
	}
	return http.Header{"Content-Type": {"application/json"}}
}

// spellings gives a secret as it is and as an echo of a JSON body would have it.
func spellings(secret string) []string {
	quoted, _ := json.Marshal(secret) // A string always encodes.
	return []string{secret, string(quoted[1 : len(quoted)-1])}
}

// write sends a request whose reply says nothing.
func (c *Client) write(ctx context.Context, r request) error {
	_, err := c.send(ctx, r)
	return err
}

func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	var out T
	resp, err := c.send(ctx, r)
	if err == nil {
		err = resp.Decode(&out)
	}
	return out, err
}

// fetchList refuses null, which would pass for an empty list and make everything look deleted.
func fetchList[T any](ctx context.Context, c *Client, r request) ([]T, error) {
	items, err := fetch[[]T](ctx, c, r)
	if err == nil && items == nil {
		return nil, errors.New("the reply to " + r.path + " is not a list")
	}
	return items, err
}

type errorBody struct {
	Message Scalar `json:"message"`
}

// decodeError reads {"error": {"message": ...}} and {"message": ...}, which a Kubernetes Status also has.
func decodeError(body []byte, into *client.APIError) bool {
	var e struct {
		errorBody
		Error Object[errorBody] `json:"error"`
	}
	if json.Unmarshal(body, &e) != nil {
		return false
	}
	into.Message = cmp.Or(e.Error.Value.Message.String(), e.Message.String())
	return into.Message != ""
}

func hasStatus(err error, statuses ...int) bool {
	var failure *client.APIError
	return errors.As(err, &failure) && slices.Contains(statuses, failure.Status)
}
