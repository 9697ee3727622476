package underload_test

import (
	"testing"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// TestOnTheRealControlPlane holds every test, so that they share one control plane. RUN=/Name picks one.
func TestOnTheRealControlPlane(t *testing.T) {
	plane := controlplane.Start(t)
	older, latest := []acctest.CLI{acctest.Terraform012}, []acctest.CLI{acctest.Latest}
	for _, test := range []struct {
		name string
		clis []acctest.CLI
		run  func(*testing.T, *estate)
	}{
		{"TypicalClusterIsRotated", latest, typicalClusterIsRotated},
		{"TypicalClusterIsRolled", latest, typicalClusterIsRolled},
		{"KilledRotationKeepsTheBudget", acctest.Ends, killedRotationKeepsTheBudget},
		{"DrainSaysWhatHoldsIt", latest, drainSaysWhatHoldsIt},
		{"KilledCreateBeforeDestroyKeepsTheBudget", latest, killedCreateBeforeDestroyKeepsTheBudget},
		{"KilledDetachKeepsTheBudget", older, killedDetachKeepsTheBudget},
		{"KilledRollKeepsTheBudget", acctest.Ends, killedRollKeepsTheBudget},
		{"BadRolloutGoesBack", latest, badRolloutGoesBack},
		{"OnlyADrainKeepsTheBudget", acctest.Ends, onlyADrainKeepsTheBudget},
		{"EveryTypeWaitsForItsNodes", acctest.Ends, everyTypeWaitsForItsNodes},
	} {
		t.Run(test.name, func(t *testing.T) {
			acctest.Each(t, test.clis, func(t *testing.T, cli acctest.CLI) { test.run(t, newEstate(t, plane, cli)) })
		})
	}
}
