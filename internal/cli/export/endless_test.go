package export_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestExportStopsAtAListThatNeverEnds(t *testing.T) {
	t.Parallel()
	server, _ := acctest.StartWorld(t, sim.Options{})
	var pages, reads atomic.Int64
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/clusters") && !strings.HasSuffix(r.URL.Path, "/inputmanifests") {
			reads.Add(1)
			http.Error(w, "only the list is served", http.StatusForbidden)
			return
		}
		page := pages.Add(1)
		fmt.Fprintf(w, `{"metadata": {"continue": "%d"}, "items": [{"id": "c%[1]d", "metadata": {"namespace": "n", "name": "m%[1]d"}}]}`, page)
	}))
	defer endless.Close()
	env := server.Env()
	env["RHCS_URL"], env["KUBE_HOST"], env["KUBE_CONFIG_PATH"] = endless.URL, endless.URL, ""

	output, code := run(t, env, "export", "--out", t.TempDir(), "--type", "rosa_machine_pool", "--type", "claudie_input_manifest", "--type", "tmc_cluster")
	assert.Equal(t, 1, code)
	assert.Equal(t, 2, strings.Count(output, "the list does not end"), output)
	assert.Contains(t, output, "Exported 1 object", "the system that works")
	assert.Zero(t, reads.Load())
}

func TestExportPrintsAServersErrorAsText(t *testing.T) {
	t.Parallel()
	server, world := acctest.StartWorld(t, sim.Options{})
	server.Fault(sim.Fault{Kind: sim.Error, System: world.ROSA.Name(), Status: http.StatusForbidden, Count: sim.Always, Message: "no\x1b[2J\u202e\r\n::error::forged"})
	output, code := run(t, server.Env(), "export", "--out", t.TempDir(), "--type", "rosa_machine_pool")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "no?[2J? : :error::forged")
}
