package ec2fleet_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func startMoto(t *testing.T) string {
	log, err := os.Create(filepath.Join(t.TempDir(), "moto.log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), acctest.Tool(t, "moto-5.1.22", "moto_server"), "-H", "127.0.0.1", "-p", "0")
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(os.Environ(), "MOTO_EC2_LOAD_DEFAULT_AMIS=false")
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), log.Close() })
	var url []byte
	acctest.Await(t, "moto to listen", func() bool {
		text, _ := os.ReadFile(log.Name())
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).Find(text)
		return url != nil
	})
	return string(url)
}

// motoProxy corrects the three places where moto is known to differ from AWS on this path.
type motoProxy struct {
	t    *testing.T
	moto string

	mu      sync.Mutex // moto is not safe for calls side by side
	written []simec2.Params
}

var inventedStart = regexp.MustCompile(`<validFrom>[^<]*</validFrom>`)

func (p *motoProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	form, err := io.ReadAll(r.Body)
	assert.NoError(p.t, err)
	params := simec2.ParseParams(string(form))
	if params["Action"] == "CreateFleet" && params["TerminateInstancesWithExpiration"] == "" {
		form = append(form, "&TerminateInstancesWithExpiration=false"...) // moto's default is true.
	}
	status, reply := p.send(r.Header.Get("Authorization"), string(form))
	reply = inventedStart.ReplaceAll(reply, nil)                                                                  // No case sets it.
	reply = bytes.ReplaceAll(reply, []byte(">deleted_terminating</fleetState>"), []byte(">deleted</fleetState>")) // moto never gets there.
	w.WriteHeader(status)
	_, _ = w.Write(reply)

	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Contains(writes, params["Action"]) {
		p.written = append(p.written, params)
	}
}

func (p *motoProxy) send(authorization, form string) (int, []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	req, err := http.NewRequestWithContext(p.t.Context(), http.MethodPost, p.moto, strings.NewReader(form))
	assert.NoError(p.t, err)
	req.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/x-www-form-urlencoded"}}
	resp, err := http.DefaultClient.Do(req)
	if !assert.NoError(p.t, err) {
		return http.StatusNotImplemented, nil
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	assert.NoError(p.t, err)
	assert.Equal(p.t, http.StatusOK, resp.StatusCode, "%s\n%s", form, reply)
	if resp.StatusCode == http.StatusInternalServerError {
		return http.StatusNotImplemented, reply // It would be retried until the timeout.
	}
	return resp.StatusCode, reply
}

// find makes an EC2 call and returns each value of an element in the reply.
func (p *motoProxy) find(form, element string) (values []string) {
	_, reply := p.send("AWS4-HMAC-SHA256 Credential=test/20300101/us-east-1/ec2/aws4_request, SignedHeaders=host, Signature=0", form+"&Version=2016-11-15")
	for _, m := range regexp.MustCompile("<"+element+">([^<]*)").FindAllSubmatch(reply, -1) {
		values = append(values, string(m[1]))
	}
	require.NotEmpty(p.t, values, "%s", reply)
	return values
}

func (p *motoProxy) writes() []simec2.Params {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.written)
}

func TestVendorConfigurationsOnMoto(t *testing.T) {
	t.Parallel()
	acctest.SharedPath(t, "cases/ec2")
	setup := &motoProxy{t: t, moto: startMoto(t)}
	ids := strings.NewReplacer(
		simec2.TemplateID, setup.find("Action=CreateLaunchTemplate&LaunchTemplateName=workers&LaunchTemplateData.ImageId=ami-12c6146b&LaunchTemplateData.InstanceType=m5.large", "launchTemplateId")[0],
		"subnet-0a1b2c3d4e5f60718", setup.find("Action=DescribeSubnets", "subnetId")[0],
	)
	for _, cli := range acctest.Ends {
		t.Run(string(cli), func(t *testing.T) {
			proxy := &motoProxy{t: t, moto: setup.moto}
			server := httptest.NewServer(proxy)
			defer server.Close()
			w := acctest.NewWorkspace(t, cli, map[string]string{
				"AWS_ENDPOINT_URL": server.URL + "/\n", "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
			})
			var config string
			var creates []simec2.Params
			for _, name := range vendorCases {
				create := recorded(t, name).CreateFleet
				for key, value := range create {
					create[key] = ids.Replace(value)
				}
				config, creates = config+ids.Replace(vendorConfig(t, name)), append(creates, create)
			}

			w.Config(config).Apply()
			assertSent(t, creates, proxy.writes())
			state := w.State()
			assert.Equal(t, []string{"mixed workers"}, proxy.find(fmt.Sprint("Action=DescribeTags&Filter.1.Name=key&Filter.1.Value.1=Name&Filter.2.Name=resource-id&Filter.2.Value.1=", state[at("mixed_overrides")].Get("id")), "value"))
			w.PlansNothing()
			importsToEmptyPlan(t, w, proxy.writes)

			w.Destroy()
			for name, instance := range state {
				assert.Contains(t, proxy.find(fmt.Sprint("Action=DescribeFleets&FleetId.1=", instance.Get("id")), "fleetState")[0], "deleted", name)
			}
			assert.Contains(t, proxy.find(fmt.Sprint("Action=DescribeInstances&InstanceId.1=", state[at("instant")].Get("fleet_instance_set.0.instance_ids.0")), "name"), "terminated")
		})
	}
}
