package steps

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// Volatile plans a computed attribute inside a block as unknown in every update.
type Volatile struct {
	Runner
	lifecycle.Nested
}

// Plan implements [Runner].
func (v Volatile) Plan(ctx context.Context, c Change) (Change, Diags) {
	c, diags := v.Runner.Plan(ctx, c)
	block := attr.NewConfig(c.Planned).Block(v.Block)
	if block.IsSet() && !c.Creates() && len(c.Replace) == 0 && !c.Planned.RawEquals(c.Prior) {
		c.Planned = attr.With(c.Planned, v.Block+"."+v.Attribute, cty.UnknownVal(block.Attr(v.Attribute).Value().Type()))
	}
	return c, diags
}

// Resettable clears the arguments of an optional and computed block when the
// user deletes it. Private state records whether the last apply had the block,
// so one that was never configured stays the server's business.
type Resettable struct {
	Runner
	Block  string
	Schema *schema.Schema
}

// Plan implements [Runner].
func (r Resettable) Plan(ctx context.Context, c Change) (Change, Diags) {
	configured := r.recorded(c.Private)
	blocks, prior := attr.NewConfig(c.Planned).Attr(r.Block), attr.NewConfig(c.Prior).Block(r.Block)
	if nested, ok := r.Schema.Elem.(*schema.Resource); ok && configured && blocks.IsSet() && len(blocks.Items()) == 0 && prior.IsSet() {
		emptied := prior.Value()
		for key, s := range nested.Schema {
			if !s.Computed {
				emptied = attr.With(emptied, key, cty.NullVal(emptied.GetAttr(key).Type()))
			}
		}
		c.Planned = attr.With(c.Planned, r.Block, cty.ListVal([]cty.Value{emptied}))
	}
	c, diags := r.Runner.Plan(ctx, c)
	c.Private = r.record(c.Private, configured) // The SDK builds a plan's private state anew.
	return c, diags
}

// Apply implements [Runner].
func (r Resettable) Apply(ctx context.Context, c Change) (Object, Diags) {
	applied, diags := r.Runner.Apply(ctx, c)
	if applied.Exists() {
		// A reset that failed is still owed.
		applied.Private = r.record(applied.Private, attr.NewConfig(c.Config).Block(r.Block).IsSet() || (diags.Failed() && r.recorded(c.Private)))
	}
	return applied, diags
}

func (r Resettable) key() string { return "fleetpool_configured_" + r.Block }

func (r Resettable) recorded(private []byte) bool { return privateEntries(private)[r.key()] != nil }

func (r Resettable) record(private []byte, configured bool) []byte {
	if r.recorded(private) == configured {
		return private
	}
	entries := privateEntries(private)
	if entries[r.key()] = json.RawMessage("true"); !configured {
		delete(entries, r.key())
	}
	private, _ = json.Marshal(entries) // It was JSON a moment ago.
	return private
}

// privateEntries reads private state, which is a JSON object, null or nothing.
func privateEntries(private []byte) map[string]json.RawMessage {
	var entries map[string]json.RawMessage
	if json.Unmarshal(private, &entries) != nil || entries == nil {
		return map[string]json.RawMessage{}
	}
	return entries
}

// PlanAside keeps one large block from the SDK's plan, which scans its whole
// flat map for each nested block and so costs the square of their number.
type PlanAside struct {
	Runner
	lifecycle.LargeBlock
}

// Plan implements [Runner].
func (p PlanAside) Plan(ctx context.Context, c Change) (Change, Diags) {
	if c.Deletes() {
		return p.Runner.Plan(ctx, c)
	}
	none := cty.ListValEmpty(c.Planned.GetAttr(p.Block).Type().ElementType())
	lean := c
	if lean.Set(p.Block, none); !c.Creates() {
		lean.Prior = attr.With(c.Prior, p.Block, none)
	}
	plan, diags := p.Runner.Plan(ctx, lean)
	if diags.Failed() {
		return c, diags
	}
	var err error
	plan.Prior, plan.Config = c.Prior, c.Config
	if plan.Planned, err = p.Complete(c.Prior, c.Planned, plan.Planned); err != nil {
		diags = append(diags, Errorf("%s", err)...)
	}
	return plan, diags
}
