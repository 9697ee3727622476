package tmc

import (
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
)

// ConfigAt steps into a raw configuration by one of the SDK's keys, such as spec.0.replicas.
func ConfigAt(raw cty.Value, key string) attr.Config {
	config := attr.NewConfig(raw)
	for step := range strings.SplitSeq(key, ".") {
		if i, err := strconv.Atoi(step); err == nil && i < len(config.Items()) {
			config = config.Items()[i]
		} else {
			config = config.Attr(step)
		}
	}
	return config
}
