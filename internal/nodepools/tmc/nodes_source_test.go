package tmc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

func TestTieMatchesWholeValues(t *testing.T) {
	long := strings.Repeat("c", ownerStemLength-len("-web"))
	for _, c := range []struct {
		cluster, label, owner string
		ours                  bool
	}{
		{"shop", "web", "", true},
		{"shop", "web-2", "shop-web-abcde-fghij", false},
		{"shop", "", "shop-web-abcde-fghij", true},
		{"shop", "", "shop-web-2-abcde-fghij", false},
		{"shop", "", "shop-web-spare-abcde-fghij", false},
		{"shop", "", "shop-web-abcde-5d8f7c9b4dx7k2lq", true}, // Before Cluster API 1.5.1.
		{"shop", "", "shop-web-2-abcde-5d8f7c9b4dx7k2lq", false},
		{long, "", long + "-web-abcde-fghij", false}, // That could be web-2, cut short.
	} {
		node := workload.Node{Name: "n", Labels: map[string]string{}, Annotations: map[string]string{ownerAnnotation: c.owner}}
		if c.label != "" {
			node.Labels[poolLabel] = c.label
		}
		assert.Equal(t, c.ours, poolTie(c.cluster, "web").Machine(node) != "", c)
	}
}

// L14
func TestNodeOfAnotherClusterIsNeverOurs(t *testing.T) {
	node := workload.Node{Name: "n", Labels: map[string]string{poolLabel: "web"}, Annotations: map[string]string{clusterAnnotation: "prod"}}
	assert.Equal(t, "n", poolTie("prod", "web").Machine(node))
	assert.Empty(t, poolTie("staging", "web").Machine(node))
	assert.True(t, poolTie("staging", "web").Foreign(node), "a selector must not take it either")
}
