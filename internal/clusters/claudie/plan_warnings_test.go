package claudie

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

func TestAPlanNamesWhatItDestroys(t *testing.T) {
	const clusters, path = "spec.kubernetes.clusters.", "spec[0].kubernetes[0].clusters"
	prior := parse(t, full).with("id=claudie/this")
	for name, c := range map[string]struct {
		edits, unknown     []string
		replaces           bool
		destroyed, swapped string
	}{
		"an upgrade":        {edits: []string{clusters + "0.version=1.35.0"}},
		"one more pool":     {edits: []string{clusters + "1.pools.compute=[batch]"}},
		"a removed cluster": {edits: []string{clusters + "0="}, destroyed: "dev"},
		"a renamed cluster": {edits: []string{clusters + "1.name=other"}, destroyed: "test"},
		"a replacement":     {replaces: true, destroyed: "dev, cluster test"},
		"a renamed pool":    {edits: []string{clusters + "0.pools.compute=[other, rack]"}, swapped: path + "[0].pools[0].compute"},
		"another machine":   {edits: []string{"spec.nodePools.static.0.nodes.0.endpoint=192.0.2.99"}, swapped: "spec[0].node_pools[0].static[0].nodes"},
		"an unknown pool":   {unknown: []string{path + "[1].pools[0].control[0]"}, swapped: path + "[1].pools[0].control"},
		"an unknown name":   {unknown: []string{path + "[1].name"}, swapped: path + "[1].name"},
		"unknown clusters":  {unknown: []string{path}, swapped: path},
	} {
		before, after := prior.config().Value(), prior.with(c.edits...).config(c.unknown...).Value()
		var warned, swapped string
		operation := lifecycle.Update
		if c.replaces {
			operation = lifecycle.Replace
		}
		for _, warning := range warnOfDestroyedClusters(before, after, operation) {
			warned += warning.Summary
		}
		for _, value := range swappedPools(before, after) {
			swapped += value.Name()
		}
		if c.destroyed != "" {
			c.destroyed = "this change destroys cluster " + c.destroyed + " of manifest claudie/this"
		}
		assert.Equal(t, []string{c.destroyed, c.swapped}, []string{warned, swapped}, name)
	}
}
