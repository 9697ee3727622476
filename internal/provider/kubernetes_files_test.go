package provider

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// windowsEncodings are the ways in which Windows editors and PowerShell save text.
var windowsEncodings = map[string]encoding.Encoding{
	"UTF-8":           unicode.UTF8,
	"UTF-8 with mark": unicode.UTF8BOM,
	"UTF-16 LE":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16 BE":       unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// saveOnWindows writes text with CRLF line endings, and returns the path.
func saveOnWindows(t *testing.T, as encoding.Encoding, dir, name, text string) string {
	t.Helper()
	content, err := as.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func kubeconfigText(cluster, user string) string {
	return "current-context: c\ncontexts:\n- {name: c, context: {cluster: c, user: u}}\nclusters:\n- {name: c, cluster: {" + cluster + "}}\nusers:\n- {name: u, user: {" + user + "}}\n"
}

func TestKubernetesFilesSavedOnWindows(t *testing.T) {
	f := startKube(t, sim.Options{RequireClientCert: true})
	for name, as := range windowsEncodings {
		t.Run(name, func(t *testing.T) {
			saveOnWindows(t, as, f.dir, "kube/ca.pem", string(f.Identity.CertPEM))
			saveOnWindows(t, as, f.dir, "key.pem", string(f.Identity.KeyPEM))
			saveOnWindows(t, as, f.dir, "kube/token", f.token+"\n")
			saveOnWindows(t, as, f.dir, "kube/config", kubeconfigText(
				`server: "`+f.URL+`", certificate-authority: ca.pem`, "tokenFile: token, client-certificate: ca.pem, client-key: ~/key.pem"))
			require.NoError(t, f.reach(t, `"config_path": "~/kube/config"`))
		})
	}
	t.Setenv("KUBE_CLIENT_KEY_DATA", "\ufeff"+string(f.Identity.KeyPEM))
	require.NoError(t, f.reach(t, `"host": "URL"`, "KUBE_TOKEN=TOKEN", "KUBE_CLUSTER_CA_CERT_DATA=\ufeffPEM", "KUBE_CLIENT_CERT_DATA=\ufeffPEM"))
}

func TestKubeconfigErrorsQuoteNoSecret(t *testing.T) {
	f := startKube(t, sim.Options{})
	const secret = "hunter2"
	server := `server: "` + f.URL + `", insecure-skip-tls-verify: true`
	good := kubeconfigText(server, "token: "+secret)
	packed := base64.StdEncoding.EncodeToString([]byte(good))
	for name, c := range map[string]struct{ text, cause string }{
		"two users of one name":   {good + "- {name: u, user: {token: hunter2}}\n", `two users named "u"`},
		"broken YAML":             {good + "token: hunter2: x\n", "near line 8"},
		"an unknown anchor":       {kubeconfigText(server, "password: *hunter2"), "not the YAML or JSON of a kubeconfig"},
		"an alias of itself":      {"a: &a [*a]\n" + good, "aliases written out"},
		"aliases of a long text":  {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a]\n" + good, "aliases written out, it is larger than the limit"},
		"another kind":            {"kind: hunter2\n" + good, "not the YAML or JSON of a kubeconfig"},
		"base64":                  {packed, "decode it first"},
		"a key that is no base64": {kubeconfigText(server, "client-key-data: hunter2!"), "is not base64"},
		"a key for a path":        {kubeconfigText(server, "client-certificate: ca.crt, client-key: hunter2"), "client-key must be the path"},
		"a token for a path":      {kubeconfigText(server, "tokenFile: hunter2"), "tokenFile must be the path"},
		"a bad proxy":             {kubeconfigText(server+`, proxy-url: "me:hunter2@127.0.0.1"`, "token: x"), "proxy-url must be a URL"},
		"a bad server":            {kubeconfigText(`server: "https://me:hunter2%@127.0.0.1"`, "token: x"), "server must be a URL"},
		"a plugin's stray output": {kubeconfigText(server, `exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: echo, args: ['{"kind": "hunter2"}']}`), "did not print an ExecCredential"},
		"a removed auth-provider": {kubeconfigText(server, "auth-provider: {name: gcp, config: {access-token: hunter2}}"), `auth-provider "gcp" is not supported`},
	} {
		t.Run(name, func(t *testing.T) {
			path := saveOnWindows(t, unicode.UTF8, f.dir, "config", c.text)
			for _, config := range []kube.Config{{Paths: []string{path}}, {Kubeconfig: []byte(c.text)}} {
				connected, err := kube.New(config, client.Options{})
				if err == nil {
					_, err = claudie.New(connected).ListInputManifests(t.Context())
				}
				require.ErrorContains(t, err, c.cause)
				assert.NotContains(t, err.Error(), secret)
				assert.NotContains(t, err.Error(), packed[:12])
			}
		})
	}
	for _, variable := range []string{"KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"} {
		t.Run(variable+" holds the kubeconfig", func(t *testing.T) {
			t.Setenv(variable, packed)
			err := f.reach(t, "")
			require.ErrorContains(t, err, variable+") must be the path of a readable file")
			assert.NotContains(t, err.Error(), packed[:12])
		})
	}
}

func TestKubeconfigWithOIDCRenewsAndStoresItsToken(t *testing.T) {
	f := startKube(t, sim.Options{})
	jwt := func(left time.Duration) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, time.Now().Add(left).Unix())) + ".c2ln"
	}
	valid := jwt(time.Hour)
	var renewals atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/openid-configuration"):
			sim.WriteJSON(w, http.StatusOK, map[string]string{"token_endpoint": "https://" + r.Host + "/token"})
		case r.URL.Path != "/token" && r.Header.Get("Authorization") == "Bearer "+valid:
			sim.WriteJSON(w, http.StatusOK, struct{}{})
		case r.FormValue("refresh_token") != "first-refresh":
			sim.WriteJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": r.FormValue("refresh_token")})
		case renewals.Add(1) <= 2: // The library tries two ways of sending the client's ID.
			http.Error(w, "busy", http.StatusServiceUnavailable)
		default:
			sim.WriteJSON(w, http.StatusOK, map[string]string{"access_token": "unused", "id_token": valid, "refresh_token": "second-refresh"})
		}
	}))
	defer server.Close()
	ca := saveOnWindows(t, unicode.UTF8BOM, f.dir, "issuer.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	reach := func(clientID, idToken, refreshToken string) error {
		saveOnWindows(t, unicode.UTF8BOM, f.dir, "oidc", kubeconfigText(`server: "`+server.URL+`", certificate-authority: issuer.pem`, fmt.Sprintf(
			"auth-provider: {name: oidc, config: {idp-issuer-url: %q, idp-certificate-authority: %q, client-id: %q, id-token: %q, refresh-token: %q}}",
			server.URL, ca, clientID, idToken, refreshToken)))
		return f.reach(t, `"config_path": "~/oidc"`)
	}

	require.NoError(t, reach("valid", valid, ""))
	assert.Zero(t, renewals.Load())

	require.NoError(t, reach("expired", jwt(-time.Hour), "first-refresh"))
	assert.EqualValues(t, 3, renewals.Load())
	stored, err := os.ReadFile(filepath.Join(f.dir, "oidc"))
	require.NoError(t, err)
	assert.Contains(t, string(stored), "refresh-token: second-refresh")
	assert.Contains(t, string(stored), "idp-certificate-authority: "+ca)

	err = reach("revoked", jwt(-time.Hour), "revoked-refresh")
	require.ErrorContains(t, err, "invalid_grant; log in again")
	assert.NotContains(t, err.Error(), "revoked-refresh")
}
