// Package deadline turns the timeouts block into the time limit of an operation.
package deadline

import (
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// Operation is a key of the timeouts block.
type Operation string

// The operations that have a limit.
const (
	Create Operation = schema.TimeoutCreate
	Update Operation = schema.TimeoutUpdate
	Delete Operation = schema.TimeoutDelete
)

// Operations lists them all.
var Operations = []Operation{Create, Update, Delete}

// Timeouts declares the timeouts block, with no defaults. Resources use the SDK's
// WithoutTimeout functions, because its own deadline would hide a waiter's message.
func Timeouts() *schema.ResourceTimeout {
	return &schema.ResourceTimeout{Create: new(time.Duration), Update: new(time.Duration), Delete: new(time.Duration)}
}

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

// Default gives the limit of an operation for which the timeouts block sets none.
// The object is the planned state, or for a delete the stored one.
type Default func(operation Operation, object cty.Value) Limit

// Fixed is the same default for every operation.
func Fixed(duration time.Duration) Default {
	return func(Operation, cty.Value) Limit { return Limit{Duration: duration} }
}

// Setting is the operation's entry in an object's timeouts block.
func (o Operation) Setting(object cty.Value) attr.Config {
	return attr.NewConfig(object).Attr(schema.TimeoutsConfigKey).Attr(string(o))
}

// Limit is the operation's limit on an object: the configured one, or else the default.
func (o Operation) Limit(object cty.Value, usual Default) Limit {
	setting := o.Setting(object)
	if duration, err := attr.ParseDuration(setting.String()); err == nil {
		return Limit{Duration: duration, Setting: setting.Name()}
	}
	limit := usual(o, object)
	if limit.Setting == "" {
		limit.Setting = "the default of " + setting.Name()
	}
	return limit
}

// Check is the plan-time rule of the timeouts block.
func Check(config attr.Config) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, operation := range Operations {
		setting := operation.Setting(config.Value())
		if !setting.IsSet() {
			continue
		}
		// The SDK parses these too, and forgives nothing.
		if d, err := time.ParseDuration(setting.String()); err != nil || d <= 0 {
			diags = append(diags, setting.Errorf(`must be a duration above zero with a lower-case unit and no spaces, such as "45m", not %q`, setting.String())...)
		}
	}
	return diags
}
