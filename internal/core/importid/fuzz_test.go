package importid_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
)

func FuzzImportID(f *testing.F) {
	for _, id := range []string{
		"supervisor-1/team-a/demo/batch", "claudie/demo/", " hosted , batch\r\n", "shops", "a//b", "../a", "a/./b/c", "a,b/", "a/,b", "a / /", ",", "/", "", "\xff\u00a0/b",
	} {
		f.Add(id)
	}
	forms := []importid.Form{
		{Parts: []string{"NAME"}},
		{Parts: []string{"CLUSTER_ID", "POOL"}, Separator: ","},
		{Parts: []string{"NAMESPACE", "NAME"}, Separator: "/"},
		{Parts: []string{"MANAGEMENT_CLUSTER", "PROVISIONER", "CLUSTER", "POOL"}, Separator: "/"},
	}
	f.Fuzz(func(t *testing.T, id string) {
		for _, form := range forms {
			parts, err := form.Split(id)
			if err != nil {
				require.ErrorContains(t, err, "does not have the form "+form.String())
				continue
			}
			require.Len(t, parts, len(form.Parts))
			for _, part := range parts {
				// Each becomes one segment of a URL's path.
				require.NotContains(t, []string{"", ".", ".."}, part)
				require.NotContains(t, part, "/")
				require.Equal(t, strings.TrimSpace(part), part)
				require.Contains(t, id, part)
			}
			clean := form.Join(parts...)
			for _, typed := range []string{clean, clean + "/", " " + clean + "\r\n", strings.Join(parts, " "+form.Separator+" ")} {
				again, err := form.Split(typed)
				require.NoError(t, err)
				require.Equal(t, parts, again)
			}
		}
	})
}
