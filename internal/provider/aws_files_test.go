package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const ciRole = "arn:aws:iam::111111111111:role/ci"

// startAWS leaves the SDK's chain with no credentials, and with its default files in a new home.
func startAWS(t *testing.T) (server acctest.Sim, home string) {
	t.Helper()
	server, home = acctest.StartSim(t, sim.Options{}), t.TempDir()
	simec2.New(server.Server)
	setEnv(t, server.Env())
	setEnv(t, env{"HOME": home, "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_CONFIG_FILE": "", "AWS_SHARED_CREDENTIALS_FILE": ""})
	return server, home
}

func setEnv(t *testing.T, variables env) {
	t.Helper()
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

func reachAWS(t *testing.T, block string) error {
	t.Helper()
	connected, err := awsSystem().connect(awsBlockFrom(t, block), client.Options{})
	if err == nil {
		_, err = connected.(*aws.Client).ListFleets(t.Context(), simec2.Region)
	}
	return err
}

func processOutput(extra string) string {
	return fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q%s}`, simec2.AccessKey, simec2.SecretKey, extra)
}

func TestAWSFilesSavedOnWindows(t *testing.T) {
	for name, as := range windowsEncodings {
		t.Run(name, func(t *testing.T) {
			server, home := startAWS(t)
			scratch := t.TempDir()
			setEnv(t, env{"TMPDIR": scratch, "AWS_REGION": "", "AWS_ENDPOINT_URL_EC2": server.URL + "/aws/ec2"})
			saveOnWindows(t, as, home, "ca.pem", string(server.Identity.CertPEM))
			saveOnWindows(t, as, home, "token", simec2.OIDCToken+"\n")
			saveOnWindows(t, as, home, ".aws/config", "[default]\nregion = us-east-1\nca_bundle = ~/ca.pem\n")
			saveOnWindows(t, as, home, ".aws/credentials", "[default]\naws_access_key_id = "+simec2.AccessKey+"\naws_secret_access_key = "+simec2.SecretKey+"\n")
			require.NoError(t, reachAWS(t, "{}"), "the default files")

			t.Setenv("AWS_CA_BUNDLE", "~/ca.pem")
			saveOnWindows(t, as, home, "ci", "[profile ci]\nregion = us-east-1\nweb_identity_token_file = ~/token\nrole_arn = "+ciRole+"\n")
			require.NoError(t, reachAWS(t, `{"profile": "ci", "shared_config_files": ["~/ci"]}`), "a profile's web identity")

			setEnv(t, env{"AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_ROLE_ARN": ciRole, "AWS_WEB_IDENTITY_TOKEN_FILE": "~/token"})
			require.NoError(t, reachAWS(t, "{}"), "a web identity in variables")

			left, err := os.ReadDir(scratch)
			require.NoError(t, err)
			assert.Empty(t, left, "copies of credentials")
		})
	}
}

func TestAWSContainerTokenFileMayEndInANewline(t *testing.T) {
	_, home := startAWS(t)
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "pod-token", r.Header.Get("Authorization"))
		fmt.Fprint(w, processOutput(""))
	}))
	defer agent.Close()
	setEnv(t, env{"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.URL, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": saveOnWindows(t, unicode.UTF8, home, "token", "pod-token\n")})
	require.NoError(t, reachAWS(t, "{}"))
}

func TestAWSErrorsNameTheSettingAndQuoteNoSecret(t *testing.T) {
	const keys = "[default]\naws_access_key_id = a\naws_secret_access_key = hunter2\n"
	for name, c := range map[string]struct {
		env           env
		config, cause string
	}{
		"a token for its file":  {env: env{"AWS_ROLE_ARN": ciRole, "AWS_WEB_IDENTITY_TOKEN_FILE": "eyJ.hunter2.x"}, cause: "AWS_WEB_IDENTITY_TOKEN_FILE) must be the path"},
		"the same in a profile": {config: "web_identity_token_file = hunter2\nrole_arn = " + ciRole, cause: "web_identity_token_file (or"},
		"keys for their file":   {env: env{"AWS_SHARED_CREDENTIALS_FILE": keys}, cause: "AWS_SHARED_CREDENTIALS_FILE) must be the path"},
		"PEM for its file":      {env: env{"AWS_CA_BUNDLE": "-----BEGIN hunter2"}, cause: "AWS_CA_BUNDLE (or the profile's ca_bundle) must be the path"},
		"a chatty process":      {config: "credential_process = echo your key is hunter2", cause: "credential_process must print one JSON object"},
		"no region":             {env: env{"AWS_REGION": ""}, cause: `is not set (profile "default"; read "HOME/.aws/config"; "HOME/.aws/credentials" does not exist)`},
		"no credentials":        {cause: `(profile "default"; read "HOME/.aws/config"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, home := startAWS(t)
			setEnv(t, c.env)
			saveOnWindows(t, unicode.UTF8, home, ".aws/config", "[default]\n"+c.config+"\n")
			err := reachAWS(t, "{}")
			require.ErrorContains(t, err, strings.ReplaceAll(c.cause, "HOME/", home+"/"))
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestAWSCredentialProcessThatFailsForAWhileIsRunAgain(t *testing.T) {
	_, home := startAWS(t)
	// While the file "failures" has lines, a run takes one off and fails.
	script := `cd "$HOME"; if [ -s failures ]; then tail -n +2 failures >rest; mv rest failures; exit 1; fi; echo '` + processOutput(`, "Expiration": "2001-01-01T00:00:00Z"`) + `'`
	saveOnWindows(t, unicode.UTF8, home, ".aws/config", "[default]\ncredential_process = sh "+saveOnWindows(t, unicode.UTF8, home, "process", script))
	connected, err := awsSystem().connect(awsBlockFrom(t, "{}"), client.Options{})
	require.NoError(t, err)
	for _, failures := range []int{1, 4} { // The first login, then a renewal.
		saveOnWindows(t, unicode.UTF8, home, "failures", strings.Repeat("\n", failures))
		_, err = connected.(*aws.Client).ListFleets(t.Context(), simec2.Region)
		require.NoError(t, err)
		left, err := os.ReadFile(filepath.Join(home, "failures"))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}
