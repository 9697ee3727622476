package pf9

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func TestClusterHealth(t *testing.T) {
	const (
		ok, pending = `"taskStatus":"success","status":"ok"`, `"taskStatus":"success","status":"pending"`
		master      = `{"status":"ok","isMaster":1,"api_responding":1,"actualKubeRoleVersion":"1"}`
		worker      = `{"status":"ok","actualKubeRoleVersion":"1"}`
		broken      = `{"uuid":"w","name":"two","status":"failed"}`
	)
	known := attr.Block{addonsKey: attr.List(attr.Block{nameKey: "luigi", "enabled": true}), registryKey: attr.List(attr.Block{passwordKey: "hunter2"})}
	for name, c := range map[string]struct {
		cluster       string
		nodes         []string
		addon         api.Addon
		want          string
		failed, stale bool
	}{
		"all up":                      {cluster: ok, nodes: []string{master, worker}, want: "ready, with 2 of 2 nodes"},
		"a worker just attached":      {cluster: ok, nodes: []string{master, `{"status":"ok"}`}, want: "ready", stale: true},
		"one failed worker":           {cluster: pending, nodes: []string{master, broken}, want: "degraded, with 1 of 2 nodes: task success, status pending; node two (w) is failed"},
		"most workers failed":         {cluster: pending, nodes: []string{master, broken, broken}, want: "down, with 1 of 3 nodes"},
		"a silent API":                {cluster: ok, nodes: []string{`{"status":"ok","isMaster":1}`, worker, worker}, want: "down, with 2 of 3 nodes"},
		"no nodes":                    {cluster: ok, want: "down, with 0 of 0 nodes: task success, status ok; no master is up"},
		"pending for no reason":       {cluster: pending, nodes: []string{master}, want: "degraded, with 1 of 1 nodes"},
		"a converging node":           {cluster: ok, nodes: []string{master, `{"status":"converging"}`}, want: "working"},
		"an unknown task":             {cluster: `"taskStatus":"pondering"`, nodes: []string{master}, want: "working"},
		"an upgrade under old status": {cluster: ok + `,"upgradingTo":"2"`, nodes: []string{master}, want: "working, with 1 of 1 nodes: task success, status ok; upgrading from 1 to 2"},
		"a failed task":               {cluster: `"taskStatus":"error","taskError":"bad hunter2"`, nodes: []string{master}, want: "down, with 1 of 1 nodes: its task failed: bad [redacted]", failed: true},
		"a failed task on many nodes": {cluster: `"taskStatus":"error"`, nodes: slices.Repeat([]string{broken}, 7), want: "down, with 0 of 7 nodes: its task failed: no reason given" + strings.Repeat("; node two (w) is failed", 5) + "; and 2 more", failed: true},
		"deleting":                    {cluster: `"taskStatus":"deleting"`, addon: api.Addon{Name: "luigi", Phase: "Failed"}, want: "deleting"},
		"an add-on that installs":     {cluster: ok, nodes: []string{master}, addon: api.Addon{Name: "luigi", Phase: "Installing"}, want: "working"},
		"a sick add-on":               {cluster: ok, nodes: []string{master}, addon: api.Addon{Name: "luigi", Phase: "Installed"}, want: "degraded, with 1 of 1 nodes: add-on luigi"},
		"a failed add-on":             {cluster: ok, nodes: []string{master}, addon: api.Addon{Name: "luigi", Phase: "Failed"}, want: "down", failed: true},
		"one that is not named":       {cluster: ok, nodes: []string{master}, addon: api.Addon{Name: "coredns", Phase: "Failed"}, want: "ready"},
	} {
		h := clusterHealth(snapshot{
			cluster: decode[*api.Cluster](t, `{"kubeRoleVersion":"1",`+c.cluster+`}`),
			nodes:   decode[api.Nodes](t, "["+strings.Join(c.nodes, ",")+"]"),
			addons:  api.Addons{c.addon.Name: c.addon},
		}, known)
		assert.True(t, strings.HasPrefix(h.String(), c.want), "%s: %s", name, h)
		assert.Equal(t, []bool{c.failed, c.stale}, []bool{h.Failed, h.MayBeStale}, name)
	}
}

func TestStatusIsDoubtedUntilAnOperationFollowsAChange(t *testing.T) {
	at := func(lastOp string) []any { return attr.List(attr.Block{lastOpKey: lastOp}) }
	state := attr.Block{statusKey: at("noon"), mastersKey: []any{"m"}, detectionKey: "first-found"}
	for name, c := range map[string]struct {
		change attr.Block
		due    bool
	}{
		"no change":            {attr.Block{}, false},
		"tags":                 {attr.Block{tagsKey: map[string]any{"a": "b"}}, false},
		"a new worker":         {attr.Block{workersKey: []any{"w"}}, true},
		"a setting":            {attr.Block{detectionKey: "interface=ens3"}, true},
		"an add-on":            {attr.Block{addonsKey: attr.List(attr.Block{nameKey: "luigi"})}, true},
		"a setting, then work": {attr.Block{detectionKey: "interface=ens3", statusKey: at("one")}, false},
	} {
		now := maps.Clone(state)
		maps.Copy(now, c.change)
		assert.Equal(t, c.due, workIsDue(state, now), name)
	}
}
