// Package tmc is the client of Tanzu Mission Control.
package tmc

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// System names the provider block, and the system in logs.
const System = "tmc"

const pageSize = 500

// The gRPC codes that TMC's gateway puts in an error body.
const (
	codeInvalidArgument    = "3"
	codeAlreadyExists      = "6"
	codeFailedPrecondition = "9"
	codeAborted            = "10"
)

// Config says where TMC is and how to log in.
type Config struct {
	Endpoint  *url.URL
	ProjectID string
	TLS       *tls.Config
	Login     Login
	// PoolGuard is how old a ClusterClass cluster must be before a pool is added to it.
	PoolGuard time.Duration
}

// Client talks to one TMC.
type Client struct {
	// Options are the provider's, for the client of a cluster that is being attached.
	Options client.Options

	transport  *client.Transport
	session    *client.Session
	base       string
	header     http.Header
	pools      *client.ListCache[ClusterName, *Pool]
	clusters   *client.ListCache[provisioner, *Cluster]
	groups     *client.ListCache[struct{}, *Group]
	classPools *client.ListCache[ClusterName, *ClassPool]

	poolGuard time.Duration
	writers   perKey[ClusterName, *semaphore.Weighted]
	parents   perKey[ClusterName, *ClassCluster]
	born      perKey[ClusterName, time.Time]
	families  perKey[string, bool]
	classes   perKey[ClusterName, []*Class]

	deletedUIDs sync.Map
}

// New returns a client. It sends nothing until it is used.
func New(config Config, opts client.Options) *Client {
	policy := client.Policy{DecodeError: decodeError, Retry: client.Transient}
	c := &Client{
		transport: client.NewTransport(System, opts, policy, client.NewHTTP(config.TLS)),
		Options:   opts,
		poolGuard: config.PoolGuard,
		base:      config.Endpoint.String() + "/v1alpha1",
		header:    http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}},
	}
	if config.ProjectID != "" {
		c.header.Set("X-Project-Id", config.ProjectID)
	}
	c.session = client.NewSession(config.Login.describe(), func(ctx context.Context) (client.Credentials, error) {
		return config.Login.run(ctx, c.transport)
	})
	c.pools = client.NewListCache(func(ctx context.Context, cluster ClusterName) (client.Listing[*Pool], error) {
		return c.listPools(ctx, cluster, client.ResendNever)
	}, c.getPool)
	c.clusters = client.NewListCache(c.listSiblings, func(ctx context.Context, p provisioner, name string) (*Cluster, error) {
		return c.cluster(p.cluster(name)).get(ctx)
	})
	c.groups = client.NewListCache(func(ctx context.Context, _ struct{}) (client.Listing[*Group], error) {
		return c.listGroups(ctx, client.ResendNever)
	}, func(ctx context.Context, _ struct{}, name string) (*Group, error) { return c.group(name).get(ctx) })
	c.classPools = client.NewListCache(func(ctx context.Context, cluster ClusterName) (client.Listing[*ClassPool], error) {
		return c.listClassPools(ctx, cluster, client.ResendNever)
	}, func(ctx context.Context, cluster ClusterName, name string) (*ClassPool, error) {
		return c.classPool(cluster.ClassPool(name)).get(ctx)
	})
	return c
}

// request is one call under /v1alpha1.
type request struct {
	method string
	path   string
	query  url.Values
	body   any
	resend client.Resend
	// parent is the path and query of a pool's cluster.
	parent string
}

// do sends r and decodes the reply into out, unless out is nil.
func (c *Client) do(ctx context.Context, r request, out any) error {
	req := client.Request{Method: r.method, URL: c.base + r.path, Header: c.header, Session: c.session, Resend: r.resend}
	req.Probes = []string{c.base + groupsPath + "?pagination.size=1", c.base + clustersPath + "?pagination.size=1&searchScope.name=%2A"}
	if r.parent != "" {
		req.Parent = c.base + r.parent
	}
	if len(r.query) > 0 {
		req.URL += "?" + r.query.Encode()
	}
	if r.body != nil {
		var err error
		if req.Body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	resp, err := c.transport.Do(ctx, req)
	if err != nil || out == nil {
		return err
	}
	if err := resp.Decode(out); err != nil {
		return r.unusable(err)
	}
	return nil
}

// unusable is the error for a success whose body makes no sense.
func (r request) unusable(err error) error {
	if r.method == http.MethodGet {
		return err
	}
	return client.MarkUncertain(err)
}

// paged adds the parameters of one page to a list's query.
func paged(query url.Values, offset int) url.Values {
	query.Set("pagination.offset", strconv.Itoa(offset))
	query.Set("pagination.size", strconv.Itoa(pageSize))
	query.Set("includeTotalCount", "true")
	query.Set("sortBy", "createTime")
	return query
}

// decodeError reads the gateway's error body, and the OAuth one of the logins.
func decodeError(body []byte, into *client.APIError) bool {
	var e struct {
		Error       string      `json:"error"`
		Description string      `json:"error_description"`
		Message     string      `json:"message"`
		Code        json.Number `json:"code"`
	}
	if json.Unmarshal(body, &e) != nil {
		return false
	}
	into.Code, into.Message = e.Code.String(), cmp.Or(e.Message, e.Description, e.Error)
	// A gateway in front of TMC may answer 404 in JSON too, but with no gRPC code.
	return into.Code != "" || (into.Message != "" && into.Status != http.StatusNotFound)
}

func hasCode(err error, code string) bool {
	var failure *client.APIError
	return errors.As(err, &failure) && failure.Code == code
}
