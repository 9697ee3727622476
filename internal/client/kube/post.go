package kube

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Post sends an object to a collection or, with a name in ref, to that subresource of an object.
func Post[T any](ctx context.Context, c *Client, ref Ref, subresource string, object T, resend client.Resend) (reply T, _ error) {
	body, err := json.Marshal(object)
	if err != nil {
		return reply, err
	}
	path := ref.path()
	if subresource != "" {
		path += client.Path(subresource)
	}
	return do[T](ctx, c, call{method: http.MethodPost, path: path, contentType: "application/json", body: body, resend: resend})
}
