package claudie

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestAWriteIsMadeOnceAndOnlyOverTheSpecThatWasPlannedFor(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.New)
	s.Apply()
	c := s.client(t)
	read := func() *api.InputManifest {
		live, err := c.GetInputManifest(t.Context(), "claudie", "this", client.Freshness{})
		require.NoError(t, err)
		return live
	}
	write := func(live *api.InputManifest, edits ...string) error {
		u := &update{call: &lifecycle.Call{}, client: c, prior: *live, want: *manifest(t, edits...), respecifies: true}
		u.want.Metadata = live.Metadata
		_, err := u.write(t.Context(), live)
		return err
	}

	outdated := read()
	s.editElsewhere(t, api.Change{Labels: map[string]*string{"tool": new("argo")}})
	s.fault(sim.Fault{Kind: sim.LostReply, Method: "PATCH", Skip: 1})
	s.server.ForgetRequests()
	require.NoError(t, write(outdated, resize))
	var statuses []int
	for _, r := range s.server.Requests().Writes() {
		statuses = append(statuses, r.Status)
	}
	assert.Equal(t, []int{409, 0, 409}, statuses, "outdated, taken with its reply lost, and sent again")
	assert.Equal(t, []any{3, "argo"}, []any{s.count(), s.stored().Metadata.Labels["tool"]})

	require.ErrorIs(t, write(outdated, "spec.nodePools.dynamic.0.count=5"), errSpecChanged)
	assert.Equal(t, 3, s.count())

	s.server.ForgetRequests()
	s.Config(s.small.with(resize, "metadata.labels.team=a").resource()).Apply()
	patch := parse(t, string(s.server.Requests().Writes()[0].Body))
	assert.Equal(t, `{"metadata":{"labels":{"team":"a"}}}`, patch.with("metadata.resourceVersion=").json())

	s.fault(sim.Fault{Kind: sim.NeverReady})
	s.server.ForgetRequests()
	running := s.Config(s.small.resource()).StartApply()
	s.awaitPolls(t, 1)
	s.editElsewhere(t, api.Change{Spec: manifest(t, "spec.nodePools.dynamic.0.count=7").Spec})
	running.Fails("someone else has changed its spec during the wait", "Plan again")
	assert.Equal(t, 7, s.count())
}

func TestOnlyTheManifestThatWasCheckedIsWrittenOrDeleted(t *testing.T) {
	t.Parallel()
	s := simulate(t, acctest.Latest, simkube.Old)
	c := s.client(t)
	s.fault(sim.Fault{Kind: sim.FailurePhase, Message: "quota exceeded"})
	live, err := c.CreateInputManifest(t.Context(), expandManifest(s.small.config()), nil)
	require.NoError(t, err)
	acctest.Await(t, "the failure", func() bool { return s.stored().Status.State == stateError })
	s.fault(sim.Fault{Kind: sim.NeverReady})
	s.server.ForgetRequests()

	d := resourceManifest().Data(nil)
	d.SetId("claudie/this")
	meta := &lifecycle.Meta{Clients: map[string]func() (any, error){kube.System: func() (any, error) { return c, nil }}} //nolint:unparam // Meta sets the signature.
	ofPredecessor := &lifecycle.Call{Meta: meta, FoundIdentity: "earlier"}
	_, err = (&update{call: ofPredecessor, client: c, prior: *live, want: *manifest(t, resize), respecifies: true}).write(t.Context(), live)
	require.ErrorIs(t, err, client.ErrDeletedMeanwhile)
	assert.Empty(t, resourceManifestDelete(t.Context(), d, ofPredecessor))
	assert.Empty(t, s.server.Requests().Writes())

	// The delete is stopped at its first poll after it has read the Events.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	summary := make(chan string, 1)
	go func() {
		summary <- resourceManifestDelete(ctx, d, &lifecycle.Call{Meta: meta, FoundIdentity: live.Metadata.UID})[0].Summary
	}()
	acctest.Await(t, "the Events", func() bool {
		all := s.server.Requests()
		return len(all) > 0 && len(all[:len(all)-1].Where(func(r sim.Request) bool { return strings.HasSuffix(r.Path, "/events") })) > 0
	})
	stop()
	assert.Contains(t, <-summary, "Warning Event ProvisioningFailed: quota exceeded")
	assert.JSONEq(t, `{"preconditions": {"uid": "`+live.Metadata.UID+`"}}`, string(s.server.Requests().Writes()[0].Body))
}
