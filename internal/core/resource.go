// Package core is what every resource does alike. A [Resource] has four
// operations, each of which reads top to bottom: [Resource.Import],
// [Resource.Read], [Resource.Plan] and [Resource.Apply]. They call the features,
// which have a file each, and a type's own CRUD through [sdkfix].
package core

import (
	"cmp"
	"context"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/sdkfix"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
)

// Resource is one resource type with the shared features.
type Resource struct {
	t          lifecycle.Type
	attributes map[string]*schema.Schema
	sdk        *sdkfix.Resource
	meta       func() any
	turns      turns
	// started names what this process has created, by [startedAs].
	started sync.Map
	// markers has the adoption marker of each entry that this process has met, by import ID.
	markers sync.Map
}

// New adds the shared attributes to a resource. meta gives the configured provider, or nil.
func New(t lifecycle.Type, declared *schema.Resource, meta func() any) *Resource {
	declare(t, declared)
	return &Resource{t: t, attributes: declared.Schema, sdk: sdkfix.New(t, declared, meta), meta: meta}
}

// Codec moves the resource's values across the protocol.
func (r *Resource) Codec() tfvalue.Codec { return r.sdk.Codec }

// Import gives the state that the first read starts from.
func (r *Resource) Import(ctx context.Context, id string) (tfvalue.Object, tfvalue.Diags) {
	imported, diags := r.sdk.Import(ctx, id)
	if imported.Exists() {
		imported.Value = AsImported(imported.Value)
	}
	return imported, diags
}

// AsImported has the next read treat a state as that of an import.
func AsImported(state cty.Value) cty.Value {
	return attr.With(state, markerKey, cty.StringVal(importing))
}

// Fetch gives the state that `terraform import` would store.
func (r *Resource) Fetch(ctx context.Context, id string) (tfvalue.Object, tfvalue.Diags) {
	imported, diags := r.Import(ctx, id)
	if diags.Failed() {
		return imported, diags
	}
	read, more := r.Read(ctx, imported)
	return read, append(diags, more...)
}

// subject reads like "node pool a/b".
func (r *Resource) subject(value cty.Value) string {
	return r.t.Noun + " " + cmp.Or(r.t.ImportID(value), attr.At(value, nodepools.NameKey).String())
}

func (r *Resource) size() nodepools.Size { return nodepools.Size(*r.t.Size) }

func (r *Resource) has(key string) bool { return r.attributes[key] != nil }

// withTimeout puts an operation's time limit on ctx. A default limit stands still during a rollout, whose stages have their own.
func (r *Resource) withTimeout(ctx context.Context, operation timeouts.Operation, value cty.Value) (context.Context, context.CancelFunc) {
	limit := operation.Limit(value, r.t.DefaultLimit)
	switch {
	case r.t.Nodes == nil:
		return limit.Apply(ctx)
	case operation.Setting(value).IsSet():
		return limit.ApplyExceptTurns(ctx)
	}
	return limit.ApplyPausable(ctx)
}
