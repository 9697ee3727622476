package lifecycle

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

var operations = []string{schema.TimeoutCreate, schema.TimeoutUpdate, schema.TimeoutDelete}

// Timeouts declares the timeouts block. Its defaults live with each resource,
// which uses the SDK's WithoutTimeout functions and calls [Bound], because the
// SDK's own deadline would replace a waiter's message with its own.
func Timeouts() *schema.ResourceTimeout {
	return &schema.ResourceTimeout{Create: new(time.Duration), Update: new(time.Duration), Delete: new(time.Duration)}
}

// Limit is how long an operation may take when the timeouts block does not say.
type Limit struct {
	Duration time.Duration
	// Setting names the attribute that it came from, if any.
	Setting string
}

// Bound limits a whole operation, one of schema.TimeoutCreate, TimeoutUpdate and TimeoutDelete.
func Bound(ctx context.Context, d *schema.ResourceData, operation string, limit Limit) (context.Context, context.CancelFunc) {
	raw := d.GetRawConfig()
	if operation == schema.TimeoutDelete {
		raw = d.GetRawState()
	}
	setting := attr.NewConfig(raw).Attr(schema.TimeoutsConfigKey).Attr(operation)
	if duration, err := attr.ParseDuration(setting.String()); err == nil {
		limit = Limit{Duration: duration, Setting: setting.Name()}
	} else if limit.Setting == "" {
		limit.Setting = "the default of " + setting.Name()
	}
	return limit.Apply(ctx)
}

// Apply puts the limit on ctx.
func (l Limit) Apply(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.Duration, &client.TimeoutError{Limit: l.Duration, Setting: l.Setting})
}

// CheckTimeouts is the plan-time rule of the timeouts block.
func CheckTimeouts(config attr.Config) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, operation := range operations {
		setting := config.Attr(schema.TimeoutsConfigKey).Attr(operation)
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

// timeoutsChanged spots an edit of the timeouts block, for which the SDK plans
// nothing, so that a later destroy would use the old limit.
func timeoutsChanged(d *schema.ResourceDiff) bool {
	before := attr.NewConfig(d.GetRawState()).Attr(schema.TimeoutsConfigKey)
	after := attr.NewConfig(d.GetRawPlan()).Attr(schema.TimeoutsConfigKey)
	for _, operation := range operations {
		if before.Attr(operation).String() != after.Attr(operation).String() {
			return true
		}
	}
	return false
}
