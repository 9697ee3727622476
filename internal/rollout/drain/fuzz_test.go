package drain

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// Anyone who may patch a Node can write the mark.
func FuzzMark(f *testing.F) {
	for _, seed := range []string{"", "yes", `{"cordoned":true,"owners":[{"uid":"u","ready":3}]}`, `{"owners":[null],"excluded":1}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := newModel("a")
		m.node("a").Annotations[Mark] = text
		node := workload.Node{Name: "a", Annotations: map[string]string{Mark: text}}
		require.NoError(t, m.ChangeNode(t.Context(), node, cordon(&node)))
		require.NoError(t, Lift(t.Context(), m, []workload.Node{node}))
		require.Equal(t, newModel("a").nodes, m.nodes)
	})
}
