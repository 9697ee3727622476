package claudie

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func manifest(t *testing.T, edits ...string) *api.InputManifest {
	t.Helper()
	return new(expandManifest(parse(t, small).with(edits...).config()))
}

func showing(m *api.InputManifest, status string) *api.InputManifest {
	shown := *m
	shown.Status = statusOf(status)
	return &shown
}

// rewrite is the manifest after the provider has written small with these edits over it, at that minute.
func rewrite(t *testing.T, live *api.InputManifest, minute int, finished bool, edits ...string) *api.InputManifest {
	t.Helper()
	m := manifest(t, edits...)
	m.Status = live.Status
	m.Metadata.Annotations = map[string]string{marks.ManifestLastWrite: nextNote(live, m.Spec, finished, 2*time.Minute, at(minute)).String()}
	return m
}

const relabel = "spec.nodePools.dynamic.0.labels.a=b"

func TestHealth(t *testing.T) {
	built := showing(manifest(t), "WATCH/DONE/1")
	resized, relabelled := rewrite(t, built, 5, true, resize), rewrite(t, built, 5, true, relabel)
	deleting, edited, garbled := *built, *resized, *built
	deleting.Metadata.DeletionTimestamp = "2026-01-01T00:00:00Z"
	edited.Spec = manifest(t, resize, relabel).Spec
	garbled.Metadata.Annotations = map[string]string{marks.ManifestLastWrite: "{"}
	warned := func(minute int) warnings {
		return warnings{{Metadata: kube.Metadata{Name: "e", ResourceVersion: "1"}, EventTime: at(minute)}}
	}
	var (
		ready, doubtful = health.Health{State: health.Ready}, health.Health{State: health.Ready, MayBeStale: true}
		working, down   = health.Health{State: health.Working}, health.Health{State: health.Down}
	)
	for name, c := range map[string]struct {
		m      *api.InputManifest
		status string
		events warnings
		want   health.Health
	}{
		"deleting comes before a failure":    {&deleting, "WATCH/ERROR/1", nil, health.Health{State: health.Deleting}},
		"a failed cluster":                   {built, "WATCH/ERROR/1", nil, health.Failure("")},
		"a failed manifest":                  {built, "ERROR/DONE", nil, health.Failure("")},
		"a missing Secret":                   {built, "WATCH (no Secret)/DONE/1", nil, health.Failure("")},
		"no status":                          {built, "", nil, working},
		"a build":                            {built, "BUSY/BUSY/1", nil, working},
		"another cluster's DONE":             {built, "DONE/old:DONE", nil, working},
		"DONE with no note":                  {built, "WATCH/DONE/1", nil, doubtful},
		"DONE with a garbled note":           {&garbled, "WATCH/DONE/1", nil, doubtful},
		"DONE from before a resize":          {resized, "WATCH/DONE/1", nil, working},
		"DONE after a resize":                {resized, "WATCH/DONE/6", nil, ready},
		"DONE that may be a rollback":        {resized, "WATCH/DONE/9", nil, doubtful},
		"DONE with no stages after a resize": {resized, "DONE/DONE", nil, doubtful},
		"DONE before someone else's edit":    {&edited, "WATCH/DONE/6", nil, doubtful},
		"DONE after a change without work":   {relabelled, "WATCH/DONE/1", nil, doubtful},
		"a warning since the write":          {relabelled, "WATCH/DONE/1", warned(6), down},
		"a warning before the write":         {relabelled, "WATCH/DONE/1", warned(4), doubtful},
		"a warning that work followed":       {relabelled, "WATCH/DONE/7", warned(6), ready},
		"a warning after the work":           {resized, "WATCH/DONE/6", warned(7), down},
		"a warning after a revert":           {rewrite(t, resized, 6, false), "WATCH/DONE/1", warned(7), doubtful},
		"a warning after undoing real work":  {rewrite(t, showing(relabelled, "WATCH/DONE/6"), 7, false), "WATCH/DONE/6", warned(8), down},
	} {
		got := healthOf(showing(c.m, c.status), c.events, at(10))
		assert.Equal(t, got.State != health.Ready, got.Reason != "", name)
		got.Reason = ""
		assert.Equal(t, c.want, got, name)
	}
}

func TestWhichChangesMustCauseWork(t *testing.T) {
	const pool, cluster = "spec.nodePools.dynamic.", "spec.kubernetes.clusters."
	from := parse(t, full)
	live := showing(new(expandManifest(from.config())), "")
	for want, cases := range map[string][][]string{
		"dev test": {{pool + "0.count=5"}},
		"test":     {{cluster + "1.version=1.35.0"}, {cluster + "1.pools.compute=[batch]"}},
		"dev": {
			{pool + "2.count=3"}, {"spec.loadBalancers="}, {cluster + "0.pools.compute=[batch]"},
			{pool + "1.name=other", cluster + "0.pools.compute=[other, rack]"}, {"spec.nodePools.static.0.nodes.0.endpoint=192.0.2.11"},
		},
		"": {
			{pool + "1.autoscaler.max=9"}, {pool + "1.autoscaler=", pool + "1.count=4"}, {pool + "0.labels.a=b"}, {"spec.providers.0.secretRef.name=other"},
			{cluster + "1.version=1.34.2"}, {cluster + "0.pools.compute=[rack, batch]"},
		},
	} {
		for _, edits := range cases {
			m := expandManifest(from.with(edits...).config())
			assert.Equal(t, want, strings.Join(nextNote(live, m.Spec, true, 0, at(5)).unproven(&m), " "), edits)
		}
	}
}

func TestASecondWriteDemandsOnlyWorkThatMustCome(t *testing.T) {
	resized := rewrite(t, showing(manifest(t), "WATCH/DONE/1"), 5, true, resize)
	const third = "spec.nodePools.dynamic.0.count=5"
	for name, c := range map[string]struct {
		status   string
		finished bool
		edits    []string
		demands  bool
	}{
		"a revert of what never started":      {"WATCH/DONE/1", false, nil, false},
		"a revert of what was rolled back":    {"WATCH/DONE/9", false, nil, false},
		"a revert of what failed":             {"WATCH/ERROR/6", false, nil, false},
		"a revert of what was built":          {"WATCH/DONE/6", false, nil, true},
		"a revert of what a wait saw built":   {"WATCH/DONE/9", true, nil, true},
		"a third size":                        {"WATCH/DONE/9", false, []string{third}, true},
		"a label over what never started":     {"WATCH/DONE/1", false, []string{resize, relabel}, true},
		"a label over what has just finished": {"WATCH/DONE/9", false, []string{resize, relabel}, false},
		"a clock that is behind Claudie's":    {"WATCH/DONE/20", true, []string{third}, true},
	} {
		m := rewrite(t, showing(resized, c.status), 10, c.finished, c.edits...)
		assert.Equal(t, c.demands, len(noteOn(m).unstarted(m)) > 0, name)
	}
}

func TestTheNoteCannotBeConfigured(t *testing.T) {
	diags := CheckManifest(parse(t, small).with("metadata.annotations." + marks.ManifestLastWrite + "=a").config())
	require.Len(t, diags, 1)
	assert.Contains(t, diags[0].Summary, "the provider sets itself")
}
