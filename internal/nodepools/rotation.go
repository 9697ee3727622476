package nodepools

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

const (
	standInNameKey = "temporary_name_for_rotation"
	soakKey        = "rotation_soak"
	pendingKey     = "rotation_pending"
)

// Rotation turns the replacement of a pool into an update that keeps its name
// and its capacity. It keeps no progress of its own: each run looks at the pool
// and the stand-in, so it goes on from wherever a failure or a kill left them.
type Rotation struct {
	steps.Runner
	t lifecycle.Type
}

// WrapRotation declares the rotation's arguments on the resource and returns its runner.
func WrapRotation(next steps.Runner, t lifecycle.Type, r *schema.Resource) Rotation {
	r.Schema[standInNameKey] = &schema.Schema{
		Type: schema.TypeString,
		Description: "Name for a stand-in pool. With it, a change that would replace the pool, other than of its name or cluster, is an update: " +
			"make the stand-in, delete the pool, make it anew, delete the stand-in.",
		Optional: true,
		ValidateDiagFunc: attr.ValidOrEmpty(func(name string) (string, error) {
			if len(name) > t.Pool.MaxName || !dnsLabel.MatchString(name) {
				return "", fmt.Errorf("must be at most %d lower-case letters, digits and hyphens, from a letter to a letter or digit, not %q", t.Pool.MaxName, name)
			}
			return name, nil
		}),
	}
	r.Schema[soakKey] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "Pause before each of a rotation's two deletes, such as `\"10m\"`, for workloads to start on the new nodes.",
		Optional:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseDuration),
	}
	if t.Pool.ShowsNoReadiness {
		r.Schema[soakKey].Description += " A rotation needs it here, because the API does not show when nodes are ready."
	}
	r.Schema[pendingKey] = &schema.Schema{
		Type:        schema.TypeBool,
		Description: "Whether a stand-in is left from a rotation that did not finish. The plan then shows an update that finishes it.",
		Computed:    true,
	}
	rotation := Rotation{Runner: next, t: t}
	r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(rotation.check))
	return rotation
}

func (r Rotation) check(config attr.Config) diag.Diagnostics {
	standIn, soak := config.Attr(standInNameKey), config.Attr(soakKey)
	switch {
	case standIn.Known() && standIn.String() == "" && soak.String() != "":
		return soak.Errorf("needs %s", standInNameKey)
	case standIn.String() == "":
		return nil
	case standIn.String() == config.Attr(nameKey).String():
		return standIn.Errorf("must differ from name")
	case config.Attr(prefixKey).String() != "":
		return standIn.Errorf("conflicts with name_prefix; a pool with a generated name is replaced with create_before_destroy")
	case r.t.Pool.ShowsNoReadiness && soak.Known() && soak.String() == "":
		return soak.Errorf(`is required with %s, such as "15m": this API does not show when the stand-in's nodes are ready`, standInNameKey)
	}
	return nil
}

func standInName(value cty.Value) string { return attr.At(value, standInNameKey).String() }

func withPending(o steps.Object, pending bool) steps.Object {
	if o.Exists() {
		o.Value = attr.With(o.Value, pendingKey, cty.BoolVal(pending))
	}
	return o
}

// Read implements [steps.Runner].
func (r Rotation) Read(ctx context.Context, current steps.Object) (steps.Object, steps.Diags) {
	read, diags := r.Runner.Read(ctx, current)
	if diags.Failed() {
		return read, diags
	}
	standIn, more := r.readStandIn(ctx, current)
	if diags = append(diags, more...); !standIn.ours || diags.Failed() {
		return withPending(read, false), diags
	}
	if !read.Exists() {
		read = current.WithReady(false) // It stays in state, so that a destroy finds the stand-in.
	}
	return withPending(read, true), diags
}

// Plan implements [steps.Runner]. An unknown rotation_pending in the plan tells Apply to look at the stand-in.
func (r Rotation) Plan(ctx context.Context, c steps.Change) (steps.Change, steps.Diags) {
	plan, diags := r.Runner.Plan(ctx, c)
	if c.Creates() || c.Deletes() || diags.Failed() {
		return plan, diags
	}
	name, pending, replacing := standInName(c.Config), attr.At(c.Prior, pendingKey).Bool(), plan.Replacing()
	renamed := slices.ContainsFunc(replacing, func(key string) bool {
		return key == prefixKey || slices.Contains(r.t.IDFrom, key)
	})
	switch {
	case renamed:
		return plan, diags
	case pending && name != standInName(c.Prior):
		return plan, steps.Errorf("%s must stay %q until the unfinished rotation is done; apply once with that value", standInNameKey, standInName(c.Prior))
	case name == "":
		return plan, diags
	case pending || len(replacing) > 0:
		// Everything that the server decides is open again, as in a create.
		anew, more := steps.Propose(ctx, r.Runner, steps.Object{Value: cty.NullVal(c.Prior.Type())}, plan.Config)
		if more.Failed() {
			return plan, more
		}
		plan.Planned, plan.Replace = attr.With(anew.Planned, "id", attr.At(c.Prior, "id").Value()), nil
		diags = append(diags, r.warnOfMinimum(c.Config)...)
	case name == standInName(c.Prior):
		return plan, diags
	}
	// The name may be new only to state, if the job that first used it was killed.
	plan.Planned = attr.With(plan.Planned, pendingKey, cty.UnknownVal(cty.Bool))
	return plan, diags
}

// Apply implements [steps.Runner].
func (r Rotation) Apply(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	switch {
	case c.Deletes():
		return r.delete(ctx, c)
	case standInName(c.Config) != "" && (c.Creates() || !attr.At(c.Planned, pendingKey).Known()):
		return r.resume(ctx, c)
	}
	applied, diags := r.Runner.Apply(ctx, c)
	return withPending(applied, false), diags
}

func (r Rotation) delete(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	standIn, diags := r.readStandIn(ctx, c.Unchanged())
	if standIn.ours && !diags.Failed() {
		diags = steps.Destroy(ctx, r.Runner, standIn.Object)
	}
	if diags.Failed() {
		return c.Unchanged(), diags
	}
	return r.Runner.Apply(ctx, c)
}

func (r Rotation) warnOfMinimum(config cty.Value) steps.Diags {
	if !autoscaled(*r.t.Size, config) || r.t.Size.Running != "" {
		return nil
	}
	return steps.Warnf("the stand-in and the new pool start at %s, because this API does not show how many nodes the pool runs", r.t.Size.Min)
}
