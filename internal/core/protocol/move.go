package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// MoveResourceState serves a moved block from a vendor's type. The provider is
// not configured yet, so only the state is reshaped; Read runs afterwards.
func (s *Server) MoveResourceState(ctx context.Context, req *tfprotov5.MoveResourceStateRequest) (*tfprotov5.MoveResourceStateResponse, error) {
	resp, err := s.move(ctx, s.resources[req.TargetTypeName], req)
	if err != nil {
		return &tfprotov5.MoveResourceStateResponse{Diagnostics: tfvalue.Errorf("moving %s to %s: %s", req.SourceTypeName, req.TargetTypeName, err)}, nil
	}
	return resp, nil
}

func (s *Server) move(ctx context.Context, t resourceType, req *tfprotov5.MoveResourceStateRequest) (*tfprotov5.MoveResourceStateResponse, error) {
	// The type's name decides, since OpenTofu sends no full provider address.
	switch {
	case t.Vendor.Type == "":
		return nil, errors.New("no other type can be moved to this one; import the object")
	case req.SourceTypeName != t.Vendor.Type:
		return nil, fmt.Errorf("only %s can be moved to this type", t.Vendor.Type)
	}
	var state attr.Block
	if req.SourceState == nil || json.Unmarshal(req.SourceState.JSON, &state) != nil || state == nil {
		return nil, errors.New("the state is not a JSON object; apply once with the vendor's provider to upgrade it")
	}

	conform(state, t.resource.Schema)
	if t.Vendor.Adapt != nil {
		t.Vendor.Adapt(state)
	}
	reshaped, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}

	// The SDK drops the keys that our schema lacks.
	upgraded, err := s.UpgradeResourceState(ctx, &tfprotov5.UpgradeResourceStateRequest{
		TypeName: t.Name,
		Version:  int64(t.resource.SchemaVersion),
		RawState: &tfprotov5.RawState{JSON: reshaped},
	})
	if err != nil {
		return nil, err
	}
	diags := tfvalue.Diags(upgraded.Diagnostics)
	moved := t.Decode(upgraded.UpgradedState, &diags)
	if diags.Failed() {
		return nil, diags.Err()
	}
	target := t.Encode(core.AsImported(moved), &diags)
	_, err = t.ID.Split(t.ImportID(moved))
	return &tfprotov5.MoveResourceStateResponse{TargetState: target, TargetIdentity: t.identityOf(moved)}, err
}

// conform turns each nested object into a list of one block, and fills in the
// defaults of arguments that the vendor's state lacks.
func conform(state attr.Block, attributes map[string]*schema.Schema) {
	for key, s := range attributes {
		nested, isBlock := s.Elem.(*schema.Resource)
		if state[key] == nil && s.Default != nil {
			state[key] = s.Default
		}
		if !isBlock {
			continue
		}
		if object, ok := state[key].(map[string]any); ok {
			state[key] = attr.List(object)
		}
		for _, block := range state.Blocks(key) {
			if block != nil {
				conform(block, nested.Schema)
			}
		}
	}
}
