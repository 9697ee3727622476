package rosa_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestCreateWhoseReplyIsLostMakesOnePool(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.ocm.Switch(func(s *simocm.Switches) { s.StaleReads = sim.Duration(600 * time.Millisecond) })
		var pools []any
		for name, fault := range map[string]sim.Fault{
			"gateway": {Kind: sim.LostReply, Status: http.StatusBadGateway}, "cut": {Kind: sim.LostReply}, "dropped": {Kind: sim.Drop},
		} {
			for _, path := range []string{"machine_pools", "node_pools"} {
				fault.Method, fault.Path, fault.Body = http.MethodPost, path, name
				f.inject(fault)
			}
			pools = append(pools, classic(name, gpuTaint), hosted(name, `tuning_configs = ["hugepages"]`))
		}
		f.Env["TF_LOG"] = "DEBUG"
		assert.Contains(t, f.use(pools...).Apply().Text, "retrying")
		delete(f.Env, "TF_LOG")
		assert.Equal(t, []string{"base", "cut", "dropped", "gateway"}, f.ocm.Pools("multi"))
		assert.Equal(t, f.ocm.Pools("multi"), f.ocm.Pools("hosted"))
		assert.Len(t, accepted(f.Requests().Writes()), 2, "only the creates that never landed are sent again with effect")
		f.PlansNothing()
	})
}

func TestPassingFaultsAreOutlastedOnEveryVerb(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
			f.inject(sim.Fault{Kind: sim.Error, Method: method, Status: http.StatusUnauthorized})
			f.inject(sim.Fault{Kind: sim.HTMLError, Method: method})
			f.inject(sim.Fault{Kind: sim.Throttle, Method: method})
		}
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodPatch})
		f.inject(sim.Fault{Kind: sim.LostReply, Method: http.MethodDelete})
		f.inject(sim.Fault{Kind: sim.Error, Path: simocm.TokenPath})

		f.use(hosted("batch")).Apply()
		f.use(hosted("batch", "replicas = 5")).Apply()
		assert.Equal(t, 5, f.ocm.NodePool("hosted", "batch").Status.Nodes)
		f.Destroy()
		assert.Nil(t, f.ocm.NodePool("hosted", "batch"))
	})
}

func TestThrottledSiblingsShareALoginAndAList(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		many := classic("many", "count = 40", `name = "pool-${count.index}"`)
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Body: `"pool-7"`, RetryAfter: "1"})
		f.inject(sim.Fault{Kind: sim.Throttle, Method: http.MethodPost, Count: 8})
		f.use(many).Apply()
		assert.Len(t, f.ocm.Pools("multi"), 41)
		assert.Len(t, f.Requests().Logins(), 2, "one to plan and one to apply")
		posts := f.writesTo(classic("pool-7"))
		assert.GreaterOrEqual(t, posts[1].At.Sub(posts[0].At), time.Second)

		f.ocm.Switch(func(s *simocm.Switches) { s.PageSize = 15 })
		f.use(many).PlansNothing()
		assert.Len(t, f.Requests().Logins(), 1)
		assert.LessOrEqual(t, len(f.Requests().Calls()), 7, "the cluster, three direct reads and three pages")
	})
}

func TestBusyClusterIsWaitedForAndHoldsUpNoOther(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		changed, removed, elsewhere := classic("changed"), classic("removed"), hosted("elsewhere")
		f.use(changed, removed, elsewhere).Apply()
		f.inject(sim.Fault{Kind: sim.Busy, Name: "multi"})
		apply := f.use(changed.with("replicas = 12"), elsewhere.with("replicas = 5")).StartApply()
		acctest.Await(t, "retries", func() bool {
			return len(f.writesTo(changed)) > 1 && len(f.writesTo(removed)) > 1 && len(accepted(f.writesTo(elsewhere))) == 1
		})
		f.ClearFaults()
		apply.Succeeds()
		assert.Equal(t, 12, *f.ocm.MachinePool("multi", "changed").Replicas)
		assert.Nil(t, f.ocm.MachinePool("multi", "removed"))
	})
}

func TestRefusedWriteFailsAtOnceAndKeepsTheOldState(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		batch, odd := hosted("batch"), classic("odd", `subnet_id = "subnet-nope"`)
		f.use(batch).Apply()
		batch = batch.with(`tuning_configs = ["nope"]`, "replicas = 5")
		f.use(batch, odd).ApplyFails(
			"Tuning config with name 'nope' does not exist for cluster 'hosted' (HTTP 400, code CLUSTERS-MGMT-400, operation ID 0000",
			"Failed to find subnet with ID 'subnet-nope'",
		)
		assert.Len(t, f.Requests().Writes(), 2)
		f.holds(batch.address(), map[string]any{"replicas": 4})
		assert.Equal(t, acctest.Actions{batch.address(): acctest.Update, odd.address(): acctest.Create}, f.Plan("-refresh=false"))
	})
}

func TestOnlyARealNotFoundRemovesAPoolFromState(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		a, b := classic("batch"), hosted("web")
		f.use(a, b).Apply()
		for _, faults := range [][]sim.Fault{
			{{Kind: sim.Error, Path: "machine_pools", Status: http.StatusForbidden}, {Kind: sim.HTMLError, Path: "node_pools", Status: http.StatusNotFound}},
			{{Kind: sim.Error, Path: "clusters/multi", Status: http.StatusNotImplemented}, {Kind: sim.HTMLError, Path: "clusters/hosted", Status: http.StatusNotFound}},
		} {
			for _, fault := range faults {
				fault.Count = sim.Always
				f.inject(fault)
			}
			f.ApplyFails("reading machine pool multi,batch", "reading machine pool hosted,web")
			assert.Len(t, f.State(), 2)
			f.ClearFaults()
		}
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "multi"})
		f.inject(sim.Fault{Kind: sim.DeletedElsewhere, Name: "web"})
		assert.Equal(t, acctest.Actions{a.address(): acctest.Create, b.address(): acctest.Create}, f.Plan())
	})
}

func TestTokenThatLapsesDuringAWaitIsRenewed(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.inject(sim.Fault{Kind: sim.NeverReady})
		apply := f.use(hosted("batch")).StartApply()
		f.awaitCalls(http.MethodPost, 1)
		logins := len(f.Requests().Logins())
		f.inject(sim.Fault{Kind: sim.TokenExpiry})
		f.ClearFaults()
		apply.Succeeds()
		assert.Len(t, f.Requests().Logins(), logins+1)
	})
}

func TestHeadersBecomeWarningsOnceEach(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.ocm.Switch(func(s *simocm.Switches) {
			s.Headers = map[string]string{
				"Warning": `299 - "this subnet is nearly full"`, "Deprecation": "2030-01-01", "X-OCM-Deprecation-Message": "use v2", "X-OCM-Field-Deprecation": `{"subnet":"use subnets"}`,
			}
		})
		text := f.use(hosted("a"), hosted("b"), classic("c")).Apply().Text
		for _, warning := range []string{"OCM warns: this subnet is nearly full", "(2030-01-01): use v2", `OCM has deprecated a field: {"subnet":"use subnets"}`} {
			assert.Equal(t, 1, strings.Count(text, warning), warning)
		}
		assert.NotRegexp(t, `OCM [^{]*more similar warning`, text)
	})
}

func TestConnectionKnownOnlyAtApplyIsUsedOverTLS(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.Env["RHCS_TOKEN"] = ""
		provider := func(rest string) string {
			return later("secret", fmt.Sprintf("%q", simocm.ClientSecret)) + fmt.Sprintf(
				"provider \"fleetpool\" {\nrosa {\nurl = %q\ntoken_url = %q\nclient_id = %q\nclient_secret = terraform_data.secret.output\n%s\n}\n}\n",
				f.URL+"/", f.URL+simocm.TokenPath, simocm.ClientID, rest)
		}
		trusting := provider(fmt.Sprintf("trusted_cas = %q", strings.ReplaceAll(string(f.Identity.CertPEM), "\n", "\r\n")))
		f.use(trusting, classic("batch")).Plan()
		assert.Empty(t, f.Requests())

		f.Env["TF_LOG"] = "TRACE"
		log := f.Apply().Text
		require.NotNil(t, f.ocm.MachinePool("multi", "batch"))
		require.Contains(t, log, "API request")
		for _, r := range f.Requests() {
			_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
			assert.False(t, strings.Contains(log, credential), "a credential is in the log")
		}
		delete(f.Env, "TF_LOG")

		f.use(provider(""), classic("batch")).PlanFails("certificate")
		f.use(provider("insecure = true"), classic("batch")).PlansNothing()
	})
}
