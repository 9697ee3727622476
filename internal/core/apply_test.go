package core_test

import (
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

func TestSavedPlanMeetsSomeoneElsesChange(t *testing.T) {
	scale := func(s *server) { s.pools["web"].replicas, s.pools["web"].running = 7, 7 }
	remake := func(s *server) { s.add("web", pool{class: "small", replicas: 2, running: 2}) }
	labelled := web.with("labels", labels("ours"))
	for name, c := range map[string]struct {
		planned config
		change  func(*server)
		writes  []string
		output  string
		labels  map[string]string
	}{
		"a size that the plan leaves alone": {labelled, scale, []string{"update web 7"}, "", map[string]string{"ours": "x"}},
		"another label": {
			labelled, func(s *server) { s.pools["web"].labels = map[string]string{"theirs": ""} },
			[]string{"update web 4"}, "", map[string]string{"ours": "x", "theirs": ""},
		},
		"the same label": {
			labelled, func(s *server) { s.pools["web"].labels = map[string]string{"ours": "y"} },
			nil, `has had labels["ours"] changed by someone else`, map[string]string{"ours": "y"},
		},
		"a size that the plan changes too": {web.with("replicas", number(5)), scale, nil, "ERROR: pool web has had replicas changed", nil},
		"the very change of the plan":      {web.with("replicas", number(7)), scale, []string{"update web 7"}, "", nil},
		"only timeouts are planned":        {web.with("timeouts", limit("update", "5m")), scale, nil, "", nil},
		"a namesake, for an update":        {rotating, remake, nil, "ERROR: pool web has been deleted and created again", nil},
		"a namesake, for a rotation":       {rotating.with("class", text("large")), remake, nil, "Plan again", nil},
		"a namesake, for a destroy":        {nil, remake, nil, "WARNING: pool web was not deleted", nil},
		"a delete":                         {labelled, func(s *server) { s.pools["web"].deleting = true }, nil, "ERROR: pool web has begun to be deleted", nil},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.apply(web)
				p := tf.plan(c.planned)
				c.change(tf.server)
				output := printed(tf.carryOut(t.Context(), p))
				assert.Contains(t, output, c.output)
				assert.Equal(t, c.output == "", output == "", output)
				assert.Equal(t, c.writes, tf.writes)
				assert.Equal(t, c.labels, tf.pools["web"].labels)
			})
		})
	}
}

func TestPoolMadeAnewDuringTheWaitIsNotTakenForOurs(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		tf.afterWrite = func() { tf.add("web", pool{class: "small", replicas: 1, running: 1}) }
		require.ErrorContains(t, tf.try(web.with("replicas", number(6))).Err(), "created again during the wait")
	})
}

func TestProtectionRefusesEveryDelete(t *testing.T) {
	protected := web.with("deletion_protection", cty.True)
	for name, next := range map[string]config{
		"a destroy":                  nil,
		"a replacement":              protected.with("class", text("large")),
		"a replacement that ends it": web.with("class", text("large")),
		"a rotation":                 protected.with("class", text("large")).with("temporary_name_for_rotation", text("spare")),
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.apply(protected)
				t.Setenv("FLEETPOOL_ALLOW_DELETE", "web-2")
				p := tf.plan(next)
				assert.Equal(t, refuses, p.action)
				assert.Contains(t, p.output, "FLEETPOOL_ALLOW_DELETE=web")

				// An old CLI, or a taint, goes to the delete without asking for a plan.
				none := tf.provider().Codec().Null()
				unasked := plan{action: destroys, Change: tfvalue.Change{Prior: tf.state.Value, Planned: none, Config: none}}
				require.ErrorContains(t, tf.carryOut(t.Context(), unasked).Err(), "terraform untaint")
				assert.Empty(t, tf.writes)

				t.Setenv("FLEETPOOL_ALLOW_DELETE", "other web/\r\n")
				tf.apply(next)
				assert.Contains(t, tf.writes, "delete web")
			})
		})
	}
}

func TestUnknownFixedAttribute(t *testing.T) {
	for name, c := range map[string]struct {
		config   config
		action   action
		rollouts cty.Value
		warning  string
	}{
		"plain":     {web, replaces, number(0), "will be replaced, because class is not known until apply"},
		"protected": {web.with("deletion_protection", cty.True), updates, number(0), "must not be replaced"},
		"rotating":  {rotating, updates, cty.UnknownVal(cty.Number), "a change of it would rotate pool web"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.apply(c.config)
				p := tf.plan(c.config.with("class", cty.UnknownVal(cty.String)))
				assert.Equal(t, c.action, p.action)
				assert.True(t, c.rollouts.RawEquals(p.Planned.GetAttr("rollouts")), "%#v", p.Planned.GetAttr("rollouts"))
				assert.Contains(t, p.output, c.warning)
			})
		})
	}
}

func TestChangeInPlaceThatReplacesNodesRaisesRollouts(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		assert.Empty(t, tf.apply(web.with("replicas", number(5))))
		assert.Zero(t, tf.stored("rollouts").Float())
		assert.False(t, tf.plan(web.with("image", cty.UnknownVal(cty.String))).Planned.GetAttr("rollouts").IsKnown())
		assert.Contains(t, tf.apply(web.with("image", text("patched"))), "changing image will replace the nodes of pool web")
		assert.InDelta(t, 1, tf.stored("rollouts").Float(), 0)
	})
}

func TestCreateAndDeleteOfOneNameTakeTurns(t *testing.T) {
	for name, c := range map[string]struct {
		deleteAfter time.Duration
		writes      []string
	}{
		"the delete is first":        {-time.Millisecond, []string{"delete web", "create web 4"}},
		"the delete starts late":     {9 * time.Second, []string{"delete web", "create web 4"}},
		"the delete starts too late": {11 * time.Second, []string{"delete web"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.apply(web)
				r := tf.provider()
				deletion, creation := tf.plan(nil), tf.planFrom(r, tfvalue.Object{Value: r.Codec().Null()}, web)
				tf.writes = nil
				var both sync.WaitGroup
				both.Go(func() {
					time.Sleep(time.Second + c.deleteAfter)
					_, diags := r.Apply(t.Context(), deletion.Change)
					assert.Empty(t, diags)
				})
				time.Sleep(time.Second)
				created, diags := r.Apply(t.Context(), creation.Change)
				both.Wait()
				assert.Equal(t, c.writes, tf.writes)
				if assert.Equal(t, len(c.writes) == 2, created.Exists()); !created.Exists() {
					assert.Contains(t, printed(diags), "create_before_destroy")
				}
			})
		})
	}
}

func TestCreateIsSentAgainIfTheNamesakeGoesJustAfterTheRefusal(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.apply(web)
		r := tf.provider()
		creation := tf.planFrom(r, tfvalue.Object{Value: r.Codec().Null()}, web)
		tf.writes, tf.freesRefusedName = nil, true
		created, diags := r.Apply(t.Context(), creation.Change)
		assert.Empty(t, diags)
		assert.True(t, created.Exists())
		assert.Equal(t, []string{"create web 4"}, tf.writes)
	})
}

// L25
func TestRollOfAnAdoptionOutlastsTheLimitOfACreate(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		tf.add("web", pool{class: "small", replicas: 4, running: 4})
		tf.adopts, tf.batches = true, &slowBatches{left: 3}
		tf.state.Value = tf.provider().Codec().Null()
		began := time.Now()
		tf.apply(web.with("image", text("new")))
		assert.Zero(t, tf.batches.left)
		assert.Greater(t, time.Since(began), 2*time.Hour)
	})
}

func TestOlderEntryNeverDeletesWhatTookItsPlace(t *testing.T) {
	for name, prepare := range map[string]func(*terraform){
		"an adoption": func(tf *terraform) { tf.adopts = true },
		"a create that waited for its delete": func(tf *terraform) {
			tf.pools["web"].deleting = true
			time.AfterFunc(time.Minute, func() { tf.locked(func() { delete(tf.pools, "web") }) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, tf *terraform) {
				tf.apply(web)
				older := tf.state
				tf.state = tfvalue.Object{Value: tf.provider().Codec().Null()}
				prepare(tf)
				tf.apply(web)
				newer := tf.state

				tf.state = older
				assert.Contains(t, tf.apply(nil), "was not deleted")
				tf.state = newer
				assert.Equal(t, nothing, tf.plan(web).action)
				tf.apply(nil)
				assert.Empty(t, tf.pools)
			})
		})
	}
}

func TestShrinkAfterATaintUnderCreateBeforeDestroyIsToldByTheApply(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		generated := web.with("name", cty.NullVal(cty.String)).with("name_prefix", text("web-")).with("externally_scaled", cty.True)
		tf.apply(generated)
		old := tf.pools[tf.state.ID()]
		old.replicas, old.running = 30, 30

		r := tf.provider()
		none := r.Codec().Null()
		deposed, _ := r.Read(t.Context(), tf.state)
		_, diags := r.Apply(t.Context(), tf.planFrom(r, tfvalue.Object{Value: none}, generated.with("class", text("large"))).Change)
		require.Empty(t, diags)
		_, diags = r.Apply(t.Context(), tfvalue.Change{Prior: deposed.Value, Planned: none, Config: none, Private: deposed.Private})
		assert.Contains(t, printed(diags), "starts at size 4, but its live size is 30")
		assert.Len(t, tf.pools, 1)
	})
}

func TestMemberOfAGroupWaitsForItsNewNodes(t *testing.T) {
	inBubble(t, func(t *testing.T, tf *terraform) {
		member := web.with("rollout_group", text("all")).with("wait_for_ready", cty.False)
		tf.apply(member)
		assert.Zero(t, tf.pools["web"].running)
		tf.apply(member.with("image", text("patched")))
		assert.Equal(t, 4, tf.pools["web"].running)
	})
}
