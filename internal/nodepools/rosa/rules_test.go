package rosa

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
)

func TestPoolSettlesWhenItShowsTheWriteAndItsNodes(t *testing.T) {
	scaled := ocm.Size{Autoscaled: true, Min: 2, Max: 5}
	for name, c := range map[string]struct {
		want, got ocm.Size
		status    ocm.Status
		done      bool
	}{
		"all there":          {ocm.Replicas(3), ocm.Replicas(3), ocm.Status{Nodes: 3}, true},
		"none wanted":        {ocm.Replicas(0), ocm.Replicas(0), ocm.Status{}, true},
		"too few":            {ocm.Replicas(3), ocm.Replicas(3), ocm.Status{Nodes: 2}, false},
		"too many":           {ocm.Replicas(3), ocm.Replicas(3), ocm.Status{Nodes: 4}, false},
		"a message":          {ocm.Replicas(3), ocm.Replicas(3), ocm.Status{Nodes: 3, Message: "anything"}, false},
		"settled, but stale": {ocm.Replicas(5), ocm.Replicas(3), ocm.Status{Nodes: 3}, false},
		"within bounds":      {scaled, scaled, ocm.Status{Nodes: 4}, true},
		"below them":         {scaled, scaled, ocm.Status{Nodes: 1}, false},
		"above them":         {scaled, scaled, ocm.Status{Nodes: 6}, false},
	} {
		got := &ocm.Pool{PoolRef: ocm.PoolRef{Kind: ocm.Hosted}, Size: c.got, Status: c.status}
		progress, err := poolProgress(Spec{Pool: ocm.Pool{Size: c.want}, WaitForReady: true}, got, time.Second)
		require.NoError(t, err, name)
		assert.Equal(t, c.done, progress.Done, name)
		assert.Contains(t, progress.Status, c.status.Message, name)
	}

	_, err := poolProgress(Spec{Pool: ocm.Pool{Labels: map[string]string{"a": ""}}}, &ocm.Pool{}, ocm.StaleLimit)
	assert.ErrorContains(t, err, "shows other values for labels")
}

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
			p.AutoRepair, p.DrainMinutes = rapid.Bool().Draw(t, "repair"), rapid.IntRange(0, 2).Draw(t, "drain")
			p.TuningConfigs, p.Rollout = words.Draw(t, "tuning"), ocm.Rollout{MaxSurge: "5%", MaxUnavailable: "0%"}
		}

		seen, d := Seen{Cluster: &ocm.Cluster{}, Pool: p}, pools.resource().Data(nil)
		require.Empty(t, pools.store(d, seen))
		back := pools.expand(attr.Values(d, pools.keys()...))
		require.Empty(t, ocm.Differences(p, &back.Pool))
		require.Empty(t, ocm.Differences(&back.Pool, p))
		require.NoError(t, checkFixed(back, seen))
	})
}
