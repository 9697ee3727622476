package rosa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// unmarkLimit is the most time that a delete keeps back for taking its label off again.
const unmarkLimit = 3 * time.Second

func (t poolType) delete(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call, c *ocm.Client) diag.Diagnostics {
	ref, err := t.locate(d)
	if err != nil {
		return diag.FromErr(err)
	}
	object, del := t.object(ref), deletion{c: c, ref: ref, replacing: call.Replacing}
	// A plan shows the provider neither taint nor -replace.
	if call.Replacing && isDefault(ref) {
		diags := object.Failed("replacing", errors.New("a default pool cannot be made again once it is deleted"))
		diags[0].Detail = "Nothing was deleted. To keep the pool, leave out -replace, and remove its label " + marks.PoolDeleting + " in OCM if a killed destroy has left one. " +
			"To delete it with its nodes, remove the resource. If it is tainted, run:" + advice.Command("untaint")
		return diags
	}
	if err = del.run(ctx); err == nil {
		return nil
	}

	needed, mayLetGo := errors.Is(err, ocm.ErrNeeded), !call.Replacing && !errors.Is(context.Cause(ctx), context.Canceled)
	var diags diag.Diagnostics
	switch {
	case mayLetGo && needed && !c.Siblings(ref.Cluster).Any() && c.IsOnlyPool(ctx, ref):
		diags = letGo(object, err, "It is the cluster's only pool, and goes when the cluster does.")
	case mayLetGo && attr.Values(d, ignoreDeleteKey).Bool(ignoreDeleteKey):
		diags = letGo(object, err, "This is only a warning because "+ignoreDeleteKey+" is set.")
	case needed:
		diags = object.Failed("deleting", err)
		diags[0].Detail = neededAdvice(call.Replacing)
	default:
		diags = object.NotDeleted(err)
	}
	if del.stillMarked != nil {
		diags = append(diags, diag.Diagnostic{
			Severity: diag.Warning,
			Summary:  fmt.Sprintf("%s may still have the label %s", object, marks.PoolDeleting),
			Detail: fmt.Sprintf("Taking it off failed: %s\n\nWith that label the pool counts as being deleted, and a plan replaces it. "+
				"To keep the pool, remove the label in OCM before the next plan.", del.stillMarked),
		})
	}
	return diags
}

func neededAdvice(replacing bool) string {
	const remedy = "Otherwise first give the cluster enough other nodes without taints, or revert the change."
	if replacing {
		return "The pool still runs and stays in state. If this run has added or replaced another pool of the cluster, run the same command again. " + remedy +
			"\n\nTo replace a pool that the cluster cannot spare, set temporary_name_for_rotation, or give the new pool another name and create_before_destroy."
	}
	return "The pool still runs and stays in state. If this run has deleted the cluster's other pools, run the same command again: the only pool leaves state, and goes with the cluster. " + remedy +
		"\n\nIf the whole cluster is to go, apply " + ignoreDeleteKey + " = true before the destroy, or let the pool run on outside state with:" + advice.Command("state rm")
}

func letGo(object advice.Object, cause error, why string) diag.Diagnostics {
	return diag.Diagnostics{{
		Severity: diag.Warning,
		Summary:  fmt.Sprintf("%s still runs, but is no longer in state", object),
		Detail:   fmt.Sprintf("It was not deleted: %s\n\n%s To manage it again, put it in the configuration and run:%s", cause, why, advice.ImportCommand(object.ID)),
	}}
}

// deletion is the delete of one pool.
type deletion struct {
	c         *ocm.Client
	ref       ocm.PoolRef
	replacing bool
	// first is the pool as the first attempt found it.
	first *ocm.Pool
	// stillMarked is why a pool that was not deleted could not be rid of its label.
	stillMarked error
}

// run returns when the pool is gone.
func (del *deletion) run(ctx context.Context) error {
	siblings := del.c.Siblings(del.ref.Cluster)
	err := siblings.Retry(ctx, func() error { return del.attempt(ctx) })
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if del.replacing {
		// Another pool's delete may be waiting for this pool's replacement to be created.
		defer siblings.Begin()(false)
	}
	return watch(del.c, del.ref).UntilGone(ctx, func(_ context.Context, pool *ocm.Pool) (client.Progress, error) {
		if del.wasRecreated(pool) {
			return client.Progress{Done: true, Status: "gone, and another pool has its name"}, nil
		}
		if pool.Kind == ocm.Classic {
			return client.Progress{Status: "delete accepted, still listed"}, nil
		}
		return client.Progress{Status: "delete accepted, still listed with " + oneline.Count(pool.Status.Nodes, "node", "nodes")}, nil
	})
}

func (del *deletion) wasRecreated(pool *ocm.Pool) bool {
	// A pool with our deleting label is the one that we deleted, even if its teardown changes its fixed values.
	return del.first != nil && fixedPart(pool) != fixedPart(del.first) && !pool.Deleting()
}

// attempt leaves a hosted pool with the label only if OCM takes the delete.
func (del *deletion) attempt(ctx context.Context) error {
	pool, err := del.c.GetPool(ctx, del.ref, client.Freshness{})
	switch {
	case errors.Is(err, client.ErrNotFound):
		return del.c.DeletePool(ctx, del.ref) // The pool may be too new for reads.
	case err != nil:
		return err
	case del.first == nil:
		del.first = pool
	case del.wasRecreated(pool):
		return errChangedMeanwhile
	}
	if del.ref.Kind == ocm.Classic {
		return del.c.DeletePool(ctx, del.ref)
	}

	early, cancel := endEarly(ctx)
	defer cancel()
	marked := pool.Marked || del.mark(early, pool)
	if err = del.c.DeletePool(early, del.ref); err == nil {
		return nil
	}
	ranOut := early.Err() != nil
	if marked {
		del.stillMarked = del.unmark(ctx, pool)
	}
	if ranOut {
		<-ctx.Done() // The context names the limit only once it has ended.
		return fmt.Errorf("%w: %w", client.Stopped(ctx), err)
	}
	return err
}

// mark reports whether the label may be on the pool. A failure does not stop the delete.
func (del *deletion) mark(ctx context.Context, pool *ocm.Pool) bool {
	if err := del.c.SetMarked(ctx, pool, true); err != nil {
		return client.Uncertain(err)
	}
	// Reads lag, and one that follows the delete must not take the pool for a live one.
	w, started := watch(del.c, del.ref), time.Now()
	w.LookFirst = true
	labelling := client.Progress{Status: "accepted, not yet showing the label " + marks.PoolDeleting}
	_ = w.Until(ctx, labelling, func(_ context.Context, pool *ocm.Pool) (client.Progress, error) { // If reads fail, the delete that follows reports it.
		return client.Progress{Done: pool.Marked || time.Since(started) >= ocm.StaleLimit, Status: labelling.Status}, nil
	})
	return true
}

// unmark runs after Ctrl-C too, but never past the deadline.
func (del *deletion) unmark(ctx context.Context, before *ocm.Pool) error {
	end, limited := ctx.Deadline()
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = client.LastLook(ctx)
		defer cancel()
	}
	if limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, end)
		defer cancel()
	}
	pool, err := del.c.GetPool(ctx, del.ref, client.Freshness{})
	if err == nil && fixedPart(pool) == fixedPart(before) {
		err = del.c.SetMarked(ctx, pool, false)
	}
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	return err
}

var errNotAccepted = errors.New("OCM has not accepted the delete")

// endEarly returns a context that ends a little before ctx, which leaves time to clean up.
func endEarly(ctx context.Context) (context.Context, context.CancelFunc) {
	end, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, end.Add(-min(unmarkLimit, time.Until(end)/4)), errNotAccepted)
}
