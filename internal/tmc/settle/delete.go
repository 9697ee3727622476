package settle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Deleter asks for the object with that uid to be deleted. With no uid it goes by the name alone.
type Deleter func(ctx context.Context, uid string) error

// Delete deletes the object with that uid, or with none the one that has the name now, and waits until it is gone.
func (o Object[T]) Delete(ctx context.Context, uid string, send Deleter) error {
	uid, err := o.StartDelete(ctx, uid, send)
	if err != nil {
		return err
	}
	return o.AwaitGone(ctx, uid)
}

// StartDelete is the first half of [Object.Delete], and returns the uid for [Object.AwaitGone].
// It sends nothing for an object that is already being deleted.
func (o Object[T]) StartDelete(ctx context.Context, uid string, send Deleter) (string, error) {
	object, err := o.Get(ctx, client.Freshness{})
	if errors.Is(err, client.ErrNotFound) {
		return uid, send(ctx, uid) // Reads miss an object that is very new.
	}
	if err != nil {
		return uid, err
	}
	found := o.Judge(object)
	if uid = cmp.Or(uid, found.Meta.UID); found.Phase.Leaving() || found.Meta.UID != uid {
		return uid, nil
	}
	return uid, send(ctx, uid)
}

// AwaitGone waits for an object whose delete was accepted. One of the same name with another uid counts as gone.
func (o Object[T]) AwaitGone(ctx context.Context, uid string) error {
	deleting := false
	return o.watch().UntilGone(ctx, func(_ context.Context, object *T) (client.Progress, error) {
		found := o.Judge(object)
		deleting, uid = deleting || found.Phase.Leaving(), cmp.Or(uid, found.Meta.UID)
		switch {
		case found.Meta.UID != uid:
			return client.Progress{Done: true, Status: "gone"}, nil
		case deleting && found.Health.Failed:
			return client.Progress{}, fmt.Errorf("it failed with phase %s", found.Text)
		}
		return client.Progress{Status: found.Text}, nil
	})
}
