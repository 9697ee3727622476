package tmc_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// serversOwn are the keys whose values a PUT repeats from the server's reply.
var serversOwn = []string{
	"status", "creationTime", "updateTime", "uid", "resourceVersion", "generation", "parentReferences", "orgId",
	"tmc.cloud.vmware.com/creator", "x-customer-domain",
}

func TestVendorConfigurationsSendTheRecordedWrites(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name       string
		pool       simtmc.PoolName
		finalCount string
		// bodies stand in for recorded ones that are marked as a defect.
		bodies []string
	}{
		{name: "pool-tkg-service-vsphere", pool: workers, finalCount: "5"},
		{name: "pool-tkg-vsphere", pool: vsphereCluster.Pool("workers"), finalCount: "4"},
		{name: "pool-tkg-aws", pool: awsCluster.Pool("workers"), finalCount: "4", bodies: []string{
			awsBody(`"workerNodeCount":"2","tkgAws":{"instanceType":"m5.large"}`),
			awsBody(`"workerNodeCount":"4","tkgAws":{"instanceType":"m5.large","version":"v1.23.8+vmware.2"}`),
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			onEach(t, acctest.All, func(t *testing.T, f *fixture) {
				config := func(step string) string {
					text := string(acctest.Shared(t, "cases/tmc/"+c.name+"."+step+".tf"))
					return strings.ReplaceAll(text, "tanzu-mission-control_", "fleetpool_tmc_")
				}
				created := f.Config(config("create")).Apply()
				assert.Equal(t, c.bodies != nil, strings.Contains(created.Text, "storage_class has no effect"))
				f.PlansNothing()
				assert.Contains(t, f.Config(config("update")).Apply().Text, "0 added, 1 changed, 0 destroyed")
				assert.Equal(t, c.finalCount, f.served(c.pool).Spec.Count)
				assert.Equal(t, "READY", f.served(c.pool).Status.Phase)
				f.PlansNothing()
				f.Destroy()
				assert.Nil(t, f.tmc.Pool(c.pool))

				recorded, sent := acctest.RecordedWrites(t, "cases/tmc/"+c.name+".requests.json"), f.Requests().Writes()
				require.Len(t, sent, len(recorded))
				for i, want := range recorded {
					if i < len(c.bodies) {
						want.Body = []byte(c.bodies[i])
					}
					assert.Equal(t, want.Method+" "+want.Path, sent[i].Method+" "+sent[i].Path)
					assert.Len(t, sent[i].Query, len(want.Query))
					for key, value := range want.Query {
						assert.Equal(t, value, sent[i].Query[key])
					}
					assert.Equal(t, acctest.Pruned(t, want.Body, serversOwn...), acctest.Pruned(t, sent[i].Body, serversOwn...))
				}
			})
		})
	}
}

func awsBody(spec string) string {
	return `{"nodepool":{"fullName":{"clusterName":"demo","managementClusterName":"tkgm-aws","name":"workers","provisionerName":"default"},"spec":{` + spec + `}}}`
}
