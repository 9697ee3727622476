package tmc_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const vendorState = `{"version":4,"terraform_version":"1.8.0","serial":9,"lineage":"vendor","resources":[{"mode":"managed",
"type":"tanzu-mission-control_cluster","name":"this","provider":"provider[\"example.com/vendor/old\"]","instances":[{"schema_version":0,"attributes":%s}]}]}`

func TestMovedClusterPlansNothingForSubnetIDsThatTheServerFilledIn(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		config := strings.ReplaceAll(string(acctest.Shared(t, "cases/tmc/cluster-tkg-aws.create.tf")), "tanzu-mission-control_", "fleetpool_tmc_")
		f.Config(config).Apply()
		served := f.tmc.Cluster(simtmc.ClusterName{ManagementCluster: "tkgm-aws", Provisioner: "default", Name: "demo"})
		filled := served.Spec.AWS.Settings.Network.Provider.Subnets[0].ID
		require.NotEmpty(t, filled)

		ours := f.State()[address]
		ours.Get("spec.0.tkg_aws.0.settings.0.network.0.provider.0.subnets.0").(map[string]any)["subnet_id"] = filled
		theirs := map[string]any{"id": served.Meta.UID}
		for _, key := range []string{"management_cluster_name", "provisioner_name", "name", "meta", "spec", "status", "ready_wait_timeout", "attach_k8s_cluster"} {
			theirs[key] = ours.Get(key)
		}
		attributes, err := json.Marshal(theirs)
		require.NoError(t, err)
		f.WriteFile("terraform.tfstate", fmt.Sprintf(vendorState, attributes))
		f.Must("state", "replace-provider", "-auto-approve", "example.com/vendor/old", "terraform.local/fleetpool/fleetpool")

		f.ForgetRequests()
		moved := f.Config(config + "moved {\nfrom = tanzu-mission-control_cluster.this\nto = " + address + "\n}\n").Apply()
		assert.Contains(t, moved.Text, "0 added, 0 changed, 0 destroyed")
		assert.Equal(t, "tkgm-aws/default/demo", f.State()[address].Get("id"))
		assert.Empty(t, f.Requests().Writes())
	})
}
