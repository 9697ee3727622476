package ocm

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const pullSecret = "00000000-0000-4000-8000-000000000001:c2VjcmV0"

// answering returns a client whose server gives one answer to all but the check of its address, and the last request.
func answering(t *testing.T, status int, body *string) (*Client, *http.Request) {
	var last http.Request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "page=1&size=1" {
			_, _ = io.WriteString(w, "{}")
			return
		}
		last = *r
		w.WriteHeader(status)
		_, _ = io.WriteString(w, *body)
	}))
	t.Cleanup(server.Close)
	return newClient(t, server.URL, Login{}, pullSecret), &last
}

// thinned returns the object once for each key at any depth, without it and with it null.
func thinned(object map[string]any) (all []map[string]any) {
	for key, value := range object {
		without, variants := maps.Clone(object), []any{nil}
		delete(without, key)
		all = append(all, without)
		if child, ok := value.(map[string]any); ok {
			for _, thin := range thinned(child) {
				variants = append(variants, thin)
			}
		}
		for _, variant := range variants {
			with := maps.Clone(object)
			with[key] = variant
			all = append(all, with)
		}
	}
	return all
}

func TestPoolIsReadWithAnyPartAbsentNullOrNew(t *testing.T) {
	for kind, c := range map[Kind]struct {
		reply string
		want  Pool
	}{
		Classic: {
			`{"instance_type":"m","autoscaling":{"min_replicas":1,"max_replicas":2},"availability_zones":["z"],"root_volume":{"aws":{"size":300,"iops":1}},
			"labels":{"a":""},"taints":[{"key":"k","effect":"NoExecute"}],"aws":{"spot_market_options":{"max_price":0.5}},"new":{"x":[1]}}`,
			Pool{
				InstanceType: "m", Size: Size{true, 1, 2}, Zones: []string{"z"}, DiskGiB: 300, Spot: true, MaxSpotPrice: 0.5,
				Labels: map[string]string{"a": ""}, Taints: []Taint{{Key: "k", Effect: "NoExecute"}},
			},
		},
		Hosted: {
			`{"autoscaling":{"min_replica":1,"max_replica":2},"auto_repair":true,"subnet":"s","availability_zone":"z","status":{"current_replicas":2,"state":{"id":"x"}},
			"aws_node_pool":{"instance_type":"m","root_volume":{"size":300},"capacity_reservation":{"preference":"open"},"spot_market_options":{"max_price":"1e-05"}},
			"version":{"kind":"VersionLink","id":"openshift-v4.17.3-eus","available_upgrades":["4.17.5"]},"node_drain_grace_period":{"value":1.5,"unit":"hours"},
			"management_upgrade":{"type":"Replace","max_surge":"2"},"creation_timestamp":"2024-01-01T00:00:00Z"}`,
			Pool{
				InstanceType: "m", Size: Size{true, 1, 2}, Zones: []string{"z"}, Subnets: []string{"s"}, DiskGiB: 300, Spot: true, MaxSpotPrice: 0.00001,
				AutoRepair: true, DrainMinutes: new(90), RolloutType: "Replace", Rollout: Rollout{"2", "0"}, MetadataTokens: "optional", ImageType: "Default", ReservationPreference: "open",
				Version: "4.17.3", AvailableUpgrades: []string{"4.17.5"}, Status: Status{Nodes: 2},
			},
		},
	} {
		var body string
		var whole map[string]any
		require.NoError(t, json.Unmarshal([]byte(c.reply), &whole))
		ocm, _ := answering(t, http.StatusOK, &body)
		c.want.PoolRef = PoolRef{Kind: kind, Cluster: "c", Name: "p"}
		read := func(object map[string]any) *Pool {
			object["id"] = "p"
			text, err := json.Marshal(object)
			require.NoError(t, err)
			body = string(text)
			pool, err := ocm.GetPool(t.Context(), c.want.PoolRef, client.Freshness{})
			require.NoError(t, err, body)
			return pool
		}
		for _, thin := range thinned(whole) {
			assert.Equal(t, c.want.PoolRef, read(thin).PoolRef)
		}
		assert.Equal(t, &c.want, read(whole))
	}
}

func TestOnlyOCMsOwn404IsNotFound(t *testing.T) {
	for body, notFound := range map[string]bool{
		`{}`: true, `{"kind":"Error","id":"404","reason":"gone"}`: true,
		`{"message":"no route"}`: false, `{"error":"Not Found"}`: false, `null`: false, ``: false, `<html>`: false,
	} {
		ocm, _ := answering(t, http.StatusNotFound, &body)
		if _, err := ocm.GetCluster(t.Context(), "c", 0); notFound {
			assert.ErrorIs(t, err, client.ErrNotFound, body)
		} else {
			require.Error(t, err)
			assert.NotErrorIs(t, err, client.ErrNotFound, body)
		}
	}
}

func TestSuccessThatHoldsNoObjectIsAnError(t *testing.T) {
	for _, body := range []string{`{}`, `null`, `<html>sign in</html>`} {
		ocm, _ := answering(t, http.StatusOK, &body)
		_, err := ocm.GetPool(t.Context(), PoolRef{Kind: Classic, Cluster: "c", Name: "p"}, client.Freshness{})
		assert.Error(t, err, body)
		_, err = ocm.GetCluster(t.Context(), "c", 0)
		assert.Error(t, err, body)
	}
}

func TestListThatNeverAdvancesIsAnError(t *testing.T) {
	ocm, _ := answering(t, http.StatusOK, new(`{"total":2,"items":[{"id":"a"}]}`))
	_, err := ocm.ListPools(t.Context(), Hosted, "c")
	assert.ErrorContains(t, err, "does not advance")
}

func TestNamesStayTextAndAPullSecretStaysSecret(t *testing.T) {
	ocm, last := answering(t, http.StatusForbidden, new(fmt.Sprintf(`{"kind":"Error","reason":"%s may not","operation_id":"op-1"}`, pullSecret)))
	_, err := ocm.GetPool(t.Context(), PoolRef{Kind: Classic, Cluster: "c?x=1", Name: "a#b%"}, client.Freshness{})
	require.EqualError(t, err, "[redacted] may not (HTTP 403, operation ID op-1)")
	assert.Equal(t, "/api/clusters_mgmt/v1/clusters/c%3Fx=1/machine_pools/a%23b%25?fetchUserTagsOnly=true", last.RequestURI)
	assert.Equal(t, "AccessToken "+pullSecret, last.Header.Get("Authorization"))
}
