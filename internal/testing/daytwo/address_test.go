package daytwo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestNewAddressForTheSameNameEndsWithOneObjectInState(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("moved", everyKind...)
		e.apply().green()
		owned := func() {
			t.Helper()
			e.serves(all)
			assert.Len(t, e.workspace.State(), len(all))
			for _, r := range all {
				assert.False(t, e.entry(r).Tainted(), r)
			}
		}

		all.set(func(r *resource) { r.key = "green" })
		e.apply("-parallelism=10").green().does(acctest.Create, all)
		e.wrote(all, deleted, created)
		owned()

		// One at a time, Terraform may start a create first, and its delete then never starts.
		all.set(func(r *resource) { r.key = "red" })
		first := outcome{e.apply("-parallelism=1").running.Wait(), e}
		var again group
		for _, r := range all {
			if len(first.about(r, "Error")) > 0 {
				again = append(again, r)
			} else {
				e.wrote(group{r}, deleted, created)
			}
		}
		assert.Equal(t, len(again) > 0, first.Code != 0, first.Text)
		first.fails(again, "already exists", "If the resource only has a new address, and this apply has deleted the old object, apply again")
		e.wrote(again, deleted)

		assert.Len(t, e.apply("-parallelism=1").green().does(acctest.Create, again).actions(), len(again))
		e.wrote(again, created)
		owned()
	})
}
