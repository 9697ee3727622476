package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// checkTemplatesExist is a [lifecycle.Type.CheckSuccessor]. A template that cannot be read is left to the create, which needs no right to read it.
func checkTemplatesExist(ctx context.Context, meta *lifecycle.Meta, _ string, config cty.Value) error {
	c, err := lifecycle.Connect[*aws.Client](meta, aws.System)
	region := attr.At(config, regionKey)
	if err != nil || !region.Known() {
		return nil //nolint:nilerr // The plan of the tags reports it.
	}
	for _, template := range rawTemplates(config) {
		spec := template.Template
		name := cmp.Or(spec.ID, spec.Name)
		if name == "" {
			continue
		}
		found, err := c.LaunchTemplate(ctx, lower(cmp.Or(region.String(), c.Region)), spec, client.Recent())
		if errors.Is(err, client.ErrNotFound) {
			return fmt.Errorf("launch template %s: %w", name, err)
		}
		version, _ := strconv.Atoi(spec.Version) // An alias or an unknown version gives 0.
		if latest, _ := strconv.Atoi(found.Latest); err == nil && version > latest {
			return fmt.Errorf("launch template %s has no version %d; its latest is %d", name, version, latest)
		}
	}
	return nil
}
