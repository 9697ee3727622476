package tmc

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	pools "github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/poolspec"
)

func TestAnyOptionalObjectMayBeAbsent(t *testing.T) {
	for _, spec := range []string{`{}`, `null`, `{"tkgServiceVsphere":{}}`, `{"tkgVsphere":{"topology":null,"later":{"a":1}}}`, `{"tkgAws":{"settings":{"network":null}}}`} {
		var cluster api.Cluster
		require.NoError(t, json.Unmarshal([]byte(`{"fullName":{"name":"c"},"status":{"kubernetesProvider":null},"spec":`+spec+`}`), &cluster))
		d := resourceCluster().Data(nil)
		require.NoError(t, flattenClusterAsWritten(&cluster, []*inlinePool[api.Pool]{{name: "p", pool: &api.Pool{}}}, nil).Store(d), spec)
		assert.Equal(t, poolspec.KindOf(cluster.Spec), poolspec.KindOf(expandCluster(attr.Values(d, clusterKeys...)).Spec), spec)
	}
	d := resourceClassCluster().Data(nil)
	require.NoError(t, flattenClassClusterAsWritten(&api.ClassCluster{}, []*inlinePool[api.ClassPool]{{pool: &api.ClassPool{}}}, "", nil).Store(d))
	assert.Equal(t, defaultGroup, d.Get("spec.0.cluster_group_name"))
}

func TestEveryFieldOfEachKindSurvivesState(t *testing.T) {
	const (
		ranges  = `"pods":{"cidrBlocks":["10.1.0.0/16"]},"services":{"cidrBlocks":["10.2.0.0/16"]}`
		release = `"version":"v","osName":"n","osVersion":"o","osArch":"a"`
	)
	for _, spec := range []string{
		`"tkgServiceVsphere":{"settings":{"network":{` + ranges + `},"storage":{"classes":["b","a"],"defaultClass":"a"}},"distribution":{` + release + `},
			"topology":{"controlPlane":{"highAvailability":true,"class":"c","storageClass":"s","volumes":[{"name":"v","mountPath":"/v","capacity":0.1,"storageClass":"t"}]}}}`,
		`"tkgVsphere":{"settings":{"network":{` + ranges + `,"apiServerPort":1,"controlPlaneEndpoint":"e"},"security":{"sshKey":"k"}},"advancedConfigs":[{"key":"k","value":"v"}],
			"distribution":{` + release + `,"workspace":{"datacenter":"a","datastore":"b","folder":"c","network":"d","resourcePool":"e"}},
			"topology":{"controlPlane":{"vmConfig":{"cpu":"1","memoryMib":"2","diskGib":"3"}}}}`,
		`"tkgAws":{"settings":{"security":{"sshKey":"k"},"network":{
				"cluster":{"apiServerPort":1,"pods":[{"cidrBlocks":"10.1.0.0/16"},{"cidrBlocks":"10.3.0.0/16"}],"services":[{"cidrBlocks":"10.2.0.0/16"}]},
				"provider":{"vpc":{"cidrBlock":"10.0.0.0/16","id":"vpc"},"subnets":[{"availabilityZone":"z","cidrBlock":"10.0.1.0/24","id":"s","isPublic":true}]}}},
			"advancedConfigs":[{"key":"k","value":"v"}],"distribution":{` + release + `,"region":"r","provisionerCredentialName":"c"},
			"topology":{"controlPlane":{"highAvailability":true,"availabilityZones":["z","y"],"instanceType":"i"}}}`,
	} {
		spec = `{"clusterGroupName":"g","proxyName":"p","imageRegistry":"r",` + spec + `}`
		var served api.ClusterSpec
		require.NoError(t, json.Unmarshal([]byte(spec), &served))
		d := resourceCluster().Data(nil)
		require.NoError(t, d.Set(specKey, attr.List(flattenSpec(served, nil))))
		sent, err := json.Marshal(expandCluster(attr.Values(d, clusterKeys...)).Spec)
		require.NoError(t, err)
		assert.JSONEq(t, spec, string(sent))
	}
}

func TestSubnetsAreShownAsWritten(t *testing.T) {
	served := []api.Subnet{{Zone: "a", CIDR: "10.0.0.0/24", ID: "s0"}, {Zone: "a", CIDR: "10.0.1.0/24", ID: "s1", Public: true}, {Zone: "b", CIDR: "10.0.2.0/24", ID: "s2"}}
	written := []api.Subnet{{ID: "s2"}, {Zone: "a", Public: true}}
	assert.Equal(t, append(slices.Clone(written), served[0]), alignSubnets(served, written))
	assert.Equal(t, served, alignSubnets(served, []api.Subnet{{ID: "other"}}))
}

func TestInstallCommandKeepsTheLinkOneWord(t *testing.T) {
	status := withInstaller(attr.Block{}, &api.Cluster{Status: api.ClusterStatus{Type: "ATTACHED", InstallerLink: "https://tmc.invalid/i?a='b'&c=$d e"}})
	assert.Equal(t, `kubectl create -f 'https://tmc.invalid/i?a='\''b'\''&c=$d e'`, status["execution_cmd"])
}

func TestLimits(t *testing.T) {
	attached := func(wait string) cty.Value {
		return cty.ObjectVal(map[string]cty.Value{readyWaitTimeoutKey: cty.StringVal(wait)})
	}
	for text, want := range map[string]time.Duration{"default": time.Hour, " Default\n": time.Hour, "90M": 90 * time.Minute, "0s": time.Hour, "0": time.Hour} {
		assert.Equal(t, want, clusterLimit(timeouts.Delete, attached(text)).Duration, text)
		assert.Equal(t, text[0] == '0', ClusterType().NothingToWaitFor(attached(text)), text)
	}
	limit := func(minutes int64) time.Duration {
		policy := cty.ObjectVal(map[string]cty.Value{timeoutKey: cty.NumberIntVal(minutes)})
		return classClusterLimit(timeouts.Create, cty.ObjectVal(map[string]cty.Value{timeoutPolicyKey: cty.ListVal([]cty.Value{policy})})).Duration
	}
	assert.Equal(t, time.Hour, classClusterLimit(timeouts.Create, cty.EmptyObjectVal).Duration)
	assert.Equal(t, 30*time.Minute, limit(30))
	assert.Greater(t, limit(0), 10*365*24*time.Hour)
}

func TestOnlyTheNamesForceAReplacement(t *testing.T) {
	var forced func(attributes) []string
	forced = func(all attributes) (keys []string) {
		for key, s := range all {
			if keys = append(keys, forced(nested(s))...); s.ForceNew {
				keys = append(keys, key)
			}
		}
		return keys
	}
	assert.ElementsMatch(t, nameKeys, forced(clusterSchema()))
	assert.ElementsMatch(t, nameKeys, forced(classClusterSchema()))
	assert.True(t, nested(classClusterSchema()[specKey])[kubeconfigKey].Sensitive)
}

func TestVendorStateGetsOurID(t *testing.T) {
	for want, ours := range map[string]lifecycle.Type{"m/p/n": ClusterType(), "n": GroupType(), "m/p/c/n": pools.NodePoolType()} {
		state := attr.Block{"id": "theirs", managementClusterKey: "m", provisionerKey: "p", "cluster_name": "c", nameKey: "n"}
		ours.Vendor.Adapt(state)
		assert.Equal(t, want, state["id"])
	}

	bare, labelled := attr.Block{metaKey: attr.List(attr.Block{})}, attr.Block{metaKey: attr.List(attr.Block{"labels": map[string]any{"a": "b"}})}
	topology := attr.Block{controlPlaneKey: attr.List(labelled), nodePoolKey: attr.List(attr.Block{specKey: attr.List(bare)})}
	ClassClusterType().Vendor.Adapt(attr.Block{specKey: attr.List(attr.Block{topologyKey: attr.List(topology)})})
	assert.Equal(t, []bool{false, true}, []bool{bare.Has(metaKey), labelled.Has(metaKey)})
}
