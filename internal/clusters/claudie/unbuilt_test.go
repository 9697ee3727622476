package claudie

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const notStarted = "no work has shown since the change to dev"

var (
	autoscaled = []string{"spec.nodePools.dynamic.0.count=", "spec.nodePools.dynamic.0.autoscaler={min: 1, max: 3}"}
	rebound    = "spec.nodePools.dynamic.0.autoscaler.max=4"
)

// killAfterWrite applies the document, and kills the job once it has sent its write.
func (s simulated) killAfterWrite(t *testing.T, d document) {
	t.Helper()
	s.server.ForgetRequests()
	running := s.Config(d.with("settleTime=1h").resource()).StartApply()
	s.awaitPolls(t, 1)
	running.Signal(syscall.SIGKILL)
	running.Wait()
	s.Config(d.resource())
	s.server.ForgetRequests()
}

// editElsewhere changes the server's copy as kubectl would.
func (s simulated) editElsewhere(t *testing.T, change api.Change) {
	t.Helper()
	c := s.client(t)
	acctest.Await(t, "the edit", func() bool {
		live, err := c.GetInputManifest(t.Context(), "claudie", "this", client.Freshness{})
		require.NoError(t, err)
		_, err = c.UpdateInputManifest(t.Context(), live, change)
		return err == nil
	})
}

func TestAResizeThatBuildsNothingStaysRedUntilItIsRevertedOrRepaired(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.Apply()
	s.api.Switch(func(s *simkube.Switches) { s.BadSecret = true })
	failure := s.Config(s.small.with(resize).resource()).ApplyFails(notStarted, "Fix the cause", "each Secret", "logs of Claudie's operator and manager")
	assert.NotContains(t, failure.Text, "Warning Event", "a stock install records none")

	s.Config(s.small.resource()).Apply()
	assert.Equal(t, []any{1, true}, []any{s.count(), s.State()[address].Get("ready")})

	s.api.Switch(func(s *simkube.Switches) { s.BadSecret, s.MissingTemplates = false, true })
	s.killAfterWrite(t, s.small.with(resize))
	s.ApplyFails(notStarted)
	s.Forget()
	s.Must("import", address, "claudie/this")
	s.ApplyFails(notStarted)

	// The build ends while no apply is watching.
	s.api.Switch(func(s *simkube.Switches) { s.MissingTemplates = false })
	acctest.Await(t, "the build", func() bool { return len(s.stored().Status.Clusters["dev"].Previous) == 2 })
	assert.NotContains(t, s.Apply().Text, "Warning")
	assert.Empty(t, s.server.Requests().Writes())
	assert.Contains(t, s.stored().Metadata.Annotations, marks.ManifestLastWrite)
	state := s.State()[address]
	assert.Equal(t, true, state.Get("ready"))
	assert.NotContains(t, jsonText(state.Attributes), marks.ManifestLastWrite)
}

func TestACreateThatNeverStartsFailsLongBeforeItsTimeout(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Terraform012, simkube.New)
	s.api.Switch(func(s *simkube.Switches) { s.BadSecret, s.EventsForbidden = true, true })
	s.ApplyFails("no work has shown for 5s", "no status yet", "each Secret", "terraform untaint")

	s.api.Switch(func(s *simkube.Switches) { s.BadSecret = false })
	s.Must("untaint", address)
	s.Apply()
	assert.Len(t, s.server.Requests().Writes(), 1)

	s.api.Switch(func(s *simkube.Switches) { s.MissingSecret = true })
	s.Config(s.small.with(resize).resource()).ApplyFails("Secret not found")
}

func TestAWarningStandsUntilWorkFollowsIt(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.api.Switch(func(s *simkube.Switches) { s.RecordsEvents = true })
	d := s.small.with(autoscaled...)
	s.Config(d.resource()).Apply()

	s.api.Switch(func(s *simkube.Switches) { s.BadSecret = true })
	s.Config(d.with(rebound).resource()).ApplyFails("cluster dev is DONE", "Warning Event SecretNotFound")
	assert.Contains(t, s.Config(d.resource()).Apply().Text, "back to what Claudie last built")

	s.killAfterWrite(t, d.with(rebound))
	s.Forget()
	s.Must("import", address, "claudie/this")
	uid := s.stored().Metadata.UID
	s.ApplyFails("Warning Event SecretNotFound", "kubectl -n claudie delete events --field-selector involvedObject.uid="+uid)

	s.api.Switch(func(s *simkube.Switches) { s.BadSecret = false })
	s.api.DeleteEvents(uid)
	s.Apply()
	assert.Len(t, s.stored().Status.Clusters["dev"].Previous, 1, "new bounds need no work")
	assert.Equal(t, true, s.State()[address].Get("ready"))
}

func TestAnOldClaudiesUnseenBuildPassesWithAWarning(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Terraform012, simkube.Old)
	s.Apply()
	s.api.Switch(func(s *simkube.Switches) { s.BadSecret = true })
	s.killAfterWrite(t, s.small.with(resize))
	s.ApplyFails("Warning Event SecretNotFound")

	// This release's times are whole seconds, so the repair must come in a later one than the warning.
	time.Sleep(time.Second)
	before := s.stored().Metadata.ResourceVersion
	s.api.Switch(func(s *simkube.Switches) { s.BadSecret = false })
	acctest.Await(t, "the build", func() bool {
		m := s.stored()
		return m.Metadata.ResourceVersion != before && m.Status.State == stateDone
	})
	assert.Contains(t, s.Apply().Text, "no work was seen on the change to dev")
	assert.Empty(t, s.server.Requests().Writes())
	s.PlansNothing()
}

func TestAFailedAdditionStaysRedThroughItsRollbacks(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.Apply()
	s.api.Switch(func(s *simkube.Switches) { s.RetryAfter = sim.Duration(time.Millisecond) })
	s.fault(sim.Fault{Kind: sim.FailurePhase, Message: "quota exceeded"})
	s.Config(s.small.with(resize, "settleTime=3s").resource()).ApplyFails("the build failed", "quota exceeded")

	acctest.Await(t, "a rollback", func() bool { return s.stored().Status.Clusters["dev"].State == "ERROR" })
	s.api.Switch(func(s *simkube.Switches) { s.StaleStatus = sim.Duration(time.Hour) })
	acctest.Await(t, "a rollback", func() bool { return s.stored().Status.Clusters["dev"].State == stateDone })
	live, err := s.client(t).GetInputManifest(t.Context(), "claudie", "this", client.Freshness{})
	require.NoError(t, err)
	assert.True(t, healthOf(live, nil, lastStageEnd(live).Add(time.Second)).MayBeStale)
	assert.Empty(t, nextNote(live, manifest(t).Spec, false, 0, lastStageEnd(live)).unproven(manifest(t)), "a revert has nothing to build")
}

func TestUndoingAnEditThatWasNeverBuiltHasAWayOut(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.api.Switch(func(s *simkube.Switches) { s.TemplatesRef = true })
	s.Apply()
	require.NotNil(t, s.stored().Spec.Providers[0].TemplatesRef)
	s.PlansNothing()

	s.api.Switch(func(s *simkube.Switches) { s.MissingTemplates = true })
	s.editElsewhere(t, api.Change{Spec: manifest(t, resize).Spec})
	s.ApplyFails(notStarted, "kubectl -n claudie annotate inputmanifest this "+marks.ManifestLastWrite+"-")
	s.editElsewhere(t, api.Change{Annotations: map[string]*string{marks.ManifestLastWrite: nil}})
	s.Apply()
	assert.Equal(t, []any{1, true}, []any{s.count(), s.State()[address].Get("ready")})
}
