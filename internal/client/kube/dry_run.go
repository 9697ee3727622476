package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Post sends an object to a subresource, such as a pod's eviction, once. The caller decides on any retry.
func Post[T any](ctx context.Context, c *Client, ref Ref, subresource string, object T, dryRun bool) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	_, err = do[discard](ctx, c, call{
		method: http.MethodPost, path: ref.path() + client.Path(subresource), query: dryRunQuery(dryRun),
		contentType: "application/json", body: body, resend: client.ResendNever,
	})
	return err
}

// TryPatch asks whether the server would take a merge patch of the object, and changes nothing.
func (c *Client) TryPatch(ctx context.Context, ref Ref) error {
	_, err := do[discard](ctx, c, call{
		method: http.MethodPatch, path: ref.path(), query: dryRunQuery(true), contentType: "application/merge-patch+json", body: []byte("{}"),
	})
	return err
}

func dryRunQuery(dryRun bool) url.Values {
	if dryRun {
		return url.Values{"dryRun": {"All"}}
	}
	return nil
}
