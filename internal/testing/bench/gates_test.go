package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// drainingRoll is a fleet that carries an app. The workspace's next apply rolls it, gated each second by the URL that check gives, if any.
func drainingRoll(b *testing.B, instances, pods int, check func(acctest.Sim) string) (acctest.Sim, metered) {
	server, systems := acctest.StartWorld(b, sim.Options{Settle: 2 * time.Second})
	systems.EC2.AddVersion("workers")
	provider, arguments := fmt.Sprintf("workload_cluster {\nname = \"bench\"\nconfig_path = %q\n}\n", systems.Workload.KubeconfigFile), "nodes { cluster = \"bench\" }\n"
	if check != nil {
		provider += fmt.Sprintf("health_check {\nname = \"app\"\nurl = %q\ninterval = \"1s\"\n}\n", check(server))
		arguments += "rollout_checks = [\"app\"]\n"
	}
	config := func(version int) string {
		return "provider \"fleetpool\" {\n" + provider + "}\n" + strings.Replace(rollingFleets(1, instances, 2, version), "rolling_update {", arguments+"rolling_update {", 1)
	}
	w := ours(b, server.Env(), config(1))
	w.Apply()
	require.NoError(b, systems.Workload.Run(workload.App{Name: "web", Replicas: pods, MinAvailable: pods - 1}))
	acctest.Await(b, "the app", func() bool { return systems.Workload.Reports()["web"].Ready == pods })
	w.Config(config(2))
	server.ForgetRequests()
	return server, w
}

func evictionsIn(server acctest.Sim) sim.Requests {
	return server.Requests().Where(func(r sim.Request) bool {
		return strings.HasSuffix(r.Path, "/eviction") && r.Status == http.StatusCreated
	})
}

func BenchmarkGatesThatPass(b *testing.B) {
	_, plain := drainingRoll(b, 10, 20, nil)
	server, gated := drainingRoll(b, 10, 20, func(server acctest.Sim) string { return server.PlainURL + "/checks/healthy/web" })
	// Both mostly wait, so they run side by side.
	var without cost
	var both sync.WaitGroup
	both.Go(func() { without = plain.measure(applying...) })
	with := gated.measure(applying...)
	both.Wait()
	questions := server.Requests().Where(func(r sim.Request) bool { return r.System == sim.Checks })
	require.NotEmpty(b, questions)

	figure("Roll 10 instances with 20 pods, checked each second: seconds", with.seconds)
	figure("  questions", float64(len(questions)))
	atMost("  times the same roll without checks", with.seconds/without.seconds, 1.05)
}

func BenchmarkGateThatGoesBad(b *testing.B) {
	const evictedFirst = 5
	var mu sync.Mutex
	var firstBad time.Time
	server, w := drainingRoll(b, 2, 40, func(server acctest.Sim) string {
		check := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if len(evictionsIn(server)) < evictedFirst {
				return
			}
			if firstBad.IsZero() {
				firstBad = time.Now()
			}
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
		b.Cleanup(check.Close)
		return check.URL
	})
	w.ApplyFails("has failed 3 times in a row")
	mu.Lock()
	defer mu.Unlock()
	ended, evictions := time.Since(firstBad), evictionsIn(server)

	atMost("From a check's first bad answer to the last eviction: seconds", max(0, evictions[len(evictions)-1].At.Sub(firstBad).Seconds()), 5)
	figure("  to the end of the apply", ended.Seconds())
}
