package lifecycle

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
)

// What follows only keeps resources compiling until each reports its health to the core.

type (
	Nested struct{ Block, Attribute string }
	Health int
)

const (
	Pending Health = iota
	Settled
	Failed
)

func Waits(d attr.Getter) bool { return attr.Values(d, WaitForReadyKey).Bool(WaitForReadyKey) }

func Refreshed(d attr.Getter, health Health) bool {
	if health == Pending {
		return attr.Values(d, ReadyKey).Bool(ReadyKey)
	}
	return health == Settled
}

func PlanReady(...string) schema.CustomizeDiffFunc {
	return func(context.Context, *schema.ResourceDiff, any) error { return nil }
}

func Bound(ctx context.Context, _ *schema.ResourceData, _ string, _ deadline.Limit) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (t Type) Unported() Type {
	if t.Noun == "" {
		t.Noun, t.DefaultLimit = "object", deadline.Fixed(time.Hour)
	}
	if t.Pool != nil && t.Pool.StandIns == nil {
		t.Pool.StandIns = func(context.Context, any, string, string) ([]string, error) { return nil, nil }
	}
	return t
}
