package provider

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
)

// configuredKey prefixes the entries of private state that record which
// resettable blocks the last apply had in its configuration.
const configuredKey = "fleetpool_configured_"

// PlanResourceChange adds [lifecycle.Type]'s Resettable and Volatile to the SDK's plan.
func (s *server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	t := s.resources[req.TypeName]
	if err := t.resetRemovedBlocks(req); err != nil {
		return nil, err
	}
	resp, err := s.GRPCProviderServer.PlanResourceChange(ctx, req)
	if err != nil || resp.PlannedState == nil {
		return resp, err
	}
	return resp, errors.Join(t.carryRecord(req, resp), t.markVolatile(req, resp))
}

// ApplyResourceChange records which resettable blocks were configured.
func (s *server) ApplyResourceChange(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
	resp, err := s.GRPCProviderServer.ApplyResourceChange(ctx, req)
	t := s.resources[req.TypeName]
	if err != nil || len(t.Resettable) == 0 || len(resp.Private) == 0 {
		return resp, err
	}
	config, err := t.decode(req.Config)
	if err != nil {
		return nil, err
	}
	private := privateEntries(resp.Private)
	for _, name := range t.Resettable {
		// A reset that failed is still owed.
		if attr.NewConfig(config).Block(name).IsSet() || (failed(resp.Diagnostics) && wasConfigured(req.PlannedPrivate, name)) {
			private[configuredKey+name] = json.RawMessage("true")
		} else {
			delete(private, configuredKey+name)
		}
	}
	resp.Private, err = json.Marshal(private)
	return resp, err
}

// resetRemovedBlocks proposes an empty block in place of one that the user has
// deleted. A block that was never configured stays the server's business.
func (t resourceType) resetRemovedBlocks(req *tfprotov5.PlanResourceChangeRequest) error {
	for _, name := range t.Resettable {
		if !wasConfigured(req.PriorPrivate, name) {
			continue
		}
		proposed, err := t.decode(req.ProposedNewState)
		if err != nil {
			return err
		}
		if blocks := attr.NewConfig(proposed).Attr(name); !blocks.IsSet() || len(blocks.Items()) > 0 {
			continue
		}
		prior, err := t.decode(req.PriorState)
		if err != nil {
			return err
		}
		block := attr.NewConfig(prior).Block(name)
		nested, ok := t.resource.Schema[name].Elem.(*schema.Resource)
		if !ok || !block.IsSet() {
			continue
		}
		emptied := block.Value()
		for key, s := range nested.Schema {
			if !s.Computed {
				emptied = withAttr(emptied, key, cty.NullVal(emptied.GetAttr(key).Type()))
			}
		}
		if req.ProposedNewState, err = t.encode(withAttr(proposed, name, cty.ListVal([]cty.Value{emptied}))); err != nil {
			return err
		}
	}
	return nil
}

func (t resourceType) markVolatile(req *tfprotov5.PlanResourceChangeRequest, resp *tfprotov5.PlanResourceChangeResponse) error {
	if len(t.Volatile) == 0 || resp.PlannedState == req.PriorState || len(resp.RequiresReplace) > 0 {
		return nil
	}
	prior, err := t.decode(req.PriorState)
	if err != nil {
		return err
	}
	planned, err := t.decode(resp.PlannedState)
	if err != nil || prior.IsNull() || planned.IsNull() || planned.RawEquals(prior) {
		return err
	}
	for _, nested := range t.Volatile {
		if block := attr.NewConfig(planned).Block(nested.Block); block.IsSet() {
			unknown := cty.UnknownVal(block.Attr(nested.Attribute).Value().Type())
			planned = withAttr(planned, nested.Block, cty.ListVal([]cty.Value{withAttr(block.Value(), nested.Attribute, unknown)}))
		}
	}
	resp.PlannedState, err = t.encode(planned)
	return err
}

// carryRecord copies the record into the plan, whose private state the SDK builds anew.
func (t resourceType) carryRecord(req *tfprotov5.PlanResourceChangeRequest, resp *tfprotov5.PlanResourceChangeResponse) (err error) {
	for _, name := range t.Resettable {
		if wasConfigured(req.PriorPrivate, name) && !wasConfigured(resp.PlannedPrivate, name) {
			private := privateEntries(resp.PlannedPrivate)
			private[configuredKey+name] = json.RawMessage("true")
			if resp.PlannedPrivate, err = json.Marshal(private); err != nil {
				return err
			}
		}
	}
	return nil
}

func wasConfigured(private []byte, block string) bool {
	return privateEntries(private)[configuredKey+block] != nil
}

// privateEntries reads private state, which is a JSON object, null or nothing.
func privateEntries(private []byte) map[string]json.RawMessage {
	var entries map[string]json.RawMessage
	if json.Unmarshal(private, &entries) != nil || entries == nil {
		return map[string]json.RawMessage{}
	}
	return entries
}

func failed(diags []*tfprotov5.Diagnostic) bool {
	for _, d := range diags {
		if d.Severity == tfprotov5.DiagnosticSeverityError {
			return true
		}
	}
	return false
}
