package aws_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

var unknown = aws.Ref{Region: simec2.Region, ID: "fleet-00000000-0000-0000-0000-000000000000"}

type fixture struct {
	acctest.Sim
	*aws.Client
	api *simec2.API
}

func newFixture(t *testing.T, config aws.Config, opts client.Options) fixture {
	server := acctest.StartSim(t, sim.Options{})
	api := simec2.New(server.Server)
	api.Seed()
	for name, value := range server.Env() {
		t.Setenv(name, value)
	}
	c, err := aws.New(t.Context(), config, opts)
	require.NoError(t, err)
	return fixture{Sim: server, Client: c, api: api}
}

func (f fixture) create(ctx context.Context, fleetType string) (*aws.Fleet, error) {
	return f.CreateFleet(ctx, simec2.Region, aws.Spec{
		Type: fleetType, Target: aws.Target{Total: 1, DefaultType: "spot"}, LaunchTemplateConfigs: []aws.TemplateConfig{{Template: aws.Template{Name: "workers", Version: "1"}}},
	}, nil)
}

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	return address
}

func TestOneUnknownIDDoesNotHideTheRestOfABatch(t *testing.T) {
	for _, omit := range []bool{false, true} {
		f := newFixture(t, aws.Config{}, client.Options{})
		f.api.Switch(func(s *simec2.Switches) { s.OmitUnknownIDs = omit })
		refs := []aws.Ref{unknown}
		for range 9 {
			fleet, err := f.create(t.Context(), aws.Instant)
			require.NoError(t, err)
			refs = append(refs, aws.Ref{Region: simec2.Region, ID: fleet.ID})
		}
		var group sync.WaitGroup
		for _, ref := range refs {
			group.Go(func() {
				if fleet, err := f.RefreshFleet(t.Context(), ref, aws.Instant); ref == unknown {
					assert.ErrorIs(t, err, client.ErrNotFound)
				} else if assert.NoError(t, err) {
					assert.Equal(t, ref.ID, fleet.ID)
				}
			})
		}
		group.Wait()
		assert.Contains(t, simec2.Calls(f.Requests(), "DescribeFleets")[0], "FleetId.2", "the reads were merged")
	}
}

func TestThrottlingIsRetriedByOneLayerWithinTheContext(t *testing.T) {
	f := newFixture(t, aws.Config{}, client.Options{})
	f.Fault(sim.Fault{System: simec2.System, Kind: sim.Throttle, Count: sim.Always, RetryAfter: "60"})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, err := f.GetFleet(ctx, unknown, client.Freshness{})
	require.ErrorContains(t, err, "RequestLimitExceeded")
	require.ErrorContains(t, err, "more than the time left")
	assert.Len(t, f.Requests().Calls(), 1, "the SDK must not try again what the transport gave up")
}

func TestRequestsAreCapped(t *testing.T) {
	f := newFixture(t, aws.Config{}, client.Options{RequestsPerSecond: 10, UserAgent: "ours/1"})
	began := time.Now()
	for range 3 {
		_, err := f.create(t.Context(), aws.Maintain)
		require.NoError(t, err)
	}
	assert.GreaterOrEqual(t, time.Since(began), 300*time.Millisecond, "the login counts too")
	assert.Contains(t, f.Requests()[3].Header.Get("User-Agent"), "ours/1 ")
}

func TestCreateThatIsInterruptedAfterALostReplyFindsItsFleet(t *testing.T) {
	for _, fleetType := range []string{aws.Maintain, aws.Instant} {
		f := newFixture(t, aws.Config{}, client.Options{})
		f.api.Switch(func(s *simec2.Switches) { s.StaleReads = sim.Duration(400 * time.Millisecond) })
		f.Fault(sim.Fault{System: simec2.System, Kind: sim.LostReply, Status: http.StatusBadGateway, RetryAfter: "600"})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			assert.Eventually(t, func() bool { return len(f.api.Fleets()) == 1 }, time.Minute, 10*time.Millisecond)
		}()
		fleet, err := f.create(ctx, fleetType)
		require.NoError(t, err)
		require.Len(t, f.api.Fleets(), 1)
		assert.Equal(t, f.api.Fleets()[0].ID, fleet.ID)
	}
}

func TestOnlyEC2sOwnWordMeansNotFound(t *testing.T) {
	for message, reply := range map[string]http.HandlerFunc{
		"is not EC2's answer": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html><body>Sign in</body></html>") },
		"HTTP 404": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"no route"}`, http.StatusNotFound)
		},
		"which is not followed": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"larger than the limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(client.MaxReplyBytes+1))
		},
		"does not advance": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<DescribeFleetsResponse><fleetSet/><nextToken>again</nextToken></DescribeFleetsResponse>")
		},
	} {
		_, err := newFixture(t, aws.Config{EC2Endpoint: serve(t, reply)}, client.Options{}).GetFleet(t.Context(), unknown, client.Freshness{})
		require.ErrorContains(t, err, message)
		assert.NotErrorIs(t, err, client.ErrNotFound)
	}
}

func TestSSOProfile(t *testing.T) {
	f := newFixture(t, aws.Config{}, client.Options{})
	home, asked := t.TempDir(), 0
	portal := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "cached", r.Header.Get("X-Amz-Sso_bearer_token"))
		assert.Contains(t, r.UserAgent(), "ours/1")
		if asked++; asked == 1 {
			http.Error(w, `{"message":"slow down"}`, http.StatusTooManyRequests)
			return
		}
		fmt.Fprintf(w, `{"roleCredentials":{"accessKeyId":%q,"secretAccessKey":%q,"sessionToken":"","expiration":4102444800000}}`, simec2.AccessKey, simec2.SecretKey)
	})
	cache := filepath.Join(home, ".aws", "sso", "cache")
	require.NoError(t, os.MkdirAll(cache, 0o700))
	// The file's name is the SHA-1 of the session's.
	require.NoError(t, os.WriteFile(filepath.Join(cache, "ee0bfd2552fbd840c02cc48b6e823320543c450f.json"), []byte(`{"accessToken":"cached","expiresAt":"2099-01-01T00:00:00Z"}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(home, "config"), []byte("[profile dev]\nsso_session = corp\nsso_account_id = 123456789012\nsso_role_name = dev\n"+
		"[sso-session corp]\nsso_region = us-east-1\nsso_start_url = "+portal.String()+"\n"), 0o600))
	for name, value := range map[string]string{
		"HOME": home, "AWS_CONFIG_FILE": filepath.Join(home, "config"), "AWS_PROFILE": "dev", "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_ENDPOINT_URL_SSO": portal.String(),
	} {
		t.Setenv(name, value)
	}

	var err error
	f.Client, err = aws.New(t.Context(), aws.Config{}, client.Options{UserAgent: "ours/1"})
	require.NoError(t, err)
	_, err = f.create(t.Context(), aws.Maintain)
	require.NoError(t, err)
	assert.Len(t, f.api.Fleets(), 1)
}
