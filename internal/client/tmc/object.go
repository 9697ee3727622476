package tmc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

var errMadeAnew = errors.New("it was deleted and created again by someone else before the write")

// route is where one object lives. Every kind of TMC object takes the same four calls.
type route[T any] struct {
	client *Client
	// key wraps the object in a body.
	key              string
	collection, name string
	// query goes with a GET or a DELETE; a POST or a PUT has it in the body.
	query url.Values
	guard guard
	// parent is as in a [request].
	parent string
}

func (r route[T]) path() string { return r.collection + client.Path(r.name) }

// call makes a request that answers with the object.
func (r route[T]) call(ctx context.Context, req request) (*T, json.RawMessage, error) {
	var reply map[string]json.RawMessage
	if err := r.client.do(ctx, req, &reply); err != nil {
		return nil, nil, err
	}
	raw := reply[r.key]
	if len(raw) == 0 || string(raw) == "null" {
		return nil, nil, req.unusable(fmt.Errorf("the reply holds no %s", r.key))
	}
	var value T
	if err := json.Unmarshal(raw, &value); err != nil {
		return nil, nil, req.unusable(fmt.Errorf("reading the reply: %w", err))
	}
	return &value, raw, nil
}

func (r route[T]) read(ctx context.Context) (*T, json.RawMessage, error) {
	return r.call(ctx, request{method: http.MethodGet, path: r.path(), query: r.query, parent: r.parent})
}

func (r route[T]) get(ctx context.Context) (*T, error) {
	value, _, err := r.read(ctx)
	return value, err
}

// awaitFreeName returns [client.ErrExists] unless the name is free or becomes so.
func awaitFreeName(ctx context.Context, probe func() (Phase, error)) error {
	return client.Retry(ctx, func(err error) bool { return errors.Is(err, client.ErrNamesakeIsLeaving) }, func() error {
		switch phase, err := probe(); {
		case errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrUnconfirmed):
			return nil
		case err != nil:
			return err
		case phase.Leaving():
			return client.ErrNamesakeIsLeaving
		}
		return client.ErrExists
	})
}

// create makes the object once. After a lost reply, ours tells it from a namesake.
func (r route[T]) create(ctx context.Context, want *T, ours func(*T) bool) (*T, error) {
	return client.CreateOnce(ctx, client.Create[*T]{
		Send: func(ctx context.Context) (created *T, err error) {
			err = r.guard(ctx, func() error {
				created, _, err = r.call(ctx, request{method: http.MethodPost, path: r.collection, body: map[string]*T{r.key: want}, resend: client.ResendIfRefused})
				return err
			})
			if hasCode(err, codeAlreadyExists) {
				return nil, client.ErrExists
			}
			return created, err
		},
		Find: func(ctx context.Context) (*T, error) {
			found, err := r.get(ctx)
			if err == nil && !ours(found) {
				return nil, client.ErrExists
			}
			return found, err
		},
	})
}

// Update is what an update saw.
type Update[T any] struct {
	// Before is the object as first read. It is set even when the write fails.
	Before *T
	// After is the write's reply, or the last read if there was nothing to write.
	After *T
}

// update changes what differs between from and to, and nothing else, in the object with that
// uid or else the one that it first reads. finish, if set,
// edits the body last, and can force a write even if nothing else has changed.
func (r route[T]) update(ctx context.Context, uid string, from, to *T, finish func(current *T, body object) (write bool)) (Update[T], error) {
	var update Update[T]
	err := r.guard(ctx, func() error {
		current, raw, err := r.read(ctx)
		if err != nil {
			return err
		}
		if update.Before == nil {
			update.Before, uid = current, cmp.Or(uid, uidIn(raw))
		}
		if uidIn(raw) != uid {
			return errMadeAnew
		}
		update.After = current
		edited, changed, err := edit(raw, from, to)
		if err != nil {
			return err
		}
		if finished := finish != nil && finish(current, edited); !changed && !finished {
			return nil
		}
		written, _, err := r.call(ctx, request{method: http.MethodPut, path: r.path(), body: object{r.key: edited}})
		if err == nil {
			update.After = written
		}
		if nothingToUpdate(err) {
			return nil
		}
		return err
	})
	return update, err
}

// delete asks for the object with that uid to be deleted. One that is already gone is no error.
// The request has only the name, so each repeat first looks whether the name has passed to another.
func (r route[T]) delete(ctx context.Context, uid string, options url.Values) error {
	query := url.Values{}
	maps.Copy(query, r.query)
	maps.Copy(query, options)
	repeat := false
	err := r.guard(ctx, func() error {
		if repeat && uid != "" {
			if _, raw, err := r.read(ctx); err != nil || uidIn(raw) != uid {
				return err
			}
		}
		repeat = true
		return r.client.do(ctx, request{method: http.MethodDelete, path: r.path(), query: query}, nil)
	})
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return err
	}
	r.client.deletedUIDs.Store(uid, true)
	return nil
}

func uidIn(raw json.RawMessage) string {
	var found struct {
		Meta Meta `json:"meta"`
	}
	_ = json.Unmarshal(raw, &found) // The whole object has been decoded before.
	return found.Meta.UID
}

// list reads every page of a GET whose reply has the items under key.
func list[T any](ctx context.Context, c *Client, req request, key string, id func(*T) string) (client.Listing[*T], error) {
	return client.AllPages(ctx, func(ctx context.Context, offset int) (page client.Page[*T], err error) {
		query := url.Values{}
		maps.Copy(query, req.query)
		var reply map[string]json.RawMessage
		if err := c.do(ctx, request{method: http.MethodGet, path: req.path, query: paged(query, offset), resend: req.resend}, &reply); err != nil {
			return page, err
		}
		var items []T
		var total json.Number
		for name, into := range map[string]any{key: &items, "totalCount": &total} {
			if raw := reply[name]; raw != nil {
				if err := json.Unmarshal(raw, into); err != nil {
					return page, fmt.Errorf("reading the reply: %w", err)
				}
			}
		}
		count, _ := total.Int64() // Without one, paging goes on to an empty page.
		page = client.Page[*T]{Items: map[string]*T{}, Total: int(count)}
		for i := range items {
			page.Items[id(&items[i])] = &items[i]
		}
		return page, nil
	})
}

// sorted returns the items of a listing in the order of their keys.
func sorted[T any](listing client.Listing[T], err error) ([]T, error) {
	var items []T
	for _, key := range slices.Sorted(maps.Keys(listing.Items)) {
		items = append(items, listing.Items[key])
	}
	return items, err
}

// within returns the object at a path in a body, which it makes if it is missing.
func within(body object, path ...string) object {
	for _, key := range path {
		if as[object](body[key]) == nil {
			body[key] = object{}
		}
		body = as[object](body[key])
	}
	return body
}

// nothingToUpdate matches on text because the code is that of any bad argument.
func nothingToUpdate(err error) bool {
	return hasCode(err, codeInvalidArgument) && strings.Contains(strings.ToLower(err.Error()), "nothing to update")
}
