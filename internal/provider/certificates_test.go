package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func listOnce(t *testing.T, kind string) error {
	t.Helper()
	_, err := NewEstate("test").List(t.Context(), "fleetpool_"+kind, listing.Scope{})
	return err
}

func TestTMCCertificatesSavedOnWindows(t *testing.T) {
	server, _ := acctest.StartWorld(t, sim.Options{RequireClientCert: true})
	home, cert, key := t.TempDir(), string(server.Identity.CertPEM), string(server.Identity.KeyPEM)
	setEnv(t, server.Env())
	setEnv(t, env{"HOME": home, "CA_FILE": "~/cert.pem", "CLIENT_AUTH_CERT_FILE": "~/cert.pem", "CLIENT_AUTH_KEY_FILE": "~/key.pem"})
	for name, as := range windowsEncodings {
		saveOnWindows(t, as, home, "cert.pem", cert)
		saveOnWindows(t, as, home, "key.pem", key)
		require.NoError(t, listOnce(t, "tmc_cluster_group"), name)
	}

	t.Setenv("CLIENT_AUTH_KEY_FILE", "LS0tLS1hunter2")
	err := listOnce(t, "tmc_cluster_group")
	require.ErrorContains(t, err, "client_auth_key_file (or CLIENT_AUTH_KEY_FILE) must be the path")
	assert.NotContains(t, err.Error(), "hunter2")

	setEnv(t, env{"CA_CERT": "\ufeff" + cert, "CLIENT_AUTH_CERT": "\ufeff" + cert, "CLIENT_AUTH_KEY": "\ufeff" + key})
	require.NoError(t, listOnce(t, "tmc_cluster_group"))
}

func TestROSATrustsCertificatesAfterAByteOrderMark(t *testing.T) {
	server, _ := acctest.StartWorld(t, sim.Options{})
	setEnv(t, server.Env())
	setEnv(t, env{"RHCS_URL": server.URL, "RHCS_TOKEN_URL": server.URL + simocm.TokenPath, "RHCS_TRUSTED_CAS": "\ufeff" + string(server.Identity.CertPEM)})
	require.NoError(t, listOnce(t, "rosa_machine_pool"))
}
