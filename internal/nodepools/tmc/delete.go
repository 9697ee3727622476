package tmc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/settle"
)

// successorLimit is how long Terraform may take to start the create of a sibling that it has just deleted.
const successorLimit = 10 * time.Second

// deletePool deletes a pool of either family. A cluster may refuse to lose its last pool: a destroy
// then leaves the pool to go with the cluster, and a replacement waits for a sibling's successor.
func deletePool[P any](ctx context.Context, call *lifecycle.Call, id string, pool settle.Object[P], send settle.Deleter) diag.Diagnostics {
	var last *api.LastPoolError
	siblingSeen := time.Now()
	err := client.Retry(ctx, func(err error) bool {
		if !errors.As(err, &last) || !call.Replacing {
			return false
		}
		if last.OthersLeaving {
			siblingSeen = time.Now()
		}
		return time.Since(siblingSeen) < successorLimit
	}, func() error { return pool.Delete(ctx, call.FoundIdentity, send) })

	object := poolObject(id)
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &last):
		return object.NotDeleted(err)
	case call.Replacing:
		diags := object.Failed("replacing", err)
		diags[0].Detail = "It is its cluster's last pool, so it still runs and stays in state. If this apply has made another pool there, apply again. " +
			"Otherwise set temporary_name_for_rotation, which makes a stand-in first, or add another pool.\n\n" +
			"If the cluster itself is being replaced, the pool goes with it. Take the pool out of state, which deletes nothing, then destroy the cluster with -target and apply:" + advice.Command("state rm")
		return diags
	}
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("%s still runs, but is no longer in state", object),
		Detail:   fmt.Sprintf("It is its cluster's last pool, and TMC refused to delete it: %s\n\nIt goes when the cluster does. To manage it again:%s", err, advice.ImportCommand(id)),
	}}
}
