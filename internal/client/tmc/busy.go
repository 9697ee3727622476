package tmc

import (
	"context"
	"net/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// whileBusy repeats a write that met a version conflict or a busy cluster.
//
// A failed precondition is also TMC's code for refusals that never heal, so the
// cluster's phase decides. One more try is made when the cluster is at rest,
// since it may have come to rest just after the refusal.
func (c *Client) whileBusy(ctx context.Context, cluster ClusterName, write func() error) error {
	triedAtRest := false
	return client.Retry(ctx, func(err error) bool {
		if !hasCode(err, codeFailedPrecondition) {
			return hasCode(err, codeAborted)
		}
		if c.clusterBusy(ctx, cluster) {
			triedAtRest = false
			return true
		}
		again := !triedAtRest
		triedAtRest = true
		return again
	}, write)
}

func (c *Client) clusterBusy(ctx context.Context, name ClusterName) bool {
	var reply struct {
		Cluster struct {
			Status struct {
				Phase Phase  `json:"phase"`
				Type  string `json:"type"`
			} `json:"status"`
		} `json:"cluster"`
	}
	err := c.do(ctx, request{method: http.MethodGet, path: client.Path("clusters", name.Name), query: name.query("fullName")}, &reply)
	status := reply.Cluster.Status
	// An attached cluster may be PENDING for good, and never takes a pool.
	return err == nil && status.Phase.Busy() && status.Type != "ATTACHED"
}
