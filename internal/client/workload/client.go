// Package workload reads the Nodes and pods of a cluster that runs on the pools,
// cordons Nodes and evicts pods. It needs no typed clientset.
package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// requestLimit keeps a cluster that does not answer from holding up a plan.
const requestLimit = 20 * time.Second

// Client talks to one cluster.
type Client struct {
	// Name reads like `workload cluster "prod"`.
	Name string

	api      *kube.Client
	nodes    *client.Shared[[]Node]
	machines *client.Shared[map[string]string]
	evicting chan struct{}
}

// New returns a client. It contacts nothing.
func New(name string, config kube.Config, opts client.Options) (*Client, error) {
	api, err := kube.New(config, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	c := &Client{Name: name, api: api, evicting: make(chan struct{}, 1)}
	c.nodes, c.machines = client.NewShared(c.listNodes), client.NewShared(c.listMachinePools)
	return c, nil
}

// TakeTurn lets one caller at a time move pods in this cluster. The caller ends its turn with the function.
func (c *Client) TakeTurn(ctx context.Context) (end func(), _ error) {
	select {
	case c.evicting <- struct{}{}:
		return func() { <-c.evicting }, nil
	case <-ctx.Done():
		return nil, client.Stopped(ctx)
	}
}

func list[T any](ctx context.Context, c *Client, ref kube.Ref, selectors url.Values) ([]T, error) {
	items, _, err := kube.List[T](client.WithReadLimit(ctx, requestLimit), c.api, ref, selectors, client.ResendAlways)
	if err != nil {
		return nil, fmt.Errorf("listing the %s of %s: %w", ref.Resource, c.Name, err)
	}
	return items, nil
}

// Unreachable reports whether a failure may pass, unlike refused credentials, a missing permission or a bad certificate.
func Unreachable(err error) bool {
	var reply *client.APIError
	var network net.Error
	if errors.As(err, &reply) {
		// A list that takes long can outlive its continue token.
		return client.Transient(reply) || reply.Status == http.StatusGone
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &network)
}

// metadata is what we decode of any object's. A Node's managed fields alone are several kilobytes.
type metadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	UID         string            `json:"uid"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Created     time.Time         `json:"creationTimestamp"`
	Deleted     time.Time         `json:"deletionTimestamp"`
	Owners      []Owner           `json:"ownerReferences"`
}

// Owner is an object's owner.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
