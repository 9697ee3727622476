package pf9

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func decode[T any](t require.TestingT, text string) T {
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestSettleRule(t *testing.T) {
	const (
		ok, busy, failed = `{"taskStatus":"success","status":"ok"}`, `{"taskStatus":"pondering"}`, `{"taskStatus":"error","taskError":"quota"}`
		master           = `{"uuid":"m","name":"one","status":"ok","isMaster":1,"api_responding":1}`
		up, withWorker   = `[` + master + `]`, `[` + master + `,{"uuid":"w","name":"two","status":"ok"}]`
		withFailed       = `[` + master + `,{"uuid":"w","name":"two","status":"failed"}]`
		lag              = 30 * time.Second
	)
	type look struct {
		cluster, nodes string
		at             time.Duration
		// want is "done", or text in the status or the error.
		want string
	}
	tagsUnshown := func(*api.Cluster) []string { return []string{"tags"} }
	for name, c := range map[string]struct {
		rule  settle
		looks []look
	}{
		"an empty cluster proves nothing":                    {settle{joined: swap.Roles{Masters: []string{"m"}}}, []look{{ok, `[]`, lag, "node m has not joined"}, {ok, up, lag, "done"}}},
		"the role counts":                                    {settle{joined: swap.Roles{Masters: []string{"w"}}}, []look{{ok, withWorker, lag, "node w has not joined"}}},
		"a master's API must answer":                         {settle{}, []look{{ok, `[{"uuid":"m","name":"one","status":"ok","isMaster":"true"}]`, lag, "the API on node one (m)"}}},
		"stale success, then work":                           {settle{needsWork: true}, []look{{ok, up, 0, "has not started"}, {busy, up, 0, "task pondering"}, {ok, up, 0, "done"}}},
		"stale success, then nothing":                        {settle{needsWork: true}, []look{{ok, up, lag - 1, "has not started"}, {ok, up, lag, "done"}}},
		"a new error":                                        {settle{}, []look{{failed, withFailed, 0, "its task failed: quota; node two (w) is failed"}}},
		"an old error, then work":                            {settle{failedBefore: true}, []look{{failed, up, 0, "down, with 1 of 1 nodes"}, {busy, up, 0, "pondering"}, {failed, up, 0, "its task failed"}}},
		"an old error that stays":                            {settle{failedBefore: true}, []look{{failed, up, lag, "its task failed"}}},
		"a failed node is waited for":                        {settle{}, []look{{ok, withFailed, lag, "status ok; node two (w) is failed"}}},
		"unless it is about to leave":                        {settle{leaving: []string{"w"}}, []look{{`{"taskStatus":"success","status":"pending"}`, withFailed, 0, "done"}}},
		"or it was failed before, and no new node is needed": {settle{goal: health.Goal{Tolerated: health.Degraded}}, []look{{ok, withFailed, 0, "done"}}},
		"a delete by someone else":                           {settle{}, []look{{`{"taskStatus":"deleting"}`, up, 0, "someone is deleting it"}}},
		"a detach":                                           {settle{gone: []string{"w"}}, []look{{ok, withWorker, lag, "has not left"}, {ok, up, 0, "done"}}},
		"an ignored PUT":                                     {settle{unshown: tagsUnshown}, []look{{ok, up, 0, "tags not shown yet"}, {ok, up, lag, "change to tags and did not apply it"}}},
		"an upgrade": {settle{version: "2"}, []look{
			{`{"taskStatus":"success","status":"ok","kubeRoleVersion":"1"}`, up, lag, "has not started"},
			{`{"taskStatus":"success","status":"ok","kubeRoleVersion":"1","upgradingTo":"2"}`, up, lag, "upgrading from 1 to 2"},
			{`{"taskStatus":"success","status":"ok","kubeRoleVersion":"2"}`, up, lag, "done"},
		}},
	} {
		c.rule.lag = lag
		for _, l := range c.looks {
			p, err := c.rule.observe(decode[*api.Cluster](t, l.cluster), decode[api.Nodes](t, l.nodes), l.at)
			if err != nil {
				p.Status = err.Error()
			} else if p.Done {
				p.Status = "done"
			}
			assert.Contains(t, p.Status, l.want, name)
		}
	}
}

func TestOnlyWhatThePlanChangesInAnAddonIsSent(t *testing.T) {
	addons := func(blocks ...attr.Block) attr.Block { return attr.Block{addonsKey: attr.List(blocks...)} }
	addon := func(name string, enabled bool, version string, params map[string]string) attr.Block {
		return attr.Block{nameKey: name, "enabled": enabled, "version": version, "params": attr.Map(params)}
	}
	both := map[string]string{"a": "1", "b": "2"}
	assert.Equal(t, []api.AddonSpec{
		{Name: "edited", Enabled: true, Params: map[string]string{"b": "3", "c": ""}}, {Name: "enabled", Enabled: true, Version: "1", Params: both}, {Name: "new"},
	}, changedAddons(
		addons(addon("same", true, "1", both), addon("edited", true, "1", both), addon("enabled", false, "1", both), addon("dropped", true, "", nil)),
		addons(addon("same", true, "1", both), addon("edited", true, "1", map[string]string{"a": "1", "b": "3", "c": ""}), addon("enabled", true, "1", both), addon("new", false, "", nil)),
	))
}

func TestAddonPhaseFromBeforeAWriteDoesNotCount(t *testing.T) {
	in := func(phase string, healthy bool) api.Addons {
		return api.Addons{"luigi": {Name: "luigi", Phase: phase, Healthy: healthy}}
	}
	done := func(rule *addonSettle, all api.Addons, at time.Duration) bool {
		p, err := rule.observe(all, at)
		require.NoError(t, err)
		return p.Done
	}
	for _, before := range []string{"Installed", "InstallAddonError"} {
		rule := &addonSettle{want: []api.AddonSpec{{Name: "luigi", Enabled: true}}, before: map[string]string{"luigi": before}, lag: time.Minute}
		assert.Equal(t, []bool{false, false, false, true}, []bool{
			done(rule, in(before, true), 0), done(rule, in("Installing", false), 0), done(rule, in("Installed", false), 0), done(rule, in("Installed", true), 0),
		})
	}
	quiet := &addonSettle{want: []api.AddonSpec{{Name: "luigi", Enabled: true}}, before: map[string]string{"luigi": "Installed"}, lag: time.Minute}
	assert.True(t, done(quiet, in("Installed", true), time.Minute))

	_, err := (&addonSettle{want: []api.AddonSpec{{Name: "luigi"}}}).observe(api.Addons{"luigi": {Phase: "UninstallAddonError", Deleting: true}}, 0)
	require.ErrorContains(t, err, "UninstallAddonError")
}

func TestAnyFieldMayBeAbsentOrOfAnotherType(t *testing.T) {
	full := decode[map[string]any](t, `{"uuid":"c","name":"edge","mtuSize":"1440","privileged":1,"canUpgrade":true,"customRegistryUrl":"r","tags":{"a":"b"},
		"cloudProperties":{"apiServerFlags":"[\"--a\"]"},"etcdBackup":{"isEtcdBackupEnabled":1,"intervalInMins":"50","storageProperties":{"localPath":"/b"}}}`)
	store := func(t require.TestingT, reply map[string]any) attr.Block {
		text, err := json.Marshal(reply)
		require.NoError(t, err)
		d := resourceCluster().Data(nil)
		require.NoError(t, flattenManaged(snapshot{cluster: decode[*api.Cluster](t, string(text))}, attr.Values(d, clusterKeys()...)).Store(d))
		return attr.Values(d, clusterKeys()...)
	}
	backup := store(t, full).Block(backupKey)
	assert.Equal(t, []any{"local", attr.Block{"backup_interval": "50m", retainKey: 3}}, []any{backup["storage_type"], backup.Block("interval")})

	odd := []any{nil, "", "x", 1, true, []any{}, []any{nil}, map[string]any{}, map[string]any{"isEtcdBackupEnabled": "1", "storageProperties": nil, "new": []any{1}}}
	acctest.Property(t, func(t *rapid.T) {
		reply := maps.Clone(full)
		for _, key := range slices.Sorted(maps.Keys(full)) {
			if i := rapid.IntRange(-1, len(odd)).Draw(t, key); key != "name" && i == -1 {
				delete(reply, key)
			} else if key != "name" && i < len(odd) {
				reply[key] = odd[i]
			}
		}
		require.Equal(t, "edge", store(t, reply).String(nameKey))
	})
}

func TestSpellingsAreParsed(t *testing.T) {
	for text, want := range map[string]int{"2h": 120, " 120M\r\n": 120, "45 m": 45, "0h": 0, "-1h": 0, "1.5h": 0, "90": 0, "2d": 0, "99999999h": 0} {
		got, err := parseInterval(text)
		assert.Equal(t, []any{want, want == 0}, []any{got, err != nil}, text)
	}
	for text, want := range map[string]string{"2:05": "02:05", "23:59\n": "23:59", "24:00": "", "2pm": "", "02:00+01:00": ""} {
		got, _ := parseTimeOfDay(text)
		assert.Equal(t, want, got, text)
	}
}

func TestVendorStateLosesWhatWasNeverConfigured(t *testing.T) {
	state := attr.Block{idKey: "c", addonsKey: []any{map[string]any{"coredns": nil}}, tagsKey: map[string]any{"env": "prod", "pf9-system:monitoring": "true"}}
	adaptVendorState(state)
	assert.Equal(t, attr.Block{idKey: "c", tagsKey: map[string]any{"env": "prod"}}, state)
}
