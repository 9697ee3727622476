package tmc_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	clusters "github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// serversOwn are the keys whose values a PUT repeats from the server's reply.
var serversOwn = []string{
	"status", "creationTime", "updateTime", "uid", "resourceVersion", "generation", "parentReferences", "orgId",
	"tmc.cloud.vmware.com/creator", "x-customer-domain",
}

// byName sorts the lists that the vendor sends in random order.
func byName(value any) any {
	object, _ := value.(map[string]any)
	for key, child := range object {
		if items, ok := byName(child).([]any); ok && (key == "variables" || key == "overrides") {
			slices.SortFunc(items, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	return value
}

// withServersVariables adds to a ClusterClass cluster's PUT what the simulator filled in at its
// create. The vendor drops those, together with any that someone else has set.
func withServersVariables(body any) any {
	topology, ok := acctest.Instance{Attributes: map[string]any{"body": body}}.Get("body.tanzuKubernetesCluster.spec.topology").(map[string]any)
	if !ok {
		return body
	}
	variables := topology["variables"].([]any)
	for _, v := range variables {
		if v := v.(map[string]any); v["name"] == "controlPlaneCertificateRotation" {
			v["value"].(map[string]any)["activate"] = true
		}
	}
	topology["variables"] = append(variables, map[string]any{"name": "ntp", "value": "time.supervisor.invalid"})
	return body
}

func TestVendorConfigurationsSendTheRecordedWrites(t *testing.T) {
	t.Parallel()
	aws := simtmc.ClusterName{ManagementCluster: "tkgm-aws", Provisioner: "default", Name: "demo"}
	for _, c := range []struct {
		name, address, id string
		// defects are the keys to drop from a recorded write, by its place.
		defects map[int]string
		// mended is the write that the vendor fails to send, before its DELETE.
		mended *sim.Request
		// updated is what the server has after the update, which must be want.
		updated func(*simtmc.API) any
		want    any
		// pools is whether the import finds any, which takes one update to record.
		pools bool
	}{
		{
			name: "cluster-group", address: "fleetpool_tmc_cluster_group.this", id: "platform", want: "prod",
			updated: func(s *simtmc.API) any { return s.Group("platform").Meta.Labels["env"] },
		},
		{
			name: "cluster-attached", address: address, id: "attached/attached/edge", want: "prod",
			updated: func(s *simtmc.API) any { return s.Cluster(edge).Meta.Labels["env"] },
		},
		{
			name: "cluster-tkg-service-vsphere", address: address, id: demoID, pools: true, want: "READY v1.24.9+vmware.1-tkg.1 READY 2",
			updated: func(s *simtmc.API) any {
				status, first := s.Cluster(demo).Status, s.Pool(demo.Pool("first"))
				return strings.Join([]string{status.Phase, status.Version, first.Status.Phase, first.Spec.Count}, " ")
			},
		},
		{
			name: "cluster-tkg-aws", address: address, id: "tkgm-aws/default/demo", pools: true, want: "3",
			updated: func(s *simtmc.API) any { return s.Pool(aws.Pool("first")).Spec.Count },
			mended: &sim.Request{Method: http.MethodPut, Path: "/v1alpha1/clusters/demo/nodepools/first", Body: []byte(`{"nodepool":{
				"fullName":{"clusterName":"demo","managementClusterName":"tkgm-aws","name":"first","provisionerName":"default"},
				"spec":{"workerNodeCount":"3","tkgAws":{"instanceType":"m5.xlarge","version":"v1.23.8+vmware.2-tkg.1","nodePlacement":[{"availabilityZone":"us-west-2a"}]}}}}`)},
		},
		{
			name: "clusterclass", address: classAddress, id: demoID, pools: true, want: "[extra workers] 5", defects: map[int]string{3: "kubeconfig", 5: "osImage"},
			updated: func(s *simtmc.API) any {
				return fmt.Sprint(s.Pools(demo), s.ClassPool(demo.ClassPool("workers")).Spec.Replicas)
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
				config := func(step string) string {
					return strings.ReplaceAll(string(acctest.Shared(t, "cases/tmc/"+c.name+"."+step+".tf")), "tanzu-mission-control_", "fleetpool_tmc_")
				}
				f.Config(config("create")).Apply()
				f.PlansNothing()
				assert.Contains(t, f.Config(config("update")).Apply().Text, "0 added, 1 changed, 0 destroyed")
				assert.Equal(t, c.want, c.updated(f.tmc))
				f.PlansNothing()

				f.Forget()
				f.Must("import", c.address, c.id)
				if c.pools {
					assert.Contains(t, f.Apply().Text, "0 added, 1 changed, 0 destroyed")
				}
				f.PlansNothing()
				f.Destroy()
				assert.True(t, f.tmc.Cluster(demo) == nil && f.tmc.Cluster(aws) == nil && f.tmc.Cluster(edge) == nil && f.tmc.Group("platform") == nil)

				recorded, sent := acctest.RecordedWrites(t, "cases/tmc/"+c.name+".requests.json"), f.Requests().Writes()
				if c.mended != nil {
					recorded = slices.Insert(recorded, len(recorded)-1, *c.mended)
				}
				require.Len(t, sent, len(recorded))
				for i, want := range recorded {
					assert.Equal(t, want.Method+" "+want.Path, sent[i].Method+" "+sent[i].Path)
					assert.True(t, maps.Equal(want.Query, sent[i].Query), "%v, not %v", want.Query, sent[i].Query)
					body := acctest.Pruned(t, want.Body, append([]string{c.defects[i]}, serversOwn...)...)
					if want.Method == http.MethodPut {
						body = withServersVariables(body)
					}
					assert.Equal(t, byName(body), byName(acctest.Pruned(t, sent[i].Body, serversOwn...)))
				}
			})
		})
	}
}

func TestResourcesHaveTheVendorsAttributes(t *testing.T) {
	for file, types := range map[string][]lifecycle.Type{
		"schemas/tmc.json":              {clusters.GroupType(), clusters.ClusterType()},
		"schemas/tmc-clusterclass.json": {clusters.ClassClusterType()},
	} {
		for _, ours := range types {
			acctest.HasVendorAttributes(t, ours.Resource(), file, ours.Vendor.Type)
		}
	}
}
