package kube

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const noSuchResource = "the server could not find the requested resource"

// status is the API's error body.
type status struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Reason  string `json:"reason"`
}

func decodeError(body []byte, into *client.APIError) bool {
	var s status
	if json.Unmarshal(body, &s) != nil || s.Kind != "Status" {
		return false
	}
	if into.Status == http.StatusNotFound && s.Message == noSuchResource {
		return false // It is about the route, so it must not read as a missing object.
	}
	into.Code, into.Message = s.Reason, s.Message
	return true
}

func worthRetrying(e *client.APIError) bool { return client.Transient(e) && !misfit(e) }

// misfit spots the 500 for an apply that does not fit the kind's schema. It has
// no reason to match on, and never passes.
func misfit(e *client.APIError) bool {
	return e.Status == http.StatusInternalServerError && strings.Contains(e.Message, "failed to create typed patch object")
}

// certain takes back the doubt that the transport puts on any write that got a 500.
func certain(err error) error {
	if failure := (*client.APIError)(nil); errors.As(err, &failure) && misfit(failure) {
		return failure
	}
	return err
}

// NotServed reports whether the server has no route for the resource, as when its CRD is missing.
func NotServed(err error) bool {
	var failure *client.APIError
	return errors.As(err, &failure) && failure.Status == http.StatusNotFound &&
		(failure.Message == "404 page not found" || strings.Contains(failure.Message, noSuchResource))
}

// HasStatus reports whether the API server itself answered with that code.
func HasStatus(err error, code int) bool {
	var failure *client.APIError
	return errors.As(err, &failure) && failure.FromAPI && failure.Status == code
}
