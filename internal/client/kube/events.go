package kube

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Event is a report about an object. A repeat changes its resource version.
type Event struct {
	Metadata Metadata `json:"metadata"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message"`

	// Events written to the core API have LastTimestamp; those written to events.k8s.io have the other two.
	LastTimestamp time.Time `json:"lastTimestamp"`
	EventTime     time.Time `json:"eventTime"`
	Series        struct {
		LastObservedTime time.Time `json:"lastObservedTime"`
	} `json:"series"`
}

// LastSeen is when the Event was last reported.
func (e Event) LastSeen() time.Time {
	return slices.MaxFunc([]time.Time{e.LastTimestamp, e.EventTime, e.Series.LastObservedTime}, time.Time.Compare)
}

// Warnings returns the Warning Events of an object, and none of an earlier object with its name.
func (c *Client) Warnings(ctx context.Context, object Metadata) ([]Event, error) {
	events, _, err := List[Event](ctx, c, Ref{APIVersion: "v1", Resource: "events", Namespace: object.Namespace},
		url.Values{"fieldSelector": {"type=Warning,involvedObject.uid=" + object.UID}}, client.ResendAlways)
	return events, err
}
