package provider

import (
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/protocol"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

func moveState(t *testing.T, s *protocol.Server, from, to string, state []byte) *tfprotov5.MoveResourceStateResponse {
	t.Helper()
	resp, err := s.MoveResourceState(t.Context(), &tfprotov5.MoveResourceStateRequest{SourceTypeName: from, TargetTypeName: to, SourceState: &tfprotov5.RawState{JSON: state}})
	require.NoError(t, err)
	return resp
}

func TestOnlyTheVendorsTypeCanBeMoved(t *testing.T) {
	s := NewServer("test")
	for to, message := range map[string]string{
		"fleetpool_rosa_machine_pool":      "only rhcs_machine_pool can be moved to this type",
		"fleetpool_claudie_input_manifest": "no other type can be moved to this one",
	} {
		assert.ErrorContains(t, tfvalue.Diags(moveState(t, s, "aws_ec2_fleet", to, []byte(`{"id":"a"}`)).Diagnostics).Err(), message)
	}
}

// FuzzMovedState holds that any state is either refused or becomes one with an identity.
func FuzzMovedState(f *testing.F) {
	s := NewServer("test")
	var types []lifecycle.Type
	for _, system := range systems() {
		types = append(types, slices.DeleteFunc(system.types, func(t lifecycle.Type) bool { return t.Resource == nil })...)
	}
	for _, state := range []string{
		`null`, `[]`, `{"id":1,"meta":[null],"spec":[{"tkg_aws":{}}]}`,
		`{"id":"w:c","management_cluster_name":"m","provisioner_name":"p","cluster_name":"c","name":"w","meta":[{"labels":{"tmc.cloud.vmware.com/creator":"x"}}],"spec":[{"topology":[{"nodepool":[{"spec":[{"meta":[{}]}]}]}]}]}`,
		`{"id":"w","cluster":"c","name":"w","autoscaling":{"enabled":true},"aws_node_pool":{"tags":{"a":"b"}},"taints":[{"key":"k"}]}`,
		`{"id":"fleet-1","launch_template_config":[{"override":[null,{"priority":0,"instance_requirements":[{"accelerator_count":[{"max":0}]}]}]}]}`,
		`{"id":"u","addons":{"coredns":{"enabled":true}},"etcd_backup":{"daily":{}},"tags":{"pf9-system:x":"y"},"master_nodes":["a"]}`,
	} {
		for i := range types {
			f.Add(uint(i), []byte(state))
		}
	}
	f.Fuzz(func(t *testing.T, pick uint, state []byte) {
		target := types[pick%uint(len(types))]
		resp := moveState(t, s, target.Vendor.Type, target.Name, state)
		if diags := tfvalue.Diags(resp.Diagnostics); !diags.Failed() {
			require.False(t, tfvalue.NewCodec(s.Provider().ResourcesMap[target.Name]).Decode(resp.TargetState, &diags).IsNull())
			require.NoError(t, diags.Err())
			require.NotNil(t, resp.TargetIdentity)
		}
	})
}
