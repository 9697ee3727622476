package pf9

import (
	"context"
	"errors"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// checkVersionAndNodes is a [lifecycle.Type.CheckSuccessor].
func checkVersionAndNodes(ctx context.Context, meta *lifecycle.Meta, predecessor string, config cty.Value) error {
	c, err := connect(meta)
	if errors.Is(err, lifecycle.ErrUnknownConfig) {
		return nil
	}
	if err != nil {
		return err
	}
	if version := canonical(versionKey, attr.At(config, versionKey).String()); version != "" {
		if _, err := pickVersion(ctx, c, version); err != nil {
			return err
		}
	}
	var ids []string
	for _, key := range []string{mastersKey, workersKey} {
		for _, id := range attr.At(config, key).Items() {
			if id.IsSet() {
				ids = append(ids, uuid(id.String()))
			}
		}
	}
	return c.CheckFreeAfter(ctx, ids, predecessor)
}
