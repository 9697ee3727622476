// Package ocm is the client of Red Hat's OpenShift Cluster Manager, which runs ROSA.
package ocm

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// System names the provider block, and the system in logs.
const System = "rosa"

const pageSize = 100

// Config says where OCM is and how to log in.
type Config struct {
	URL   *url.URL
	TLS   *tls.Config
	Login Login
}

// Client talks to one OCM.
type Client struct {
	transport *client.Transport
	session   *client.Session
	base      string
	secrets   []string
	notices   notices
	pools     *client.ListCache[family, *Pool]

	mu       sync.Mutex
	clusters map[string]*clusterEntry
	siblings map[string]*Siblings

	catalogue catalogue
}

// New returns a client. It sends nothing until it is used.
func New(config Config, opts client.Options) *Client {
	policy := client.Policy{DecodeError: decodeError, Retry: client.Transient}
	c := &Client{
		transport: client.NewTransport(System, opts, policy, client.NewHTTP(config.TLS)),
		base:      config.URL.String() + "/api/clusters_mgmt/v1",
		secrets:   []string{config.Login.Tokens.pullSecret},
		clusters:  map[string]*clusterEntry{},
		siblings:  map[string]*Siblings{},
	}
	login := &authenticator{Login: config.Login, transport: c.transport}
	c.session = client.NewSession("OCM", login.run)
	c.pools = client.NewListCache(func(ctx context.Context, f family) (client.Listing[*Pool], error) {
		return c.listPools(ctx, f, client.ResendNever)
	}, c.getPool)
	return c
}

// request is one call under the API's prefix.
type request struct {
	method string
	path   string
	query  url.Values
	body   any
	resend client.Resend
}

// do sends r and decodes the reply into out, unless out is nil.
func (c *Client) do(ctx context.Context, r request, out any) error {
	req := client.Request{
		Method: r.method, URL: c.base + r.path, Header: http.Header{"Accept": {"application/json"}},
		Session: c.session, Resend: r.resend, Secrets: c.secrets, Probes: []string{c.base + "/clusters?page=1&size=1"},
	}
	if len(r.query) > 0 {
		req.URL += "?" + r.query.Encode()
	}
	if r.body != nil {
		var err error
		if req.Body, err = json.Marshal(r.body); err != nil {
			return err
		}
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.transport.Do(ctx, req)
	if failure := (*client.APIError)(nil); errors.As(err, &failure) && failure.FromAPI {
		c.notices.collect(failure.Header)
	}
	if err != nil {
		return err
	}
	c.notices.collect(resp.Header)
	if out == nil {
		return nil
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

// list follows every page of a list. OCM pages by number, so the pages after
// the first are asked for in the size that the first was granted.
func list[T any](ctx context.Context, c *Client, r request, id func(T) string) (client.Listing[T], error) {
	size := pageSize
	return client.AllPages(ctx, func(ctx context.Context, offset int) (client.Page[T], error) {
		if offset%size != 0 {
			return client.Page[T]{}, nil // The page before was short, so it was the last.
		}
		query := url.Values{"page": {strconv.Itoa(offset/size + 1)}, "size": {strconv.Itoa(size)}}
		maps.Copy(query, r.query)
		var reply struct {
			Items []T `json:"items"`
			Total int `json:"total"`
		}
		err := c.do(ctx, request{method: http.MethodGet, path: r.path, query: query, resend: r.resend}, &reply)
		if offset == 0 {
			size = max(len(reply.Items), 1)
		}
		page := client.Page[T]{Items: map[string]T{}, Total: reply.Total}
		for _, item := range reply.Items {
			page.Items[id(item)] = item
		}
		return page, err
	})
}

// decodeError reads OCM's error body, and the OAuth one of the login.
func decodeError(body []byte, into *client.APIError) bool {
	var fields map[string]json.RawMessage
	var e struct {
		Kind        string `json:"kind"`
		Code        string `json:"code"`
		Reason      string `json:"reason"`
		OperationID string `json:"operation_id"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	if json.Unmarshal(body, &fields) != nil || fields == nil || json.Unmarshal(body, &e) != nil {
		return false
	}
	into.Code, into.Message = cmp.Or(e.Code, e.Error), cmp.Or(e.Reason, e.Description)
	if e.OperationID != "" {
		into.RequestID, into.RequestIDName = e.OperationID, "operation ID"
	}
	// OCM may answer with a bare {}. A 404 in any other JSON is a gateway's.
	return len(fields) == 0 || e.Kind == "Error" || e.Reason != "" || (e.Error != "" && into.Status != http.StatusNotFound)
}

// refused reports whether OCM itself turned a request down for what it asks,
// as opposed to who asks, a missing object or a fault.
func refused(err error) bool {
	var failure *client.APIError
	if !errors.As(err, &failure) || !failure.FromAPI {
		return false
	}
	return failure.Status == http.StatusBadRequest || failure.Status == http.StatusConflict || failure.Status == http.StatusUnprocessableEntity
}
