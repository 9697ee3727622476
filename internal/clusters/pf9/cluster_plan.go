package pf9

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const taintAdvice = "Only a new cluster can have the new value. After `terraform taint`, the next apply creates one, and destroys this one with " + holds

// checkCluster holds the rules that span attributes.
func checkCluster(config attr.Config) diag.Diagnostics {
	return slices.Concat(checkNodes(config), checkNetwork(config), checkBackup(config), checkAddons(config))
}

func checkNodes(config attr.Config) (diags diag.Diagnostics) {
	masters, workers := config.Attr(mastersKey), config.Attr(workersKey)
	for _, worker := range workers.Items() {
		id := uuid(worker.String())
		if id != "" && slices.ContainsFunc(masters.Items(), func(m attr.Config) bool { return uuid(m.String()) == id }) {
			diags = append(diags, workers.Errorf("holds %s, which is also in %s; a node has one role", id, mastersKey)...)
		}
	}
	for _, nodes := range []attr.Config{masters, workers} {
		if slices.ContainsFunc(nodes.Items(), func(n attr.Config) bool { return n.Known() && !n.IsSet() }) {
			diags = append(diags, nodes.Errorf("must not hold null")...)
		}
	}
	if allowed := config.Attr(workloadsKey); allowed.IsSet() && !allowed.Bool() && workers.Known() && !workers.IsSet() {
		diags = append(diags, workers.Errorf("must be set when %s is false, or no pod has a node to run on", workloadsKey)...)
	}
	return diags
}

func checkNetwork(config attr.Config) (diags diag.Diagnostics) {
	if pods, services := config.Attr(containersKey), config.Attr(servicesKey); pods.Known() && services.Known() {
		a, errA := netip.ParsePrefix(canonical(containersKey, cmp.Or(pods.String(), defaultContainers)))
		b, errB := netip.ParsePrefix(canonical(servicesKey, cmp.Or(services.String(), defaultServices)))
		if errA == nil && errB == nil && a.Overlaps(b) {
			diags = append(diags, pods.Errorf("%s overlaps %s %s", a, servicesKey, b)...)
		}
	}
	vip, face := config.Attr(vipKey), config.Attr(vipInterfaceKey)
	for _, pair := range [][2]attr.Config{{vip, face}, {face, vip}} {
		if pair[0].String() != "" && pair[1].Known() && pair[1].String() == "" {
			diags = append(diags, pair[0].Errorf("needs %s", pair[1].Name())...)
		}
	}
	if ipv6 := config.Attr("ipv6"); ipv6.Bool() && canonical(pluginKey, config.Attr(pluginKey).String()) == "flannel" {
		diags = append(diags, ipv6.Errorf("needs %s = %q", pluginKey, calico)...)
	}
	return diags
}

func checkBackup(config attr.Config) diag.Diagnostics {
	backup := config.Block(backupKey)
	absent := func(key string) bool { return backup.Block(key).Known() && !backup.Block(key).IsSet() }
	if backup.IsSet() && absent("daily") && absent("interval") {
		return backup.Errorf("needs a daily block, an interval block or both")
	}
	return nil
}

func checkAddons(config attr.Config) (diags diag.Diagnostics) {
	addons, known, seen := config.Attr(addonsKey), api.AddonTypes(), map[string]bool{}
	for _, item := range addons.Items() {
		name := tidy(item.Attr(nameKey).String())
		switch _, documented := known[name]; {
		case name == "":
		case seen[name]:
			diags = append(diags, addons.Errorf("has two blocks named %s", name)...)
		case !documented:
			diags = append(diags, addons.Warnf("names %s, which is not a documented add-on; the server may not have it", name)...)
		}
		seen[name] = true
	}
	return diags
}

// planCluster holds the rules that need the old state.
func planCluster(_ context.Context, d *schema.ResourceDiff, _ any) error {
	config := attr.NewConfig(d.GetRawConfig())
	if d.Id() == "" {
		return checkNewAddons(config)
	}
	if !config.Attr(workersKey).Known() { // The SDK takes an unknown set that is also computed for an unset one.
		if err := d.SetNewComputed(workersKey); err != nil {
			return err
		}
	}
	changed := d.GetChangedKeysPrefix("")
	if slices.ContainsFunc(changed, forcesNew) {
		return nil
	}
	if err := refuseFixed(d, changed); err != nil {
		return err
	}
	if slices.Contains(changed, versionKey) {
		if err := checkUpgrade(attr.Prior(d, versionKey).String(versionKey), config.Attr(versionKey).String()); err != nil {
			return err
		}
	}
	if !d.HasChange(mastersKey) && d.NewValueKnown(mastersKey) {
		return nil
	}
	if workers := config.Attr(workersKey); workers.Known() && !workers.IsSet() { // One of them may be the new master.
		if err := d.SetNewComputed(workersKey); err != nil {
			return err
		}
	}
	if attr.Prior(d, vipKey).String(vipKey) != "" {
		return nil
	}
	return d.SetNewComputed(masterIPKey)
}

// checkNewAddons is for a new cluster only, since an add-on that exists has its params already.
func checkNewAddons(config attr.Config) error {
	if !config.Attr(addonsKey).Value().IsWhollyKnown() {
		return nil
	}
	for _, spec := range expandAddons(attr.Block{addonsKey: rawAddons(config)}) {
		if missing := spec.MissingParams(); len(missing) > 0 {
			return cty.GetAttrPath(addonsKey).NewErrorf("addons: %s needs the params %s", spec.Name, strings.Join(missing, ", "))
		}
	}
	return nil
}

// forcesNew takes a key of a diff, such as etcd.0.data_dir.
func forcesNew(key string) bool {
	parts := strings.Split(key, ".")
	s := declared()[parts[0]]
	if s == nil {
		return false
	}
	if block, ok := s.Elem.(*schema.Resource); ok && len(parts) > 2 {
		s = block.Schema[parts[2]]
	}
	return s != nil && s.ForceNew
}

// refuseFixed lets an unknown value pass. Terraform plans again at apply, when it is known.
func refuseFixed(d *schema.ResourceDiff, changed []string) error {
	var refused []string
	first := ""
	for _, key := range slices.Sorted(slices.Values(changed)) {
		top, _, _ := strings.Cut(key, ".")
		if before, after := d.GetChange(key); slices.Contains(fixedKeys, top) && d.NewValueKnown(key) && !strings.HasSuffix(key, "#") {
			first = cmp.Or(first, top)
			refused = append(refused, fmt.Sprintf("%s (from %#v to %#v)", strings.ReplaceAll(key, ".0.", "[0]."), before, after))
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return cty.GetAttrPath(first).NewErrorf("Platform9 cannot change %s on an existing cluster. Put the old value in the configuration. %s", strings.Join(refused, ", "), taintAdvice)
}

func checkUpgrade(from, to string) error {
	have, okHave := api.ParseVersion(canonical(versionKey, from))
	want, okWant := api.ParseVersion(canonical(versionKey, to))
	path := cty.GetAttrPath(versionKey)
	switch {
	case !okHave || !okWant:
		return nil
	case want.Compare(have) < 0:
		return path.NewErrorf("%s cannot go back from %s to %s. Put the running version in the configuration. %s", versionKey, from, to, taintAdvice)
	case want[0] == have[0] && want[1] > have[1]+1:
		return path.NewErrorf("%s cannot skip a minor release from %s to %s; upgrade to %d.%d first", versionKey, from, to, have[0], have[1]+1)
	}
	return nil
}
