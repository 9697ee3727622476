package rosa

import (
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func isSystemTag(key string) bool {
	return key == "red-hat-managed" || key == "red-hat-clustertype" || strings.HasPrefix(key, "api.openshift.com/")
}

// splitTags tells a pool's own tags from those that OCM merged in from the
// cluster. With no configuration to go by, a value other than the cluster's is
// the pool's own. Later it is not, and what was inherited stays so, or
// retagging a cluster would replace its pools.
func splitTags(seen Seen, configured, wasInherited map[string]string, unconfigured bool) (own, inherited map[string]string) {
	own, inherited = map[string]string{}, map[string]string{}
	for key, value := range seen.Pool.Tags {
		_, isConfigured := configured[key]
		clusters, inCluster := seen.Cluster.AWS.Tags[key]
		_, known := wasInherited[key]
		switch {
		case isConfigured:
			own[key] = value
		case isSystemTag(key):
		case known, inCluster && (!unconfigured || value == clusters):
			inherited[key] = value
		default:
			own[key] = value
		}
	}
	return own, inherited
}

// sameTags hides a configured tag that the pool already has from its cluster,
// which after an import would otherwise replace it.
func sameTags(locate func(attr.Config) attr.Config) schema.SchemaDiffSuppressFunc {
	return func(_, _, _ string, d *schema.ResourceData) bool {
		config, state := locate(attr.NewConfig(d.GetRawConfig())), attr.NewConfig(d.GetRawState())
		if d.Id() == "" || !state.IsSet() || !config.Value().IsWhollyKnown() {
			return false
		}
		effective := func(own attr.Config) map[string]string {
			all := rawMap(state.Attr(inheritedTagsKey))
			maps.Copy(all, rawMap(own))
			return all
		}
		return maps.Equal(effective(config), effective(locate(state)))
	}
}

// rawMap reads a map of strings. A value that is not known yet reads as "".
func rawMap(c attr.Config) map[string]string {
	m := map[string]string{}
	if c.IsSet() {
		for key, value := range c.Value().AsValueMap() {
			m[key] = attr.NewConfig(value).String()
		}
	}
	return m
}
