package provider

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
)

// An identity is the parts of the ID under their own names. It is served from
// here, so that no resource has to keep the two in step.

// GetResourceIdentitySchemas declares the identities.
func (s *Server) GetResourceIdentitySchemas(context.Context, *tfprotov5.GetResourceIdentitySchemasRequest) (*tfprotov5.GetResourceIdentitySchemasResponse, error) {
	schemas := map[string]*tfprotov5.ResourceIdentitySchema{}
	for name, t := range s.resources {
		schemas[name] = &tfprotov5.ResourceIdentitySchema{}
		for _, part := range t.ID.Parts {
			schemas[name].IdentityAttributes = append(schemas[name].IdentityAttributes, &tfprotov5.ResourceIdentitySchemaAttribute{
				Name:              strings.ToLower(part),
				Type:              tftypes.String,
				Description:       "The `" + part + "` of the import ID.",
				RequiredForImport: true,
			})
		}
	}
	return &tfprotov5.GetResourceIdentitySchemasResponse{IdentitySchemas: schemas}, nil
}

// UpgradeResourceIdentity reads a stored identity.
func (s *Server) UpgradeResourceIdentity(_ context.Context, req *tfprotov5.UpgradeResourceIdentityRequest) (*tfprotov5.UpgradeResourceIdentityResponse, error) {
	var stored map[string]string
	if err := json.Unmarshal(req.RawIdentity.JSON, &stored); err != nil {
		return nil, err
	}
	t := s.resources[req.TypeName]
	id := t.joinID(func(name string) string { return stored[name] })
	return &tfprotov5.UpgradeResourceIdentityResponse{UpgradedIdentity: t.identity(id)}, nil
}

// identity is the identity that goes with an ID, or nil if there is no such ID.
func (t resourceType) identity(id string) *tfprotov5.ResourceIdentityData {
	parts, err := t.ID.Split(id)
	if err != nil {
		return nil
	}
	attributes := map[string]cty.Value{}
	for i, part := range t.ID.Parts {
		attributes[strings.ToLower(part)] = cty.StringVal(parts[i])
	}
	packed, _ := msgpack.Marshal(cty.ObjectVal(attributes), t.identityType()) // The value was built to that type.
	return &tfprotov5.ResourceIdentityData{IdentityData: &tfprotov5.DynamicValue{MsgPack: packed}}
}

// idOf is the reverse of [resourceType.identity].
func (t resourceType) idOf(identity *tfprotov5.ResourceIdentityData) (string, error) {
	value, err := msgpack.Unmarshal(identity.IdentityData.MsgPack, t.identityType())
	if err != nil {
		return "", err
	}
	return t.joinID(func(name string) string { return attr.At(value, name).String() }), nil
}

func (t resourceType) joinID(get func(name string) string) string {
	parts := make([]string, len(t.ID.Parts))
	for i, part := range t.ID.Parts {
		parts[i] = get(strings.ToLower(part))
	}
	return t.ID.Join(parts...)
}

func (t resourceType) identityType() cty.Type {
	attributes := map[string]cty.Type{}
	for _, part := range t.ID.Parts {
		attributes[strings.ToLower(part)] = cty.String
	}
	return cty.Object(attributes)
}
