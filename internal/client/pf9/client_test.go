package pf9

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

type fixture struct {
	acctest.Sim
	pf9   *simpf9.API
	nodes []string
	// edge is a running cluster on the first node.
	edge string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	server := acctest.StartSim(t, sim.Options{})
	f := &fixture{Sim: server, pf9: simpf9.New(server.Server)}
	f.nodes = f.pf9.Seed()
	f.edge = f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge"}, Masters: f.nodes[:1]})
	return f
}

func clientFor(account string, edits ...func(*Config)) *Client {
	u, _ := url.Parse(account)
	config := Config{AccountURL: u, Username: simpf9.Username, Password: simpf9.Password, Tenant: "service", Region: simpf9.Region}
	for _, edit := range edits {
		edit(&config)
	}
	return New(config, client.Options{})
}

func (f *fixture) inject(fault sim.Fault) {
	fault.System = simpf9.System
	f.Fault(fault)
}

// canned serves a login, and one reply to everything else.
func canned(t *testing.T, status int, body string) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/keystone/") {
			w.Header().Set("X-Subject-Token", "tok-1")
			fmt.Fprint(w, `{"token": {"project": {"id": "p"}}}`)
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return clientFor(server.URL)
}

func newCluster(name string) NewCluster {
	return NewCluster{Settings: Settings{
		Name: Text(name), NodePoolUUID: Text(simpf9.DefaultPool), KubeRoleVersion: Text(simpf9.Versions[0]),
		NetworkPlugin: Text("calico"), ContainersCIDR: Text("10.20.0.0/16"), ServicesCIDR: Text("10.21.0.0/16"),
	}}
}

func TestLogin(t *testing.T) {
	f := newFixture(t)
	for message, edits := range map[string][]func(*Config){
		"": {
			func(*Config) {},
			func(c *Config) { c.Tenant = simpf9.Service.ID },
			func(c *Config) { c.Tenant = "5E41CE00-0000-4000-8000-000000000001" },
			func(c *Config) { c.Region = "regionone" },
		},
		"check the username, the password and the tenant":                                               {func(c *Config) { c.Password = "wrong" }, func(c *Config) { c.Tenant = "nope" }},
		`region "West" has no qbert service; set region (or DU_REGION) to one of ["Infra" "RegionOne"]`: {func(c *Config) { c.Region = "West" }},
		"certificate": {func(c *Config) { c.AccountURL, _ = url.Parse(f.URL) }},
	} {
		for _, edit := range edits {
			if clusters, err := clientFor(f.PlainURL, edit).Clusters(t.Context()); message != "" {
				require.ErrorContains(t, err, message)
			} else {
				require.NoError(t, err)
				assert.Len(t, clusters, 1)
			}
		}
	}
	f.pf9.Switch(func(s *simpf9.Switches) { s.NoCatalog = true })
	hosts, err := clientFor(f.PlainURL, func(c *Config) { c.Region = "West" }).Hosts(t.Context())
	require.NoError(t, err)
	assert.Len(t, hosts, 6)
}

func TestTokenIsRenewedBeforeItExpires(t *testing.T) {
	f := newFixture(t)
	f.pf9.Switch(func(s *simpf9.Switches) { s.TokenLifetime = sim.Duration(time.Second) })
	c := clientFor(f.PlainURL)
	acctest.Await(t, "a second login with no request that a 401 could answer", func() bool {
		_, err := c.Project(t.Context())
		return err == nil && len(f.Requests().Logins()) > 1
	})
}

func TestTokenIsNotSentToAPlainEndpointOfASecureAccount(t *testing.T) {
	var g grant
	require.NoError(t, json.Unmarshal([]byte(`{"catalog": [{"name": "qbert", "endpoints": [{"region_id": "R", "url": "http://127.0.0.1/qbert/v3/"}]}]}`), &g))
	_, err := g.base(Config{AccountURL: &url.URL{Scheme: "https"}, Region: "R"}, qbert)
	require.ErrorContains(t, err, "not sent without TLS")
}

func TestOddRepliesNeverReadAsAMissingCluster(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, message string
	}{
		{400, `{"message": "flat"}`, "flat (HTTP 400)"},
		{404, `{"error": {"message": "nested"}}`, "nested (HTTP 404)"},
		{404, `<html>proxy</html>`, "<html>proxy</html>"},
		{200, `{"error": {"message": "in a success"}}`, "in a success"},
		{200, `{}`, "does not hold the cluster"},
		{200, `null`, "does not hold the cluster"},
	} {
		_, err := canned(t, c.status, c.body).Cluster(t.Context(), "id", client.Freshness{})
		require.ErrorContains(t, err, c.message)
		require.NotErrorIs(t, err, ErrNoCluster)
	}
	_, err := canned(t, 200, `null`).Clusters(t.Context())
	require.ErrorContains(t, err, "is not a list")
	_, err = canned(t, 200, "client-key-data: [secret").Kubeconfig(t.Context(), "id", AuthToken)
	require.EqualError(t, err, "the reply is not a kubeconfig")
}

func TestMissingClusterIsGoneUnderEitherStatus(t *testing.T) {
	f := newFixture(t)
	for _, status := range []int{400, 404} {
		f.pf9.Switch(func(s *simpf9.Switches) { s.MissingStatus, s.FlatErrors = status, status == 404 })
		_, err := clientFor(f.PlainURL).Cluster(t.Context(), "../nodes", client.Freshness{})
		require.ErrorIs(t, err, ErrNoCluster)
	}
}

func TestVersionsAreSortedByNumber(t *testing.T) {
	versions, err := canned(t, 200, string(acctest.Shared(t, "cases/pf9/role-versions.json"))).Versions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"1.27.10-pmk.96", "1.27.10-pmk.104", "1.28.6-pmk.26"}, versions)
}

func TestCreateMakesOneClusterWhateverIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		fault sim.Kind
		lag   time.Duration
		posts int
	}{"after the commit": {sim.LostReply, time.Minute, 1}, "before it": {sim.Drop, 0, 2}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.pf9.Switch(func(s *simpf9.Switches) { s.ListLag = sim.Duration(time.Second) })
			f.inject(sim.Fault{Kind: c.fault, Method: http.MethodPost})
			api := clientFor(f.PlainURL)
			api.Lag = c.lag
			id, err := api.CreateCluster(t.Context(), newCluster("new"))
			require.NoError(t, err)
			require.Len(t, f.pf9.Clusters("new"), 1)
			assert.Equal(t, f.pf9.Clusters("new")[0].ID, id)
			assert.Len(t, f.Requests().Writes(), c.posts)

			_, err = api.CreateCluster(t.Context(), newCluster("new"))
			require.ErrorContains(t, err, "another resource in this run")
		})
	}
}

func TestBusyClusterIsWaitedForWithoutHoldingUpOthers(t *testing.T) {
	for _, status := range []int{400, 409, 500} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			f := newFixture(t)
			calm := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "calm"}, Masters: f.nodes[1:2]})
			f.pf9.Switch(func(s *simpf9.Switches) { s.BusyStatus = status })
			f.inject(sim.Fault{Kind: sim.Busy, Name: "edge"})
			c, done := clientFor(f.PlainURL), make(chan error, 1)
			go func() { done <- c.Attach(t.Context(), f.edge, nil, f.nodes[2:3]) }()
			acctest.Await(t, "three refusals", func() bool { return len(f.Requests().Writes()) >= 3 })
			require.NoError(t, c.Attach(t.Context(), calm, nil, f.nodes[3:4]))
			f.ClearFaults()
			require.NoError(t, <-done)
			assert.Equal(t, f.nodes[2:3], f.pf9.Clusters("edge")[0].Workers)

			require.ErrorContains(t, c.Attach(t.Context(), f.edge, nil, f.nodes[3:4]), "already belongs to cluster calm")
		})
	}
}

func TestRefusalsOfAnIdleClusterEndQuickly(t *testing.T) {
	f := newFixture(t)
	for status, tries := range map[int]int{400: 2, 403: 1, 501: 1} {
		f.ClearFaults()
		f.ForgetRequests()
		f.inject(sim.Fault{Kind: sim.Error, Path: "/attach", Status: status, Count: sim.Always})
		require.ErrorContains(t, clientFor(f.PlainURL).Attach(t.Context(), f.edge, nil, f.nodes[1:2]), fmt.Sprint("HTTP ", status))
		assert.Len(t, f.Requests().Writes(), tries, status)
	}
}

func TestAddonOnItsWayOutIsOutwaited(t *testing.T) {
	f := newFixture(t)
	f.pf9.Switch(func(s *simpf9.Switches) { s.ShortKubevirtKey = true })
	c := clientFor(f.PlainURL)
	for _, spec := range []AddonSpec{{Name: "coredns"}, {Name: "coredns", Enabled: true, Params: map[string]string{"dnsDomain": "edge.local"}}, {Name: "kubevirt", Enabled: true}} {
		require.NoError(t, c.SetAddon(t.Context(), f.edge, spec))
	}
	got := f.pf9.Clusters("edge")[0].Addons
	assert.Equal(t, map[string]string{"dnsDomain": "edge.local", "dnsMemoryLimit": "170Mi"}, got["coredns"].Params)
	assert.Equal(t, "1.0.0", got["kubevirt"].Version)
	assert.Len(t, f.Requests().Writes(), 3)
	require.ErrorContains(t, c.SetAddon(t.Context(), f.edge, AddonSpec{Name: "luigo", Enabled: true}), "check its name")
}

func TestUpgradeWaitsForTheOfferToReturn(t *testing.T) {
	f := newFixture(t)
	f.pf9.Switch(func(s *simpf9.Switches) { s.OfferLag = sim.Duration(time.Second) })
	c := clientFor(f.PlainURL)
	require.NoError(t, c.Upgrade(t.Context(), f.edge, simpf9.Versions[3], 0))
	require.NoError(t, c.Upgrade(t.Context(), f.edge, simpf9.Versions[3], 0), "it is under way")
	require.NoError(t, c.Upgrade(t.Context(), f.edge, simpf9.Versions[4], 0))
	assert.Equal(t, simpf9.Versions[3], f.pf9.Clusters("edge")[0].Fields["kubeRoleVersion"])
	assert.Len(t, f.Requests().Writes().Where(func(r sim.Request) bool { return r.Status == http.StatusOK }), 2)
}

func TestNodesCanBeCheckedWithoutTheRightToListHosts(t *testing.T) {
	f := newFixture(t)
	f.inject(sim.Fault{Kind: sim.Error, Path: "/resmgr/", Status: http.StatusForbidden})
	require.NoError(t, clientFor(f.PlainURL).WaitFree(t.Context(), f.nodes[1:]))
}

func TestPlaceholderAddressesAreEmpty(t *testing.T) {
	for text, want := range map[string]string{"null": "", "0.0.0.0": "", "": "", "192.0.2.1": "192.0.2.1"} {
		assert.Equal(t, want, Node{PrimaryIP: Text(text)}.IP())
	}
}
