// Package deadline limits how long an operation may take.
package deadline

import (
	"context"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Limit is how long an operation may take.
type Limit struct {
	Duration time.Duration
	// Setting names the attribute that it came from, if any.
	Setting string
}

// Apply puts the limit on ctx.
func (l Limit) Apply(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.Duration, &client.TimeoutError{Limit: l.Duration, Setting: l.Setting})
}
