package ec2fleet

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

const (
	architecturesKey   = "architecture_types"
	virtualizationsKey = "virtualization_types"
	instanceTypesKey   = "instance_types"
)

var (
	architectures   = choiceOf(types.ArchitectureType("").Values())
	virtualizations = choiceOf(types.VirtualizationType("").Values())
)

// InstanceTypesType registers the data source that previews instance_requirements.
func InstanceTypesType() lifecycle.Type {
	return lifecycle.Type{Name: "fleetpool_ec2_instance_types", DataSource: dataSourceInstanceTypes}
}

func dataSourceInstanceTypes() *schema.Resource {
	return &schema.Resource{
		Description:        "Lists the instance types that an `instance_requirements` block matches. A match says nothing about spare capacity.",
		ReadWithoutTimeout: dataSourceInstanceTypesRead,
		Schema: map[string]*schema.Schema{
			regionKey: lookupRegionSchema(),
			requirementsKey: {
				Type:        schema.TypeList,
				Description: "The same block as in a fleet's `override`.",
				Required:    true,
				MaxItems:    1,
				Elem:        &schema.Resource{Schema: requirementsSchema()},
			},
			architecturesKey: {
				Type:        schema.TypeSet,
				Description: "Up to three of " + architectures.String() + ". A fleet uses that of its template's image. Unset means `x86_64` and `arm64`.",
				Optional:    true,
				MaxItems:    3,
				Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(architectures.Parse)},
			},
			virtualizationsKey: {
				Type:        schema.TypeSet,
				Description: "Kinds of virtualization: " + virtualizations.String() + ". Unset means `hvm`.",
				Optional:    true,
				Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(virtualizations.Parse)},
			},
			instanceTypesKey: computedList(schema.TypeList, "Names of the matching types, sorted."),
		},
	}
}

func dataSourceInstanceTypesRead(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
	// The SDK runs no rule over the raw configuration of a data source.
	written, check := attr.NewConfig(d.GetRawConfig()).Block(requirementsKey), &rules{}
	check.requirements(written)
	if check.diags != nil {
		return check.diags
	}
	c, ref, err := locate(d, meta)
	if err != nil {
		return diag.Errorf("listing instance types: %s", err)
	}

	values := attr.Values(d, requirementsKey, architecturesKey, virtualizationsKey)
	query := aws.TypeQuery{
		ArchitectureTypes:    cleanSet(values.Strings(architecturesKey), architectures.Clean),
		VirtualizationTypes:  cleanSet(values.Strings(virtualizationsKey), virtualizations.Clean),
		InstanceRequirements: expandRequirements(values.Block(requirementsKey)),
	}
	if query.ArchitectureTypes == nil {
		query.ArchitectureTypes = []string{"x86_64", "arm64"}
	}
	if query.VirtualizationTypes == nil {
		query.VirtualizationTypes = []string{"hvm"}
	}
	var diags diag.Diagnostics
	for _, key := range []string{onDemandOverLowestKey, spotOverLowestKey} {
		if limit := written.Attr(key); limit.Float() != 0 {
			diags = append(diags, limit.Warnf("is left out of this look-up, which does not support it, so a fleet may use other types than are listed")...)
		}
	}
	query.InstanceRequirements.OnDemandOverLowest, query.InstanceRequirements.SpotOverLowest = 0, 0

	names, err := c.InstanceTypes(ctx, ref.Region, query)
	if err != nil {
		return diag.Errorf("listing instance types in %s: %s", ref.Region, err)
	}
	d.SetId(ref.Region)
	return append(diags, diag.FromErr(attr.Block{regionKey: ref.Region, instanceTypesKey: names}.Store(d))...)
}
