package rosa

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// L14
func TestClassicNodeOfAnotherClusterOrPoolIsNeverOurs(t *testing.T) {
	node := workload.Node{Name: "n", MachinePool: "apps", Annotations: map[string]string{machineAnnotation: "openshift-machine-api/prod-x7k2p-apps-us-east-1a-b4n9z"}}
	prod, staging := &ocm.Cluster{InfraID: "prod-x7k2p"}, &ocm.Cluster{InfraID: "staging-q8w3e"}
	assert.Equal(t, "n", classicTie(prod, "apps").Machine(node))
	assert.Empty(t, classicTie(staging, "apps").Machine(node))
	assert.False(t, classicTie(prod, "apps").Foreign(node))
	assert.True(t, classicTie(prod, "db").Foreign(node), "a selector must not take it either")
}
