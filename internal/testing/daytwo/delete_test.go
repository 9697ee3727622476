package daytwo_test

import (
	"crypto/tls"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// leaving are the kinds whose objects stay visible while they are deleted.
var leaving = awaited

func TestDeleteThatCannotFinishKeepsStateAndLeavesAWayOut(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("doomed", everyKind...).set(limit(`delete = "` + soon + `"`))
		e.apply().green()
		before := e.snapshot(all)

		// No failed read is taken for a missing object, not even where a wrong URL makes every route a 404.
		for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError, http.StatusNotFound} {
			e.ClearFaults()
			// A pause beyond a read's two minutes ends its retries at once.
			e.faultEverywhere(sim.Fault{Kind: sim.Error, Status: status, RetryAfter: "600"})
			e.apply().red().fails(all, "reading")
		}
		e.destroy("-refresh=false").red().fails(all, "404")
		assert.Len(t, e.workspace.State(), len(all))
		e.ClearFaults()

		// A look-up outside the limit would give up after two minutes, with another message.
		e.faultEverywhere(sim.Fault{Kind: sim.Error, Status: http.StatusServiceUnavailable})
		e.destroy("-refresh=false").red().fails(all, "timed out after "+soon)
		calls := e.Requests().Calls()
		assert.Less(t, calls[len(calls)-1].At.Sub(calls[0].At), time.Minute)
		e.ClearFaults()

		restore := e.dripEveryReply()
		e.destroy("-refresh=false").red().fails(all, "timed out after "+soon)
		restore()
		assert.Equal(t, before, e.snapshot(all))
		assert.Len(t, e.workspace.State(), len(all))

		e.faultEverywhere(sim.Fault{Kind: sim.NeverReady})
		stuck, gone := all.of(leaving...), all.but(leaving...)
		e.destroy().red().fails(stuck, "timed out after "+soon, "stays in state", "run the same command again").spares(gone)
		e.wrote(all, deleted)
		e.lacks(gone)
		e.destroy().red().does(acctest.Delete, stuck).fails(stuck, "timed out after "+soon, "stays in state")

		// The resources are still configured, so an apply must not be content with what is leaving.
		e.apply().red().fails(stuck, "deleting", "timed out after "+soon).does(acctest.Create, gone).warnsAtPlan(stuck, "is being deleted")
		e.keeps(stuck, before)

		e.ClearFaults()
		e.apply().green()
		e.wrote(stuck, created)
		e.serves(all)
	})
}

// dripEveryReply points the workspace at servers that answer a byte at a time, and never finish.
func (e *estate) dripEveryReply() (restore func()) {
	drip := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for began := time.Now(); r.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			if !assert.Less(e.t, time.Since(began), time.Minute, "%s is still being read", r.URL.Path) {
				return
			}
			_, _ = w.Write([]byte(" ")) // A client that has left ends the context.
			_ = http.NewResponseController(w).Flush()
		}
	})
	certificate, err := tls.X509KeyPair(e.Identity.CertPEM, e.Identity.KeyPEM)
	require.NoError(e.t, err)
	plain, secure := httptest.NewServer(drip), httptest.NewUnstartedServer(drip)
	secure.TLS = &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}}
	secure.StartTLS()
	e.t.Cleanup(plain.Close)
	e.t.Cleanup(secure.Close)

	moved, usual := strings.NewReplacer(e.PlainURL, plain.URL, e.Host, secure.Listener.Addr().String()), maps.Clone(e.workspace.Env)
	for name, value := range usual {
		e.workspace.Env[name] = moved.Replace(value)
	}
	kubeconfig, err := os.ReadFile(e.Kube.KubeconfigFile)
	require.NoError(e.t, err)
	e.workspace.WriteFile("dripping.kubeconfig", moved.Replace(string(kubeconfig)))
	e.workspace.Env["KUBE_CONFIG_PATH"] = filepath.Join(e.workspace.Dir, "dripping.kubeconfig")
	return func() { e.workspace.Env = usual }
}

func TestCreateWaitsForANamesakeThatIsBeingDeleted(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		// A fleet or a Platform9 cluster needs no free name.
		all := e.add("again", without(leaving, numbered...)...)
		e.apply().green()
		e.faultEverywhere(sim.Fault{Kind: sim.NeverReady})
		e.destroy().killAfter(all, deleted)
		e.workspace.Forget()

		all.set(limit(`create = "` + soon + `"`))
		refused := e.apply().red().fails(all, "an earlier one of that name is still being deleted", "Apply again once it is gone")
		assert.Empty(t, e.workspace.State())

		imported, waiting := all.of(tmcPool, rosaHosted), all.but(tmcPool, rosaHosted)
		refused.follow("import", imported)
		all.set(limit(""))
		applying := e.apply()
		// OCM does not show whether it took the first delete. TMC does, and needs no second.
		e.await(imported.of(rosaHosted), "another delete", func(r *resource) bool {
			return len(e.Requests().Calls(http.MethodDelete).Where(func(request sim.Request) bool { return strings.Contains(request.Path, r.name) })) > 0
		})
		e.ClearFaults()
		applying.green().does(acctest.Replace, imported).does(acctest.Create, waiting)
		e.wrote(waiting, created)
		e.serves(all)
	})
}
