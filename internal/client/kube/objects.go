package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// FieldManager is the name under which the server records what we wrote.
const FieldManager = "fleetpool"

// NoSuchVersion, as a resource version, makes an apply create or fail: the server
// ignores the version of an object that does not exist, and none that we make has this one.
const NoSuchVersion = "1"

const pageSize = "500"

// Ref points at an object or, without a Name, at a collection.
type Ref struct {
	// APIVersion is such as v1 or apps/v1, and Resource such as deployments.
	APIVersion, Resource string
	// Namespace is empty for a cluster-wide object, and for a list over all namespaces.
	Namespace, Name string
}

func (r Ref) path() string {
	path := versionPath(r.APIVersion)
	if r.Namespace != "" {
		path += client.Path("namespaces", r.Namespace)
	}
	path += client.Path(r.Resource)
	if r.Name != "" {
		path += client.Path(r.Name)
	}
	return path
}

func versionPath(apiVersion string) string {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return client.Path("apis", group, version)
	}
	return client.Path("api", apiVersion)
}

// Get reads an object. One that does not exist gives [client.ErrNotFound].
func Get[T any](ctx context.Context, c *Client, ref Ref) (T, error) {
	return do[T](ctx, c, call{method: http.MethodGet, path: ref.path()})
}

// Delete asks for an object to go, and does not wait for it. One that is gone is
// no error. With a uid, a namesake is left alone and the object counts as gone.
func (c *Client) Delete(ctx context.Context, ref Ref, uid string) error {
	request := call{method: http.MethodDelete, path: ref.path()}
	if uid != "" {
		body, err := json.Marshal(map[string]map[string]string{"preconditions": {"uid": uid}})
		if err != nil {
			return err
		}
		request.contentType, request.body = "application/json", body
	}
	_, err := do[discard](ctx, c, request)
	if errors.Is(err, client.ErrNotFound) || (uid != "" && HasStatus(err, http.StatusConflict)) {
		return nil
	}
	return err
}

// Create makes an object by server-side apply, or returns [client.ErrExists]. It is for
// [client.CreateOnce]. The object's resource version must be [NoSuchVersion].
func Create[T any](ctx context.Context, c *Client, ref Ref, object T) (created T, err error) {
	body, err := json.Marshal(object)
	if err != nil {
		return created, err
	}
	apply := applyCall(ref, body)
	apply.resend = client.ResendIfRefused
	if created, err = do[T](ctx, c, apply); HasStatus(err, http.StatusConflict) {
		err = client.ErrExists
	}
	return created, err
}

// MergePatch changes the fields that the patch names, and returns the object. If the
// patch names a resource version that the object no longer has, the server answers 409.
func MergePatch[T, P any](ctx context.Context, c *Client, ref Ref, patch P) (patched T, err error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return patched, err
	}
	return do[T](ctx, c, call{
		method: http.MethodPatch, path: ref.path(), contentType: "application/merge-patch+json", body: body,
		query: url.Values{"fieldManager": {FieldManager}, "fieldValidation": {"Strict"}},
	})
}

// applyCall forces, because controllers take over fields that they rewrite.
func applyCall(ref Ref, body []byte) call {
	return call{
		method: http.MethodPatch, path: ref.path(), contentType: "application/apply-patch+yaml", body: escapeForYAML(body),
		query: url.Values{"fieldManager": {FieldManager}, "force": {"true"}, "fieldValidation": {"Strict"}},
	}
}

// escapeForYAML escapes what JSON may hold raw and YAML may not: the server
// reads an apply as YAML, which refuses these characters or turns them into spaces.
func escapeForYAML(body []byte) []byte {
	escaped := make([]byte, 0, len(body))
	for _, r := range string(body) {
		if (r >= 0x7F && r <= 0x9F) || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

type page[T any] struct {
	Metadata struct {
		Continue        string `json:"continue"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Items []T `json:"items"`
}

// List follows every page, and also returns how many there were.
func List[T any](ctx context.Context, c *Client, ref Ref, selectors url.Values, resend client.Resend) (items []T, calls int, err error) {
	list, err := ListAs(ctx, c, ref, selectors, resend, func(item *T) T { return *item })
	return list.Items, list.Calls, err
}

// Listed is a whole collection.
type Listed[T any] struct {
	Items []T
	// Version is where a watch of it begins.
	Version string
	Calls   int
}

// ListAs converts each page as it comes, so that a long list of large objects is never held whole.
func ListAs[Wire, T any](ctx context.Context, c *Client, ref Ref, selectors url.Values, resend client.Resend, convert func(*Wire) T) (list Listed[T], err error) {
	query := url.Values{"limit": {pageSize}}
	maps.Copy(query, selectors)
	list.Items, list.Calls, err = client.AllTokenPages(func(token *string) ([]T, *string, error) {
		if token != nil {
			query.Set("continue", *token)
		}
		p, err := do[page[Wire]](ctx, c, call{method: http.MethodGet, path: ref.path(), query: query, resend: resend})
		list.Version = cmp.Or(list.Version, p.Metadata.ResourceVersion)
		items := make([]T, len(p.Items))
		for i := range p.Items {
			items[i] = convert(&p.Items[i])
		}
		return items, new(p.Metadata.Continue), err
	})
	return list, err
}

// discard stands for a reply that nobody reads.
type discard = json.RawMessage
