package kube

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

func FuzzKubeconfigErrorKeepsTheToken(f *testing.F) {
	const token = "s3cret-t0ken"
	f.Add("users:\n- name: a\n  user:\n    token: ", "\n- name: a\n  user: {}\n")
	f.Add("\ufeffusers: [{name: a, user: {token: ", "}]")
	f.Add("users:\r\n- name: a\r\n  user:\r\n    client-key-data: ", "\r\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		// An error does give the names of entries.
		if !strings.HasSuffix(before, "token: ") && !strings.HasSuffix(before, "-data: ") {
			t.Skip()
		}
		if _, err := parseKubeconfig(client.DecodeText([]byte(before + token + after))); err != nil {
			require.NotContains(t, err.Error(), token)
		}
	})
}
