// Package workload talks to a cluster that runs on the pools. It keeps a live [View] of its
// Nodes and pods, changes Nodes, evicts pods, and takes the Lease under which pods are moved.
package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const (
	// requestLimit keeps a cluster that does not answer from holding up a plan.
	requestLimit = 20 * time.Second
	writeGrace   = 2 * time.Second
)

// Client talks to one cluster.
type Client struct {
	// Name reads like `workload cluster "prod"`.
	Name string

	api      *kube.Client
	nodes    *client.Shared[[]Node]
	machines *client.Shared[map[string]string]
	watch    *liveView
	turn     chan struct{}
	// granted has each [Right] that the login has been found to have.
	granted sync.Map
}

// New returns a client. It contacts nothing.
func New(name string, config kube.Config, opts client.Options) (*Client, error) {
	api, err := kube.New(config, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	c := &Client{Name: name, api: api, watch: newLiveView(), turn: make(chan struct{}, 1)}
	c.nodes, c.machines = client.NewShared(c.listNodes), client.NewShared(c.listMachinePools)
	return c, nil
}

// HasBriefToken reports whether the login is one EKS token, which nothing renews.
func (c *Client) HasBriefToken() bool { return c.api.HasBriefToken }

func list[Wire, T any](ctx context.Context, c *Client, ref kube.Ref, selectors url.Values, convert func(*Wire) T) (kube.Listed[T], error) {
	listed, err := kube.ListAs(client.WithReadLimit(ctx, requestLimit), c.api, ref, selectors, client.ResendAlways, convert)
	if err != nil {
		return kube.Listed[T]{}, fmt.Errorf("listing the %s of %s: %w", ref.Resource, c.Name, err)
	}
	return listed, nil
}

// withRequestLimit bounds a write, which the transport would otherwise retry for as long as ctx lasts.
func withRequestLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, requestLimit, &client.TimeoutError{Limit: requestLimit})
}

// seeThrough gives a write that has begun a moment to end after ctx has. One that is cut off could land after
// the undo has looked for it or, if it is an eviction, leave a budget charged for two minutes.
func seeThrough(ctx context.Context, write func(context.Context) error) error {
	if ctx.Err() != nil {
		return client.Stopped(ctx)
	}
	outlasting, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(writeGrace, func() { cutOff(context.Cause(ctx)) }) })()
	sending, cancel := withRequestLimit(outlasting)
	defer cancel()
	return write(sending)
}

func (c *Client) patch(ctx context.Context, ref kube.Ref, patch any) error {
	return seeThrough(ctx, func(ctx context.Context) error {
		_, err := kube.MergePatch[struct{}](ctx, c.api, ref, patch)
		return err
	})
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
