// Package timeouts turns the timeouts block into the time limit of an operation.
package timeouts

import (
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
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

// Block declares the timeouts block, with no defaults. Resources use the SDK's
// WithoutTimeout functions, because its own deadline would hide a waiter's message.
func Block() *schema.ResourceTimeout {
	return &schema.ResourceTimeout{Create: new(time.Duration), Update: new(time.Duration), Delete: new(time.Duration)}
}

// Default gives the limit of an operation for which the timeouts block sets none.
// The object is the planned state, or for a delete the stored one.
type Default func(operation Operation, object cty.Value) deadline.Limit

// Fixed is the same default for every operation.
func Fixed(duration time.Duration) Default {
	return func(Operation, cty.Value) deadline.Limit { return deadline.Limit{Duration: duration} }
}

// Setting is the operation's entry in an object's timeouts block.
func (o Operation) Setting(object cty.Value) attr.Config {
	return attr.NewConfig(object).Attr(schema.TimeoutsConfigKey).Attr(string(o))
}

// Limit is the operation's limit on an object: the configured one, or else the default.
func (o Operation) Limit(object cty.Value, usual Default) deadline.Limit {
	setting := o.Setting(object)
	if duration, err := attr.ParseDuration(setting.String()); err == nil {
		return deadline.Limit{Duration: duration, Setting: setting.Name()}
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
		if _, err := attr.ParseDuration(setting.String()); err != nil {
			diags = append(diags, setting.Errorf("%s", err)...)
		}
	}
	return diags
}

// Tidied spells an object's timeouts as the SDK needs them, which parses them too and forgives nothing.
func Tidied(object cty.Value) cty.Value {
	if !object.Type().HasAttribute(schema.TimeoutsConfigKey) {
		return object
	}
	for _, operation := range Operations {
		written := operation.Setting(object).String()
		if clean := attr.CleanDuration(written); clean != written {
			values := object.AsValueMap()
			block := values[schema.TimeoutsConfigKey].AsValueMap()
			block[string(operation)] = cty.StringVal(clean)
			values[schema.TimeoutsConfigKey] = cty.ObjectVal(block)
			object = cty.ObjectVal(values)
		}
	}
	return object
}
