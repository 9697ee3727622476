package ec2fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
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
		meaning := func(fleet cty.Value) T {
			return expand(attr.Block{key: rawValue(attr.At(fleet, key).Value()), targetKey: rawValue(attr.At(d.GetRawState(), targetKey).Value())})
		}
		same := attr.At(d.GetRawPlan(), key).Value().IsWhollyKnown() && meaning(d.GetRawState()) == meaning(d.GetRawPlan())
		last.Store(&verdict{d: d, same: same})
		return same
	}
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

func planFleet(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	if err := planTags(d, meta); err != nil {
		return err
	}
	return planReplacement(ctx, d, meta)
}

// planTags needs the provider block's tag rules, and calls nothing.
func planTags(d *schema.ResourceDiff, meta any) error {
	planned := attr.NewConfig(d.GetRawPlan()).Attr(tagsKey).Value()
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	if errors.Is(err, lifecycle.ErrUnknownConfig) || !planned.IsWhollyKnown() {
		return d.SetNewComputed(tagsAllKey)
	}
	if err != nil {
		return err
	}
	tags := attr.Block{tagsKey: rawValue(planned)}.StringMap(tagsKey)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if c.Tags.Ignores(key) {
			return fmt.Errorf("tags[%q] is covered by the provider's ignore_tags, so it would never be set; remove it from one of the two", key)
		}
	}
	for key := range c.Tags.Defaults {
		if !attr.IsStorableKey(key) {
			return fmt.Errorf("the provider's default_tags cannot have the key %q, which Terraform's plugin SDK takes for the size of the map", key)
		}
	}
	if _, taken := c.Tags.Defaults[aws.NameTag]; taken {
		return fmt.Errorf("the provider's default_tags cannot have the key %q; set each fleet's %s instead", aws.NameTag, nameKey)
	}
	all := c.Tags.WithDefaults(tags)
	if named := attr.NewConfig(d.GetRawPlan()).Attr(nameKey).String() != ""; named && len(all) == maxTags {
		return fmt.Errorf("tags, the provider's default_tags and the tag that holds %s come to %d, and a fleet can have %d", nameKey, len(all)+1, maxTags)
	}
	if len(all) > maxTags {
		return fmt.Errorf("tags and the provider's default_tags come to %d, and a fleet can have %d", len(all), maxTags)
	}
	if d.Id() != "" && maps.Equal(all, attr.Prior(d, tagsAllKey).StringMap(tagsAllKey)) {
		return nil
	}
	return d.SetNew(tagsAllKey, attr.Map(all))
}

// planReplacement covers what ModifyFleet would change, on the types that it refuses.
func planReplacement(ctx context.Context, d *schema.ResourceDiff, meta any) error {
	if d.Id() == "" || fleetTypes.Clean(attr.Prior(d, typeKey).String(typeKey)) == aws.Maintain {
		return nil
	}
	changed := slices.Concat(d.GetChangedKeysPrefix(contextKey), d.GetChangedKeysPrefix(targetKey))
	if keys := d.GetChangedKeysPrefix(templatesKey); len(keys) > 0 {
		same, err := onlyRenamesTemplates(ctx, d, meta)
		if err != nil {
			return fmt.Errorf("reading %s: %w", fleetObject(d.Id()), err)
		}
		if !same {
			changed = append(changed, keys...)
		}
	}
	for _, key := range changed {
		lifecycle.Replace(ctx, key)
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
