package ocm_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const classic, hosted = "/clusters/classic/machine_pools", "/clusters/hcp/node_pools"

// start returns a seeded OCM and a way to call it, which gives the status and the body as one text.
func start(t *testing.T, settle time.Duration) (*ocm.API, func(method, path, body string) string) {
	server := acctest.StartSim(t, sim.Options{Settle: settle})
	api := ocm.New(server.Server)
	api.Seed()
	token, _ := api.IssueTokens(time.Hour)
	return api, func(method, path, body string) string {
		req, err := http.NewRequestWithContext(t.Context(), method, server.PlainURL+ocm.Prefix+path, strings.NewReader(body))
		require.NoError(t, err)
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		return fmt.Sprint(resp.StatusCode, " ", string(reply))
	}
}

// Of two equal keys the later counts, so these take changes after their defaults.
func machinePool(rest string) string {
	return `{"kind":"MachinePool","id":"p","instance_type":"m5.xlarge","replicas":3` + rest + `}`
}

func nodePool(rest string) string {
	return `{"kind":"NodePool","id":"p","subnet":"subnet-0a1","aws_node_pool":{"instance_type":"m5.xlarge"},"replicas":2` + rest + `}`
}

func TestBrokenRulesAreRefusedInTheServersWords(t *testing.T) {
	api, call := start(t, 0)
	api.AddCluster(ocm.Cluster{ID: "managed", Zones: []string{"eu-west-1a"}})
	api.EditCluster("hcp", func(c *ocm.Cluster) {
		c.Subnets = map[string]string{"subnet-0a1": "eu-west-1a", "subnet-local": "us-east-1-nyc-1a"}
	})
	var manyTags []string
	for i := range 26 {
		manyTags = append(manyTags, fmt.Sprintf(`"k%d":""`, i))
	}
	for _, c := range []struct{ method, path, body, reason string }{
		{"POST", classic, machinePool(`,"name":"p"`), "unknown field"},
		{"POST", classic, machinePool(`,"id":"worker"`), "already exists"},
		{"POST", classic, machinePool(`,"replicas":-3`), "must be a non-negative integer"},
		{"POST", classic, machinePool(`,"replicas":4`), "Multi AZ clusters require that the number of replicas be a multiple of 3"},
		{"POST", classic, machinePool(`,"autoscaling":{"max_replicas":3}`), "Only one of"},
		{"POST", classic, machinePool(`,"replicas":null,"autoscaling":{"min_replicas":6,"max_replicas":3}`), "'min_replicas' must be less than or equal to 'max_replicas'"},
		{"POST", classic, machinePool(`,"replicas":null,"autoscaling":{}`), "must be a integer greater than 0"},
		{"POST", classic, machinePool(`,"instance_type":"x"`), "Machine type 'x' is not supported for cloud provider"},
		{"POST", classic, machinePool(`,"subnets":["x"]`), "Failed to find subnet"},
		{"POST", classic, machinePool(`,"taints":[{"effect":"NoExecute"}]`), "taint key is mandatory"},
		{"POST", classic, machinePool(`,"aws":{"additional_security_group_ids":["x"]}`), "is not attached to VPC"},
		{"POST", classic, machinePool(`,"aws":{"additional_security_group_ids":["sg-redhat"]}`), "is Red Hat managed"},
		{"POST", classic, machinePool(`,"aws":{"additional_security_group_ids":["x"` + strings.Repeat(`,"x"`, 10) + `]}`), "The limit for Additional Security Groups is '10'"},
		{"POST", "/clusters/managed/machine_pools", machinePool(`,"aws":{"additional_security_group_ids":["x"]}`), "the cluster is non-byo vpc cluster"},
		{"POST", classic, machinePool(`,"aws":{"tags":{"aws:x":""}}`), "Tags that begin with 'aws:' are reserved"},
		{"POST", classic, machinePool(`,"aws":{"tags":{` + strings.Join(manyTags, ",") + `}}`), "Resource has too many AWS tags"},
		{"PATCH", classic + "/worker", `{"kind":"MachinePool","replicas":0}`, "At least one machine pool able to run OCP workload is required"},
		{"PATCH", classic + "/worker", `{"kind":"MachinePool","taints":[{"key":"k","effect":"NoExecute"}]}`, "At least one machine pool"},
		{"PATCH", classic + "/worker", `{"kind":"MachinePool","instance_type":"m6i.xlarge"}`, "fixed at creation"},
		{"POST", "/clusters/hcp/machine_pools", machinePool(""), "does not have this kind of pool"},
		{"POST", hosted, nodePool(`,"autoscaling":{"min_replicas":1}`), "unknown field"},
		{"POST", hosted, nodePool(`,"id":"workers-2"`), "is reserved"},
		{"POST", hosted, nodePool(`,"aws_node_pool":{"instance_type":""}`), "'aws_node_pool.instance_type' cannot be empty."},
		{"POST", hosted, nodePool(`,"aws_node_pool":{"instance_type":"x"}`), "is not supported in availability zone"},
		{"POST", hosted, nodePool(`,"aws_node_pool":{"tags":{"red-hat-managed":""}}`), "'aws_node_pool.tags' can not contain system tag 'red-hat-managed'"},
		{"POST", hosted, nodePool(`,"subnet":"x"`), "The subnet ID 'x' does not exist"},
		{"POST", hosted, nodePool(`,"subnet":"subnet-local"`), "local zone"},
		{"POST", hosted, nodePool(`,"version":{"id":"openshift-v4.18.2"}`), "must not be greater than Control Plane version"},
		{"POST", hosted, nodePool(`,"version":{"id":"openshift-v4.14.20"}`), "must be no less than 2 minor versions behind the Control Plane version"},
		{"POST", hosted, nodePool(`,"tuning_configs":["hugepages","hugepages"]`), "is duplicated"},
		{"POST", hosted, nodePool(`,"kubelet_configs":["x"]`), "KubeletConfig with name 'x' does not exist for cluster"},
		{"POST", hosted, nodePool(`,"replicas":499`), "The total number of compute nodes"},
		{"POST", hosted, nodePool(`,"management_upgrade":{"max_surge":"0"}`), "greater than zero"},
		{"POST", hosted, nodePool(`,"management_upgrade":{"max_surge":"5%"}`), "same units"},
		{"POST", hosted, nodePool(`,"management_upgrade":{"max_surge":"-1"}`), "non-negative"},
		{"POST", hosted, nodePool(`,"management_upgrade":{"max_surge":"101%","max_unavailable":"0%"}`), "between 0 and 100"},
		{"PATCH", hosted + "/workers", `{"kind":"NodePool","version":{"id":"openshift-v4.17.5"}}`, "fixed at creation"},
		{"POST", hosted + "/workers/upgrade_policies", `{"kind":"NodePoolUpgradePolicy","schedule_type":"manual","next_run":"2020-01-01T00:00:00Z"}`, "from 5 minutes"},
		{"DELETE", hosted + "/workers", "", "The last node pool can not be deleted from a cluster."},
		{"PATCH", hosted + "/workers", `{"kind":"NodePool","replicas":1}`, "at least 2 replicas without taints"},
		{"PATCH", hosted + "/workers", `{"kind":"NodePool","autoscaling":{"min_replica":1,"max_replica":9}}`, "at least 2 replicas without taints"},
		{"PATCH", hosted + "/workers", `{"kind":"NodePool","taints":[{"key":"k","effect":"NoExecute"}]}`, "at least 2 replicas without taints"},
		{"POST", hosted + "/workers/upgrade_policies", `{"kind":"NodePoolUpgradePolicy","schedule_type":"automatic","schedule":"daily"}`, "cron expression"},
		{"GET", "/clusters?search=nope", "", "reads only terms"},
	} {
		reply := call(c.method, c.path, c.body)
		assert.Regexp(t, `^400 `, reply, c.reason)
		assert.Contains(t, reply, c.reason)
	}
	assert.Equal(t, []string{"worker"}, api.Pools("classic"))
	assert.Equal(t, []string{"workers"}, api.Pools("hcp"))

	api.ExpireTokens()
	assert.Regexp(t, `^401 .*Bearer token is expired`, call("GET", classic, ""))
}

func TestPatchLeavesWhatIsAbsentAndReplacesWhatIsThere(t *testing.T) {
	api, call := start(t, 0)
	require.Regexp(t, `^201 `, call("POST", classic, machinePool(`,"labels":{"a":"1"},"taints":[{"key":"k","effect":"NoExecute"}]`)))
	require.Regexp(t, `^200 `, call("PATCH", classic+"/p", `{"kind":"MachinePool","labels":{"b":"2"},"autoscaling":{"min_replicas":0,"max_replicas":3}}`))
	p := api.MachinePool("classic", "p")
	assert.Equal(t, map[string]string{"b": "2"}, p.Labels)
	assert.Len(t, p.Taints, 1)
	assert.Nil(t, p.Replicas)
}

func TestDeleteKeepsTwoUntaintedReplicasUnlessSwitchedOff(t *testing.T) {
	api, call := start(t, 0)
	require.Regexp(t, `^201 `, call("POST", hosted, nodePool(`,"replicas":1`)))
	assert.Regexp(t, `^400 .*at least 2 replicas without taints`, call("DELETE", hosted+"/workers", ""))
	require.NoError(t, api.SetSwitches([]byte(`{"delete_ignores_minimum":true,"shows_deleting":true,"deleted_lingers":"1h"}`)))
	assert.Regexp(t, `^204 `, call("DELETE", hosted+"/workers", ""))
	assert.Contains(t, call("GET", hosted+"/workers", ""), `"state":{"value":"deleting"}`)
}

func TestRecurringUpgradeIsListedAsAutomatic(t *testing.T) {
	_, call := start(t, 0)
	const policies = hosted + "/workers/upgrade_policies"
	require.Regexp(t, `^201 `, call("POST", policies, `{"kind":"NodePoolUpgradePolicy","schedule_type":"automatic","schedule":"2 5 * * *"}`))
	listed := call("GET", policies, "")
	assert.Contains(t, listed, `"schedule_type":"automatic","schedule":"2 5 * * *"`)
	assert.NotContains(t, listed, `"version"`, "the pool has nothing to upgrade to")
}

func TestReadsLagAndNodesTakeTime(t *testing.T) {
	api, call := start(t, time.Hour)
	require.NoError(t, api.SetSwitches([]byte(`{"stale_reads":"1h"}`)))
	require.Regexp(t, `^201 .*"current_replicas":0`, call("POST", hosted, nodePool("")))
	assert.Regexp(t, `^404 `, call("GET", hosted+"/p", ""))
	require.NoError(t, api.SetSwitches([]byte(`{"stale_reads":"0s"}`)))
	assert.Regexp(t, `^200 .*"current_replicas":0,"message":"WaitingForAvailableMachines"`, call("GET", hosted+"/p", ""))
}

func TestListsArePagedSearchedAndHideSystemTagsOnRequest(t *testing.T) {
	api, call := start(t, 0)
	require.Error(t, api.SetSwitches([]byte(`{"page_size":0}`)))
	require.NoError(t, api.SetSwitches([]byte(`{"page_size":10}`)))
	assert.Contains(t, call("GET", "/machine_types?page=3", ""), `"page":3,"size":5,"total":25`)
	assert.Contains(t, call("GET", "/machine_types?size=-1", ""), `"size":25`)
	assert.NotContains(t, call("GET", "/machine_types?page=4", ""), "items")
	assert.Contains(t, call("GET", "/versions?search=channel_group+%3D+'fast'+and+raw_id%3D'4.17.3'", ""), `"total":1,`)
	assert.Contains(t, call("GET", hosted, ""), "red-hat-managed")
	assert.Contains(t, call("GET", hosted+"?fetchUserTagsOnly=true", ""), `"tags":{"org":"acme"}`)
}
