package rosa_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const from, to = `version = "4.17.3"`, `version = "4.17.5"`

func (f *fixture) upgradesTakeAnHour() {
	f.ocm.Switch(func(s *simocm.Switches) { s.UpgradeTakes = sim.Duration(time.Hour) })
}

func (f *fixture) upgrades(p pool) []string {
	var all []string
	for _, u := range f.ocm.Policies(p.cluster, p.name) {
		all = append(all, u.Version+" "+u.State.Value)
	}
	return all
}

func TestUpgradeAgreesToGatesThenSchedules(t *testing.T) {
	for name, stsOnly := range map[string]bool{"gate for roles only": true, "gate that needs the user": false} {
		t.Run(name, func(t *testing.T) {
			onEach(t, latest, func(t *testing.T, f *fixture) {
				f.upgradesTakeAnHour()
				f.ocm.AddGate(simocm.Gate{Link: simocm.Link{ID: "g1"}, STSOnly: stsOnly, VersionPrefix: "4.17", Description: "Old APIs are removed."})
				batch := hosted("batch", from)
				f.use(batch).Apply()
				if batch = batch.with(to); !stsOnly {
					f.refused(f.applying, refusal{batch, `set upgrade_acknowledgements_for = "4.17" after reading: - Old APIs are removed.`})
					f.refused(f.applying, refusal{batch.with(`upgrade_acknowledgements_for = "4.16"`), "needs your agreement"})
					f.holds(batch.address(), map[string]any{"version": "4.17.3"})
					batch = batch.with(`upgrade_acknowledgements_for = "4.17"`)
				}

				f.use(batch).Apply()
				writes := f.Requests().Writes()
				var steps []string
				for _, r := range writes {
					steps = append(steps, fmt.Sprint(r.Method, " ", path.Base(r.Path), " ", r.Status))
				}
				require.Equal(t, []string{"POST upgrade_policies 400", "POST gate_agreements 201", "POST upgrade_policies 201"}, steps)
				assert.Equal(t, "true", writes[0].Query["dryRun"])
				assert.JSONEq(t, `{"kind":"VersionGateAgreement","version_gate":{"kind":"VersionGate","id":"g1"}}`, string(writes[1].Body))
				assert.Contains(t, string(writes[2].Body), `"version":"4.17.5"`)
				assert.Equal(t, []string{"4.17.5 scheduled"}, f.upgrades(batch))
				f.holds(batch.address(), map[string]any{"version": "4.17.5", "current_version": "4.17.3"})
				f.PlansNothing()
			})
		})
	}
}

func TestUpgradesThatCannotBeAreRefused(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		busy, lost, classicOnly := hosted("busy", from), hosted("lost", from), hosted("classic-only", `version = "4.17.1"`)
		f.use(busy, lost, classicOnly).Apply()
		f.ocm.SetPolicy("hosted", "busy", "4.17.4", "started", time.Now())
		f.ocm.SetPolicy("hosted", "lost", "4.17.4", "scheduled", time.Now().Add(time.Hour))

		f.refused(f.planning,
			refusal{busy.with(`version = "4.17.1"`), "the pool already runs the newer 4.17.3"},
			refusal{lost.with(to, `upgrade_at = "2020-01-01T00:00:00Z"`), "upgrade_at must be from 6 minutes to 6 months ahead"},
		)
		f.refused(f.applying,
			refusal{busy.with(to, "replicas = 5"), "an upgrade to 4.17.4 is in progress"},
			refusal{lost.with(`version = "4.17.99"`), "OCM offers upgrades to [4.17.4 4.17.5"},
			refusal{classicOnly.with(`version = "4.17.2"`), "not enabled for hosted control planes"},
		)
	})
}

func TestExistingUpgradesAreKeptReplacedOrCancelled(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.upgradesTakeAnHour()
		f.ocm.AddGate(simocm.Gate{Link: simocm.Link{ID: "g1"}, STSOnly: true, VersionPrefix: "4.17"})
		running, distant, other, foreign := hosted("running", from), hosted("distant", from), hosted("other", from), hosted("foreign", from)
		f.use(running, distant, other, foreign).Apply()
		tomorrow := time.Now().Add(24 * time.Hour)
		f.ocm.SetPolicy("hosted", "running", "4.17.5", "started", time.Now())
		f.ocm.SetPolicy("hosted", "distant", "4.17.5", "scheduled", tomorrow)
		f.ocm.SetPolicy("hosted", "other", "4.17.4", "pending", time.Now())
		f.ocm.SetPolicy("hosted", "foreign", "4.17.4", "scheduled", tomorrow)

		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPost, Path: "gate_agreements"})
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPost, Path: "other/upgrade_policies", Skip: 1})
		running, distant, foreign = running.with(to), distant.with(to), foreign.with("replicas = 5")
		f.use(running, distant, other.with(to), foreign).Apply()
		assert.Empty(t, f.writesTo(running))
		assert.Len(t, f.writesTo(distant).Calls(http.MethodDelete), 1)
		assert.Equal(t, []string{"4.17.5 scheduled"}, f.upgrades(distant))
		assert.Equal(t, []string{"4.17.5 scheduled"}, f.upgrades(other))
		assert.Equal(t, []string{"4.17.4 scheduled"}, f.upgrades(foreign), "a resize leaves someone else's upgrade alone")
		assert.Equal(t, []string{"g1"}, f.ocm.Agreements("hosted"))

		// Setting the version back cancels one upgrade; another has failed and is scheduled anew.
		f.ocm.SetPolicy("hosted", "running", "4.17.5", "failed", time.Now())
		assert.Contains(t, f.use(running, distant, other, foreign).Apply().Text, "Plan: 0 to add, 2 to change")
		assert.Empty(t, f.upgrades(other))
		assert.Equal(t, []string{"4.17.5 failed", "4.17.5 scheduled"}, f.upgrades(running))

		// A pool that was upgraded elsewhere can still be changed under its old version.
		f.ocm.AddNodePool("hosted", nodePool("foreign", 5))
		f.use(running, distant, other, foreign.with("replicas = 6")).Apply()
		assert.Len(t, f.Requests().Writes(), 1)
		f.holds(foreign.address(), map[string]any{"version": "4.17.3", "current_version": "4.17.5"})
	})
}

func TestWaitForUpgradeEndsWithTheUpgrade(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		batch := hosted("batch", from, "wait_for_upgrade = true")
		output := fmt.Sprintf("output \"runs\" { value = %s.current_version }\n", batch.address())
		f.use(batch, output).Apply()

		f.inject(sim.Fault{Kind: sim.FailurePhase, Name: "batch", Message: "a node would not drain"})
		f.use(batch.with(to), output).ApplyFails("the upgrade to 4.17.5 ended as failed (a node would not drain)")

		f.upgradesTakeAnHour()
		f.use(batch.with(to, `timeouts.update = "3s"`), output).ApplyFails("timed out after 3s", "the upgrade to 4.17.5 is scheduled")

		apply := f.use(batch.with(to), output).StartApply()
		acctest.Await(t, "polls of the upgrade", func() bool {
			return len(f.Requests().Where(func(r sim.Request) bool { return strings.Contains(r.Path, "upgrade_policies/") })) > 7
		})
		f.ocm.Switch(func(s *simocm.Switches) { s.UpgradeTakes, s.ForgetUpgrades = 0, true })
		apply.Succeeds()
		assert.Empty(t, f.Requests().Writes(), "the rerun waits for the upgrade that is there")
		assert.Equal(t, "4.17.5", f.Output("runs"))
		f.PlansNothing()
	})
}

func TestRecurringScheduleIsNamedAndNeverDeleted(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		batch := hosted("batch", from)
		f.use(batch).Apply()
		f.use(batch.with(to)).Must("plan", "-out=raise")
		f.ocm.AddSchedule("hosted", "batch", "2 5 * * *")
		schedule := f.ocm.Policies("hosted", "batch")

		named := `the recurring upgrade schedule "2 5 * * *" (policy ` + schedule[0].ID
		f.Start("apply", "raise").Fails(named)
		assert.Empty(t, f.Requests().Writes())
		f.refused(f.planning, refusal{batch.with(to), named})

		f.use(batch.with("version", "replicas = 5")).Apply() // As the error advises.
		assert.Equal(t, schedule, f.ocm.Policies("hosted", "batch"))
	})
}

func TestUpgradeWaitsForItsWindow(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		window := time.Now().Add(48 * time.Hour).Truncate(time.Second)
		at := func(when time.Time) string { return fmt.Sprintf("upgrade_at = %q", when.Format(time.RFC3339)) }
		scheduledFor := func(when time.Time) {
			t.Helper()
			policies := f.ocm.Policies("hosted", "batch")
			require.Len(t, policies, 1)
			assert.Equal(t, []string{"scheduled", when.UTC().Format(time.RFC3339)}, []string{policies[0].State.Value, policies[0].NextRun})
		}
		batch := hosted("batch", from, at(time.Unix(0, 0))) // A past window does no harm while nothing is to be upgraded.
		f.use(batch).Apply()
		f.refused(f.applying, refusal{batch.with(to, at(window), "wait_for_upgrade = true"), "upgrade_at is after this update's time limit"})

		f.use(batch.with(to, at(window.In(time.FixedZone("", 5*3600+1800))))).Apply()
		scheduledFor(window)
		f.use(batch.with(to, at(window.UTC()))).PlansNothing()

		// The window is moved here, and then elsewhere.
		window = window.Add(time.Hour)
		f.use(batch.with(to, at(window))).Apply()
		scheduledFor(window)
		f.ocm.SetPolicy("hosted", "batch", "4.17.5", "scheduled", window.Add(time.Hour))
		f.Apply()
		scheduledFor(window)
		f.holds(batch.address(), map[string]any{"current_version": "4.17.3"})
	})
}

func TestUpgradeWhoseApplyFailsCanBeRevertedOrAwaited(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.upgradesTakeAnHour()
		batch := hosted("batch", from, "wait_for_upgrade = true")
		f.use(batch).Apply()
		f.use(batch.with(to, `tuning_configs = ["nope"]`)).ApplyFails("does not exist for cluster")
		require.Equal(t, []string{"4.17.5 scheduled"}, f.upgrades(batch))
		f.use(batch).Apply()
		require.Empty(t, f.upgrades(batch))

		killed := f.use(batch.with(to)).StartApply("-lock=false")
		acctest.Await(t, "the upgrade", func() bool { return len(f.upgrades(batch)) > 0 })
		killed.Signal(syscall.SIGKILL)
		killed.Wait()

		// The pool shows its new version while nodes are still being replaced.
		f.ocm.AddNodePool("hosted", nodePool("batch", 4))
		f.ocm.SetPolicy("hosted", "batch", "4.17.5", "started", time.Now())
		f.use(batch.with(to, `timeouts.update = "3s"`)).ApplyFails("timed out after 3s", "the upgrade to 4.17.5 is started")
		assert.Empty(t, f.Requests().Writes())
		f.Plans(batch.address(), acctest.Update)
	})
}

func TestPoolsOfAGroupUpgradeOneAfterTheOther(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		zones := func(lines ...string) (pools []any) {
			for _, name := range []string{"a", "b", "c"} {
				pools = append(pools, hosted(name, `rollout_group = "web"`, "wait_for_ready = false").with(lines...))
			}
			return pools
		}
		f.use(zones(from)...).Apply()
		const to = `version = "4.17.4"`
		f.use(zones(to, `upgrade_at = "`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"`)...).PlanFails("upgrade_at cannot be combined with rollout_group")

		f.use(zones(to)...).Apply()
		upgrading := ""
		for _, r := range f.Requests().Calls() {
			_, pool, _ := strings.Cut(r.Path, "/node_pools/")
			name, rest, _ := strings.Cut(pool, "/")
			switch {
			case r.Method == http.MethodPost && rest == "upgrade_policies" && r.Query["dryRun"] == "":
				assert.Empty(t, upgrading, "%s began during the upgrade of another", name)
				upgrading = name
			case upgrading != "" && rest == "" && showsVersion(r, upgrading, "openshift-v4.17.4"):
				upgrading = ""
			}
		}
		for _, name := range []string{"a", "b", "c"} {
			assert.Equal(t, "openshift-v4.17.4", f.ocm.NodePool("hosted", name).Version.ID, name)
		}
	})
}

// showsVersion reports whether the reply, which is one pool or a list, has that pool at that version.
func showsVersion(r sim.Request, name, version string) bool {
	var one simocm.NodePool
	var list struct{ Items []simocm.NodePool }
	_, _ = json.Unmarshal(r.Reply, &one), json.Unmarshal(r.Reply, &list) // Any other reply shows no pool.
	return slices.ContainsFunc(append(list.Items, one), func(p simocm.NodePool) bool { return p.ID == name && p.Version.ID == version })
}
