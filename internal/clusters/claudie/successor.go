package claudie

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// checkNamespaceExists is a [lifecycle.Type.CheckSuccessor].
func checkNamespaceExists(ctx context.Context, meta *lifecycle.Meta, _ string, config cty.Value) error {
	namespace := attr.At(config, metadataKey+".namespace").String()
	if c, err := connect(meta); err == nil && namespace != "" && c.LacksNamespace(ctx, namespace) {
		return fmt.Errorf("there is no namespace %q", namespace)
	}
	return nil
}
