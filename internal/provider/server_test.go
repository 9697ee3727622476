package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// Terraform 0.12 keeps a deposed entry whose object is gone, with no value, and goes on refreshing and deleting it.
func TestEntryWithNoValueIsGoneWithoutACall(t *testing.T) {
	s := NewServer("test") // Unconfigured, so that a call would fail.
	for name, r := range s.Provider().ResourcesMap {
		var diags tfvalue.Diags
		codec := tfvalue.NewCodec(r)
		none := codec.Encode(codec.Null(), &diags)

		read, err := s.ReadResource(t.Context(), &tfprotov5.ReadResourceRequest{TypeName: name, CurrentState: none})
		require.NoError(t, err, name)
		assert.Empty(t, read.Diagnostics, name)
		assert.Equal(t, none, read.NewState, name)

		applied, err := s.ApplyResourceChange(t.Context(), &tfprotov5.ApplyResourceChangeRequest{TypeName: name, PriorState: none, PlannedState: none, Config: none})
		require.NoError(t, err, name)
		assert.Empty(t, applied.Diagnostics, name)
		assert.Equal(t, none, applied.NewState, name)
	}
}
