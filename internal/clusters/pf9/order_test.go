package pf9_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestNodesAreMatchedByIdentityNotOrder(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.use(cluster{workers: set(6, 2, 4)}).Apply()
		assert.Equal(t, nodes(2, 4, 6), f.served().Workers)
		f.PlansNothing()
		f.ForgetRequests()
		f.use(cluster{workers: set(6, 4)}).Apply()
		assert.Equal(t, []string{"detach 2"}, f.writes())
	})
}
