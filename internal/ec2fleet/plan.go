package ec2fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// sameMeaning hides every difference in a top-level block while state and plan expand to the same.
// expand gets that block and the target in state.
func sameMeaning[T comparable](key string, expand func(fleet attr.Block) T) schema.SchemaDiffSuppressFunc {
	type verdict struct {
		d    *schema.ResourceData
		same bool
	}
	// The SDK asks once for each changed attribute, which can be thousands of times.
	var last atomic.Pointer[verdict]
	return func(_, _, _ string, d *schema.ResourceData) bool {
		if d.Id() == "" {
			return false
		}
		if v := last.Load(); v != nil && v.d == d {
			return v.same
		}
		same := meansTheSame(key, expand, d.GetRawState(), d.GetRawPlan())
		last.Store(&verdict{d: d, same: same})
		return same
	}
}

func meansTheSame[T comparable](key string, expand func(fleet attr.Block) T, state, plan cty.Value) bool {
	meaning := func(fleet cty.Value) T {
		return expand(attr.Block{key: rawValue(attr.At(fleet, key).Value()), targetKey: rawValue(attr.At(state, targetKey).Value())})
	}
	return attr.At(plan, key).Value().IsWhollyKnown() && meaning(state) == meaning(plan)
}

// rawValue gives a value the form that [attr.Block] reads. Every number is a float, and what is unknown is absent.
func rawValue(v cty.Value) any {
	switch t := v.Type(); {
	case !v.IsKnown() || v.IsNull():
		return nil
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		return attr.NewConfig(v).Float()
	case t.IsObjectType() || t.IsMapType():
		object := map[string]any{}
		for key, child := range v.AsValueMap() {
			if value := rawValue(child); value != nil {
				object[key] = value
			}
		}
		return object
	}
	var list []any
	for _, item := range v.AsValueSlice() {
		list = append(list, rawValue(item))
	}
	return list
}

// impliedShare hides the default type's own target where it adds nothing, for
// that type gets whatever the other leaves: when it is removed, and when it is
// first written for a fleet whose targets stay as they are, as after an import.
func impliedShare(capacityType, key, otherKey string) schema.SchemaDiffSuppressFunc {
	return func(_, _, _ string, d *schema.ResourceData) bool {
		before, after := attr.NewConfig(d.GetRawState()).Block(targetKey), attr.NewConfig(d.GetRawPlan()).Block(targetKey)
		if d.Id() == "" || !after.Value().IsWhollyKnown() || capacityTypes.Clean(after.Attr(defaultTypeKey).String()) != capacityType {
			return false
		}
		unchanged := func(key string) bool { return before.Attr(key).Float() == after.Attr(key).Float() }
		return after.Attr(key).Float() == 0 || (before.Attr(key).Float() == 0 && unchanged(totalKey) && unchanged(otherKey))
	}
}

func planFleet(ctx context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	if err := errors.Join(planTags(d, call.Meta), planRoll(d)); err != nil {
		return err
	}
	return planReplacement(ctx, d, call)
}

func planTags(d *schema.ResourceDiff, meta any) error {
	switch all, known, err := plannedTags(d.GetRawPlan(), meta); {
	case err != nil:
		return err
	case !known:
		return d.SetNewComputed(tagsAllKey)
	case d.Id() == "" || !maps.Equal(all, attr.Prior(d, tagsAllKey).StringMap(tagsAllKey)):
		return d.SetNew(tagsAllKey, attr.Map(all))
	}
	return nil
}

// plannedTags needs the provider block's tag rules, and calls nothing.
func plannedTags(fleet cty.Value, meta any) (all map[string]string, known bool, _ error) {
	planned := attr.At(fleet, tagsKey).Value()
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if errors.Is(err, lifecycle.ErrUnknownConfig) || !planned.IsWhollyKnown() {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	tags := attr.Block{tagsKey: rawValue(planned)}.StringMap(tagsKey)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if c.Tags.Ignores(key) {
			return nil, true, fmt.Errorf("tags[%q] is covered by the provider's ignore_tags, so it would never be set; remove it from one of the two", key)
		}
	}
	for key := range c.Tags.Defaults {
		if !attr.IsStorableKey(key) {
			return nil, true, fmt.Errorf("the provider's default_tags cannot have the key %q, which Terraform's plugin SDK takes for the size of the map", key)
		}
	}
	if _, taken := c.Tags.Defaults[marks.FleetName]; taken {
		return nil, true, fmt.Errorf("the provider's default_tags cannot have the key %q; set each fleet's %s instead", marks.FleetName, nameKey)
	}
	if _, taken := c.Tags.Defaults[marks.FleetRoll]; taken {
		return nil, true, fmt.Errorf("the provider's default_tags cannot have the key %q, in which a roll keeps its record", marks.FleetRoll)
	}
	all = c.Tags.WithDefaults(tags)
	return all, true, checkTagCount(len(all), attr.NewConfig(fleet))
}

func checkTagCount(count int, fleet attr.Config) error {
	parts := []string{"tags", "the provider's default_tags"}
	if fleet.Attr(nameKey).String() != "" {
		parts, count = append(parts, "the tag that holds "+nameKey), count+1
	}
	isMaintain := fleetTypes.Clean(fleet.Attr(typeKey).String()) != aws.Request && fleetTypes.Clean(fleet.Attr(typeKey).String()) != aws.Instant
	if fleet.Block(rollingKey).IsSet() || (isMaintain && nodesSource().SettingsIn(fleet.Value()).Drain != nil) {
		parts, count = append(parts, "the tag that a roll or a shrink needs"), count+1
	}
	if last := len(parts) - 1; count > maxTags {
		return fmt.Errorf("%s and %s come to %d, and a fleet can have %d", strings.Join(parts[:last], ", "), parts[last], count, maxTags)
	}
	return nil
}

// planReplacement covers what ModifyFleet would change, on the types that it refuses.
func planReplacement(ctx context.Context, d *schema.ResourceDiff, call *lifecycle.Call) error {
	if d.Id() == "" || fleetTypes.Clean(attr.Prior(d, typeKey).String(typeKey)) == aws.Maintain {
		return nil
	}
	changed := slices.Concat(d.GetChangedKeysPrefix(contextKey), d.GetChangedKeysPrefix(targetKey))
	if keys := d.GetChangedKeysPrefix(templatesKey); len(keys) > 0 {
		same, err := onlyRenamesTemplates(ctx, d, call.Meta)
		if err != nil {
			return fmt.Errorf("reading %s: %w", fleetObject(d.Id()), err)
		}
		if !same {
			changed = append(changed, keys...)
		}
	}
	for _, key := range changed {
		call.Replace(key)
	}
	return nil
}

// onlyRenamesTemplates reports whether the plan just swaps a template's ID and name, of which AWS shows both.
// An import cannot know which of them the configuration has.
func onlyRenamesTemplates(ctx context.Context, d *schema.ResourceDiff, meta any) (bool, error) {
	from, to := rawTemplates(d.GetRawState()), rawTemplates(d.GetRawPlan())
	unnamed := func(configs []aws.TemplateConfig) string {
		return sortedPrints(configs, func(c aws.TemplateConfig) string {
			c.Template.ID, c.Template.Name = "", ""
			return configPrint(c)
		})
	}
	if !d.GetRawPlan().GetAttr(templatesKey).IsWhollyKnown() || unnamed(from) != unnamed(to) {
		return false, nil
	}
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if errors.Is(err, lifecycle.ErrUnknownConfig) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	fleet, err := c.GetFleet(ctx, aws.Ref{Region: lower(attr.Prior(d, regionKey).String(regionKey)), ID: d.Id()}, client.Freshness{})
	if err != nil {
		return false, err
	}
	return templatesPrint(templatesAsWritten(fleet.LaunchTemplateConfigs, to)) == templatesPrint(to), nil
}

func rawTemplates(fleet cty.Value) []aws.TemplateConfig {
	return expandTemplates(attr.Block{templatesKey: rawValue(fleet.GetAttr(templatesKey))})
}
