package claudie

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

func TestEveryChangeThatTakesNodesAwayHasAForecast(t *testing.T) {
	const batch = "spec.nodePools.dynamic.1."
	prior := parse(t, full)
	sixNodes := func(context.Context, nodes.Group, client.Freshness) (nodes.Census, error) {
		return nodes.Census{Members: make([]nodes.Member, 6)}, nil
	}
	for name, c := range map[string]struct {
		edits []string
		// counted is how many Nodes go if the autoscaler runs six, and uncounted the same with no nodes block.
		counted, uncounted string
	}{
		"an autoscaled pool leaves": {[]string{"spec.kubernetes.clusters.0.pools.compute=[rack]"}, "6", "?"},
		"a lower maximum":           {[]string{batch + "autoscaler.max=2"}, "4", "?"},
		"a maximum that holds all":  {[]string{batch + "autoscaler.max=7"}, "", "?"},
		"a count in its place":      {[]string{batch + "autoscaler=", batch + "count=1"}, "5", "?"},
		"a higher minimum":          {[]string{batch + "autoscaler.min=3"}, "", ""},
		"another static machine":    {[]string{"spec.nodePools.static.0.nodes.0.endpoint=192.0.2.99"}, "1", "1"},
	} {
		going := func(call lifecycle.Call) string {
			call.PlannedFrom = prior.config().Value()
			outlook, err := previewManifest(t.Context(), &call, prior.with(c.edits...).config().Value())
			require.NoError(t, err)
			switch {
			case outlook.Operation == "":
				return ""
			case outlook.Nodes == nil:
				return "?"
			}
			return strconv.Itoa(*outlook.Nodes)
		}
		assert.Equal(t, []string{c.counted, c.uncounted}, []string{going(lifecycle.Call{Nodes: sixNodes}), going(lifecycle.Call{})}, name)
	}
}
