package core

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
)

// deleteStartLimit is how long a create waits for Terraform to start the delete of the object in its way.
// That may never happen: at -parallelism=1, or under create_before_destroy.
const deleteStartLimit = 10 * time.Second

// turns lets one operation at a time work on the object of a name.
type turns struct {
	mu     sync.Mutex
	byName map[string]*queue
}

type queue struct {
	held        chan struct{}
	deleteBegan chan struct{}
	// created is the import ID of what this process has created under the name. Only the holder uses it.
	created string
	// kept is the entry that a delete has left for the create that follows.
	kept *tfvalue.Object
}

// turn is one operation's hold on a name.
type turn struct {
	*queue
	holding bool
}

// turnKey is what a create and a delete of one object have in common, or "" if no other operation can mean it.
func (r *Resource) turnKey(value cty.Value) string {
	if r.t.Locate != nil {
		return attr.At(value, nodepools.NameKey).String()
	}
	return r.t.ImportID(value)
}

func (t *turns) take(ctx context.Context, name string, deletes bool) (*turn, error) {
	mine := &turn{queue: t.queueFor(name)}
	if !mine.acquire(ctx) {
		return nil, client.Stopped(ctx)
	}
	if deletes && !isClosed(mine.deleteBegan) {
		close(mine.deleteBegan)
	}
	return mine, nil
}

func (t *turns) queueFor(name string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.byName[name]
	if q == nil || name == "" {
		q = &queue{held: make(chan struct{}, 1), deleteBegan: make(chan struct{})}
	}
	if t.byName == nil {
		t.byName = map[string]*queue{}
	}
	t.byName[name] = q
	return q
}

func (t *turn) acquire(ctx context.Context) bool {
	select {
	case t.held <- struct{}{}:
		t.holding = true
	case <-ctx.Done():
	}
	return t.holding
}

func (t *turn) release() {
	if t.holding {
		t.holding = false
		<-t.held
	}
}

func (t *turn) takeKept() *tfvalue.Object {
	kept := t.kept
	t.kept = nil
	return kept
}

// giveWayToDelete lets a delete of the same name go first, and reports whether one did.
func (t *turn) giveWayToDelete(ctx context.Context) bool {
	t.release()
	select {
	case <-t.deleteBegan:
		return t.acquire(ctx)
	case <-time.After(deleteStartLimit):
	case <-ctx.Done():
	}
	return false
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
