package rosa

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestVersionsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"4.17.3": "4.17.3", " V4.17.3\r\n": "4.17.3", "openshift-v4.17.3-fast": "4.17.3", "openshift-v4.18.0-rc.1-candidate": "4.18.0-rc.1",
		"4.17": "", "latest": "", "4.17.3.1": "", "4.17.3/..": "",
	} {
		got, err := parseVersion(text)
		assert.Equal(t, want, got, text)
		assert.Equal(t, want == "", err != nil, text)
	}
	assert.Negative(t, compareVersions("4.9.10", "4.10.2"))
	assert.Negative(t, compareVersions("4.18.0-rc.1", "4.18.0"))
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{"2027-03-06T02:00:00Z", " 2027-03-06t02:00:00.5z\r\n", "2027-03-06 03:00:00+01:00", "2027-03-05T21:00-05:00"} {
		got, err := attr.ParseTime(text)
		require.NoError(t, err, text)
		assert.Equal(t, time.Date(2027, 3, 6, 2, 0, 0, 0, time.UTC), got, text)
	}
	for _, text := range []string{"2027-03-06", "2027-03-06T02:00:00", "tomorrow"} {
		_, err := attr.ParseTime(text)
		assert.ErrorContains(t, err, "with its offset", text)
	}
}

func TestWhichUpgradesAreKeptCancelledAndScheduled(t *testing.T) {
	now := time.Date(2027, 3, 6, 2, 0, 0, 0, time.UTC)
	tomorrow := now.Add(24 * time.Hour)
	manual := func(version, state string, at time.Time) []ocm.Upgrade {
		u := ocm.Upgrade{ID: "u", Version: version, NextRun: at}
		u.State.Value = state
		return []ocm.Upgrade{u}
	}
	recurring := func(version, state string) []ocm.Upgrade {
		u := manual(version, state, now)
		u[0].ScheduleType, u[0].Schedule = "automatic", "2 5 * * *"
		return u
	}
	const old, next = "4.17.3", "4.17.5"
	for name, c := range map[string]struct {
		from, to string
		at       time.Time
		open     []ocm.Upgrade
		want     string
	}{
		"raised":                         {old, next, time.Time{}, nil, "schedule"},
		"raised by a killed job":         {old, next, time.Time{}, manual(next, "pending", now), "keep"},
		"its window has begun":           {old, next, now.Add(-time.Hour), manual(next, "started", now), "keep"},
		"its window is about to":         {old, next, now.Add(time.Minute), manual(next, "scheduled", now.Add(time.Minute)), "keep"},
		"its window was missed":          {old, next, now.Add(time.Minute), nil, "must be from 6 minutes"},
		"a window too far off":           {old, next, now.AddDate(0, 7, 0), nil, "to 6 months ahead"},
		"moved":                          {next, next, tomorrow, manual(next, "scheduled", now), "cancel schedule"},
		"another version has started":    {old, next, time.Time{}, manual("4.17.4", "started", now), "in progress"},
		"a schedule with no version":     {old, next, time.Time{}, recurring("", "pending"), `"2 5 * * *"`},
		"a schedule with this version":   {old, next, time.Time{}, recurring(next, "scheduled"), `"2 5 * * *"`},
		"a schedule that is doing it":    {old, next, time.Time{}, recurring(next, "started"), "keep"},
		"set back":                       {next, old, time.Time{}, manual(next, "scheduled", now), "cancel"},
		"set back too late":              {next, old, time.Time{}, manual(next, "started", now), "in progress"},
		"set back beside a schedule":     {next, old, time.Time{}, recurring(next, "scheduled"), ""},
		"set back beside someone else's": {next, old, time.Time{}, manual("4.17.4", "scheduled", now), ""},
		"unchanged":                      {old, old, time.Time{}, manual(next, "scheduled", now), ""},
	} {
		steps, err := decideUpgrade(Spec{Pool: ocm.Pool{Version: c.from}}, Spec{Pool: ocm.Pool{Version: c.to}, UpgradeAt: c.at}, old, c.open, now)
		if err != nil {
			require.NotEmpty(t, c.want, name)
			assert.ErrorContains(t, err, c.want, name)
			continue
		}
		var did []string
		for step, taken := range map[string]bool{"keep": steps.keep != nil, "cancel": len(steps.cancel) > 0, "schedule": steps.schedule} {
			if taken {
				did = append(did, step)
			}
		}
		assert.ElementsMatch(t, strings.Fields(c.want), did, name)
	}
}

func TestInheritedTagThatTheClusterChangedOrDroppedStaysInherited(t *testing.T) {
	seen := Seen{Cluster: &ocm.Cluster{}, Pool: &ocm.Pool{Tags: map[string]string{"org": "old", "site": "eu", "team": "x", "red-hat-managed": "true"}}}
	seen.Cluster.AWS.Tags = map[string]string{"org": "new"}
	own, inherited := splitTags(seen, map[string]string{"team": "x"}, map[string]string{"site": "eu"}, false)
	assert.Equal(t, map[string]string{"team": "x"}, own)
	assert.Equal(t, map[string]string{"org": "old", "site": "eu"}, inherited)
}

func TestStoredPoolExpandsToItself(t *testing.T) {
	word := rapid.StringMatching(`[a-z]{1,6}`)
	words := rapid.SliceOfNDistinct(word, 0, 3, rapid.ID)
	acctest.Property(t, func(t *rapid.T) {
		pools := rapid.SampledFrom([]func() poolType{classic, hosted}).Draw(t, "kind")()
		p := &ocm.Pool{
			PoolRef: ocm.PoolRef{Kind: pools.kind, Cluster: "c", Name: "p"}, Size: ocm.Replicas(rapid.IntRange(0, 3).Draw(t, "count")),
			InstanceType: word.Draw(t, "type"), DiskGiB: 300, Subnets: []string{"s"}, SecurityGroups: words.Draw(t, "groups"), Spot: rapid.Bool().Draw(t, "spot"),
			Labels: rapid.MapOf(word, rapid.StringMatching(`[a-z]?`)).Draw(t, "labels"), Tags: rapid.MapOf(word, word).Draw(t, "tags"),
		}
		if rapid.Bool().Draw(t, "autoscaled") {
			p.Size = ocm.Size{Autoscaled: true, Min: p.Size.Min, Max: 6}
		}
		for _, key := range words.Draw(t, "taints") {
			p.Taints = append(p.Taints, ocm.Taint{Key: key, Effect: "NoExecute"})
		}
		if p.Kind == ocm.Hosted {
			p.AutoRepair, p.DrainMinutes = rapid.Bool().Draw(t, "repair"), new(rapid.IntRange(0, 2).Draw(t, "drain"))
			p.TuningConfigs, p.Rollout = words.Draw(t, "tuning"), ocm.Rollout{MaxSurge: "5%", MaxUnavailable: "0%"}
		}

		seen, d := Seen{Cluster: &ocm.Cluster{}, Pool: p}, pools.resource().Data(nil)
		require.Empty(t, pools.store(&lifecycle.Call{}, d, seen))
		back := pools.expand(attr.Values(d, pools.keys()...))
		require.Empty(t, ocm.Differences(p, &back.Pool))
		require.Empty(t, ocm.Differences(&back.Pool, p))
		require.NoError(t, checkFixed(back, seen))
	})
}
