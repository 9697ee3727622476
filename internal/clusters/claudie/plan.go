package claudie

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// planSpec completes a plan that the SDK made without the spec.
func planSpec(prior, proposed, planned cty.Value) (cty.Value, error) {
	before, after := attr.NewConfig(prior), attr.NewConfig(proposed)
	values, spec := planned.AsValueMap(), proposed.GetAttr(specKey)
	switch {
	case prior.IsNull():
		values[specKey] = spec
	case spec.IsWhollyKnown() && sameSpec(expandManifest(before).Spec, expandManifest(after).Spec):
		values[specKey] = prior.GetAttr(specKey)
	default:
		if err := errors.Join(immutableEdits(before, after), refuseImpossibleUpgrades(prior, proposed)); err != nil && validates(after) {
			return planned, err
		}
		values[specKey] = asWritten(spec, prior.GetAttr(specKey)) // State's zeros are no change.
	}
	return cty.ObjectVal(values), nil
}

// isRenamed reports whether the object is replaced.
func isRenamed(before, after attr.Config) bool {
	return slices.ContainsFunc([]string{"name", "namespace"}, func(key string) bool {
		return before.Block(metadataKey).Attr(key).String() != after.Block(metadataKey).Attr(key).String()
	})
}

// immutableEdits stops a change that Claudie would refuse, or before v0.11.0
// would accept and then be stuck on, even for a delete.
func immutableEdits(before, after attr.Config) error {
	if isRenamed(before, after) {
		return nil
	}
	pools := func(c attr.Config) []attr.Config {
		return c.Block(specKey).Block("node_pools").Attr("dynamic_pool").Items()
	}
	existing := newIndex()
	for _, pool := range pools(before) {
		existing.add(pool.Attr("name"), pool)
	}
	var edits []string
	for _, pool := range pools(after) {
		name := pool.Attr("name").String()
		if was, ok := existing.byName[name]; ok {
			for _, edit := range poolEdits(was, pool) {
				edits = append(edits, fmt.Sprintf("%s, which Claudie cannot do to the existing pool %q", edit, name))
			}
		}
	}
	if len(edits) == 0 {
		return nil
	}
	return errors.New(strings.Join(edits, ";\n") + ".\n\nRename the pool in the same change, and Claudie replaces its machines. " +
		"If this only undoes an edit made outside Terraform, set validate = false for one apply")
}

func poolEdits(was, now attr.Config) (edits []string) {
	compare := func(was, now attr.Config, show func(attr.Config) string, keys ...string) {
		for _, key := range keys {
			if a, b := was.Attr(key), now.Attr(key); b.Known() && show(a) != show(b) {
				edits = append(edits, fmt.Sprintf("%s changes from %s to %s", b.Name(), show(a), show(b)))
			}
		}
	}
	compare(was.Block("provider_spec"), now.Block("provider_spec"), showText, "name", "region", "zone", "external_network_name")
	compare(was, now, showText, "server_type", "image")
	compare(was, now, showDiskSize, "storage_disk_size")

	a, b := was.Block("machine_spec"), now.Block("machine_spec")
	if b.Known() && a.IsSet() != b.IsSet() {
		return append(edits, now.Attr("machine_spec").Name()+" is added or removed")
	}
	compare(a, b, func(c attr.Config) string { return fmt.Sprint(whole(c)) }, "cpu_count", "memory", "nvidia_gpu", "nvidia_gpu_count")
	compare(a, b, showText, "nvidia_gpu_type")
	return edits
}

func showText(c attr.Config) string {
	if c.String() == "" {
		return "unset"
	}
	return fmt.Sprintf("%q", c.String())
}

func showDiskSize(c attr.Config) string {
	if size, err := attr.ParseCount(c.String()); err == nil {
		return fmt.Sprint(size)
	}
	return "unset"
}
