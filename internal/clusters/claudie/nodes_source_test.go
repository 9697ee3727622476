package claudie

import (
	"testing"

	"github.com/stretchr/testify/assert"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

func TestDynamicTieMatchesWholeValues(t *testing.T) {
	tie := dynamicTie("web", []api.StaticPool{{Name: "web-servers"}})
	for label, ours := range map[string]bool{"web-a1b2c3d": true, "web": false, "web-2-a1b2c3d": false, "web-servers": false, "": false} {
		assert.Equal(t, ours, tie.Machine(workload.Node{Name: "n", Labels: map[string]string{poolLabel: label}}) != "", label)
	}
}
