package seed

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

func TestJSONWithEscapesThatYAMLLacks(t *testing.T) {
	const text = `{"tmc": {"cluster_classes": [{"name": "c", "variables": [{"name": "v", "schema": {"type": "string"}}]}],
		"clusters": [{"name": "shop", "management_cluster": "m", "provisioner": "p", "cluster_class": "c", "variables": {"v": "a\/b \ud83d\ude80 c\\/d"}}]}}`
	for _, saved := range []string{text, "\ufeff" + text + "\r\n"} {
		w, err := seeded(t, saved)
		require.NoError(t, err)
		served, err := json.Marshal(w.TMC.ClassCluster(tmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: "shop"}))
		require.NoError(t, err)
		assert.Contains(t, string(served), `"a/b 🚀 c\\/d"`)
	}
	_, err := Parse("seed", []byte(`{"tmc": {"cluster_groups": ["\/\/"]}, "aws": 1}`))
	assert.ErrorContains(t, err, "seed:1:46: aws")
}
