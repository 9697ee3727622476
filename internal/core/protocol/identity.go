package protocol

import (
	"context"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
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
		if t.ID.Qualifier != "" {
			schemas[name].IdentityAttributes = append(schemas[name].IdentityAttributes, &tfprotov5.ResourceIdentitySchemaAttribute{
				Name:              t.ID.Qualifier,
				Type:              tftypes.String,
				Description:       "Unset means the provider's.",
				OptionalForImport: true,
			})
		}
	}
	return &tfprotov5.GetResourceIdentitySchemasResponse{IdentitySchemas: schemas}, nil
}

// UpgradeResourceIdentity reads a stored identity.
func (s *Server) UpgradeResourceIdentity(_ context.Context, req *tfprotov5.UpgradeResourceIdentityRequest) (*tfprotov5.UpgradeResourceIdentityResponse, error) {
	t := s.resources[req.TypeName]
	stored, err := ctyjson.Unmarshal(req.RawIdentity.JSON, t.identityType())
	if err != nil {
		return nil, err
	}
	return &tfprotov5.UpgradeResourceIdentityResponse{UpgradedIdentity: packIdentity(stored)}, nil
}

// identityOf is the identity of a state or a plan, or nil while it has none.
func (t resourceType) identityOf(value cty.Value) *tfprotov5.ResourceIdentityData {
	return t.identity(t.ImportID(value), attr.At(value, t.ID.Qualifier).String())
}

func (t resourceType) identity(id, qualifier string) *tfprotov5.ResourceIdentityData {
	parts, err := t.ID.Split(id)
	if err != nil {
		return nil
	}
	identity := attr.Blank(t.identityType())
	for i, part := range t.ID.Parts {
		identity = attr.With(identity, strings.ToLower(part), cty.StringVal(parts[i]))
	}
	if qualifier != "" {
		identity = attr.With(identity, t.ID.Qualifier, cty.StringVal(qualifier))
	}
	return packIdentity(identity)
}

func packIdentity(identity cty.Value) *tfprotov5.ResourceIdentityData {
	packed, _ := msgpack.Marshal(identity, identity.Type()) // A value of its own type always encodes.
	return &tfprotov5.ResourceIdentityData{IdentityData: &tfprotov5.DynamicValue{MsgPack: packed}}
}

// importID is the reverse of [resourceType.identity].
func (t resourceType) importID(identity *tfprotov5.ResourceIdentityData) (string, error) {
	value, err := msgpack.Unmarshal(identity.IdentityData.MsgPack, t.identityType())
	if err != nil {
		return "", err
	}
	parts := make([]string, len(t.ID.Parts))
	for i, part := range t.ID.Parts {
		parts[i] = attr.At(value, strings.ToLower(part)).String()
	}
	if qualifier := attr.At(value, t.ID.Qualifier).String(); qualifier != "" {
		return t.ID.Join(parts...) + "@" + qualifier, nil
	}
	return t.ID.Join(parts...), nil
}

func (t resourceType) identityType() cty.Type {
	attributes := map[string]cty.Type{}
	for _, part := range t.ID.Parts {
		attributes[strings.ToLower(part)] = cty.String
	}
	if t.ID.Qualifier != "" {
		attributes[t.ID.Qualifier] = cty.String
	}
	return cty.Object(attributes)
}
