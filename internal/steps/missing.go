package steps

import (
	"context"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

const (
	secondLooks     = 5
	secondLookPause = time.Second
)

// DoubtMissing keeps a refresh from dropping an object that is too new to be
// shown, as one may be whose create was interrupted or did not wait.
type DoubtMissing struct{ Runner }

// Read implements [Runner].
func (d DoubtMissing) Read(ctx context.Context, current Object) (Object, Diags) {
	read, diags := d.Runner.Read(ctx, current)
	for looks := 0; looks < secondLooks && !read.Exists() && !diags.Failed() && mayBeNew(current); looks++ {
		if err := client.Sleep(ctx, secondLookPause); err != nil {
			return current, Errorf("reading %s: %s", current.ID(), err)
		}
		read, diags = d.Runner.Read(ctx, current)
	}
	return read, diags
}

// mayBeNew is false for an object that was ready, and for an import, whose ready is null.
// A type with no ready is always doubted.
func mayBeNew(o Object) bool {
	if !o.Exists() { // Terraform 0.12 refreshes a deposed entry that it knows to be gone.
		return false
	}
	return !o.Value.Type().HasAttribute(lifecycle.ReadyKey) || o.Value.GetAttr(lifecycle.ReadyKey).RawEquals(cty.False)
}
