package rosa_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools/rosa"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const tierLabel = `labels = { tier = "gold" }`

func TestPoolThatAKilledJobDeletedIsMadeAnew(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		batch := hosted("batch", tierLabel)
		f.use(batch).Apply()
		f.forget()
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "batch"})
		destroy := f.Start("destroy", "-auto-approve", "-lock=false")
		f.awaitCalls(http.MethodDelete, 1)
		destroy.Signal(syscall.SIGKILL)
		destroy.Wait()
		writes := f.writesTo(batch)
		require.Len(t, writes, 2)
		assert.JSONEq(t, `{"kind":"NodePool","id":"batch","labels":{"tier":"gold","fleetpool-deleting":"true"},
			"aws_node_pool":{"kind":"AWSNodePool","instance_type":"m6i.xlarge"}}`, string(writes[0].Body))

		f.use(batch, `data "`+rosa.HostedName+`" "d" {`, "\ncluster = \"hosted\"\nname = \"batch\"\n}").Must("refresh")
		for _, address := range []string{batch.address(), "data." + rosa.HostedName + ".d"} {
			f.holds(address, map[string]any{"labels": map[string]any{"tier": "gold"}, "ready": false})
		}

		apply := f.use(batch).StartApply()
		f.awaitCalls(http.MethodDelete, 1)
		f.ClearFaults()
		assert.Contains(t, apply.Succeeds().Text, "1 added, 0 changed, 1 destroyed")
		assert.Empty(t, f.Requests().Calls(http.MethodPatch))
		assert.Equal(t, map[string]string{"tier": "gold"}, f.ocm.NodePool("hosted", "batch").Labels)
	})
}

func TestDeletingLabelStaysOnlyOnAPoolThatIsGoing(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		refused, unanswered := hosted("refused", tierLabel), hosted("unanswered", tierLabel, `timeouts.delete = "6s"`)
		stuck, unlabelled := hosted("stuck", tierLabel), hosted("unlabelled", `timeouts.delete = "3s"`)
		f.use(refused, unanswered, stuck, unlabelled).Apply()
		for name, status := range map[string]int{"refused": 400, "unanswered": 503, "stuck": 403} {
			f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodDelete, Path: name, Status: status, Count: sim.Always})
		}
		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPatch, Path: "stuck", Status: http.StatusForbidden, Skip: 1})
		f.inject(sim.Fault{Kind: sim.Error, Method: http.MethodPatch, Path: "unlabelled", Status: http.StatusBadRequest})
		f.inject(sim.Fault{Kind: sim.NeverReady, Name: "unlabelled"})
		f.ocm.Switch(func(s *simocm.Switches) { s.ShowsDeleting = true })
		f.StartDestroy().Fails("hosted,unanswered: timed out after 6s", "hosted,stuck may still have the label fleetpool-deleting", "hosted,unlabelled: timed out", "delete accepted")
		for _, p := range []pool{refused, unanswered} {
			assert.Equal(t, map[string]string{"tier": "gold"}, f.ocm.NodePool("hosted", p.name).Labels, p.name)
		}
		assert.Equal(t, acctest.Actions{stuck.address(): acctest.Replace, unlabelled.address(): acctest.Replace}, f.Plan())

		// As the warning advises.
		mended := nodePool("stuck", 4)
		mended.Labels = map[string]string{"tier": "gold"}
		f.ocm.AddNodePool("hosted", mended)
		assert.Equal(t, acctest.Actions{unlabelled.address(): acctest.Replace}, f.Plan())
	})
}

func TestInterruptedDeleteTakesItsLabelOff(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(hosted("batch", "ignore_deletion_error = true")).Apply()
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodDelete, Count: sim.Always})
		destroy := f.StartDestroy()
		f.awaitCalls(http.MethodDelete, 1)
		require.Contains(t, f.ocm.NodePool("hosted", "batch").Labels, "fleetpool-deleting")
		destroy.Signal(syscall.SIGINT)
		destroy.Fails("interrupted")
		assert.Empty(t, f.ocm.NodePool("hosted", "batch").Labels)
		assert.Len(t, f.State(), 1)
	})
}
