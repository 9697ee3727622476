package tmc

import (
	"context"
	"errors"
	"net/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// guard runs a write, and runs it again after a refusal that will pass.
type guard func(ctx context.Context, write func() error) error

// whileBusy repeats a write that met a version conflict or a busy cluster.
//
// A failed precondition is also TMC's code for refusals that never heal, so the
// cluster's phase decides. One more try is made when the cluster is at rest,
// since it may have come to rest just after the refusal.
func whileBusy(busy func(context.Context) bool) guard {
	return func(ctx context.Context, write func() error) error {
		triedAtRest := false
		return client.Retry(ctx, func(err error) bool {
			if !hasCode(err, codeFailedPrecondition) {
				return conflict(err)
			}
			if busy(ctx) {
				triedAtRest = false
				return true
			}
			again := !triedAtRest
			triedAtRest = true
			return again
		}, write)
	}
}

// whileInConflict is the guard of an object that has no parent to be busy.
func whileInConflict(ctx context.Context, write func() error) error {
	return client.Retry(ctx, conflict, write)
}

func conflict(err error) bool {
	var failure *client.APIError
	return errors.As(err, &failure) &&
		(failure.Code == codeAborted || (failure.Status == http.StatusConflict && failure.FromAPI && failure.Code != codeAlreadyExists))
}

func (c *Client) clusterBusy(name ClusterName) func(context.Context) bool {
	return func(ctx context.Context) bool {
		cluster, err := c.cluster(name).get(ctx)
		// An attached cluster may be PENDING for good, and never takes a pool.
		return err == nil && cluster.Status.Phase.Busy() && !cluster.Attached()
	}
}
