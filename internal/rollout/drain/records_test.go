package drain

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// The drain itself is tested with each strategy, in package rollout.

func TestCountsOfAHugeRolloutFitOnTheLease(t *testing.T) {
	all, movedAt := counts{}, map[workload.Ref]time.Time{}
	var last workload.Ref
	for i := range 20_000 {
		last = workload.Ref{Kind: workload.Deployment, Namespace: "checkout-production", Name: fmt.Sprint("payment-gateway-", i)}
		all[last], movedAt[last] = 3, time.Unix(int64(i), 0)
	}
	text := all.latest(movedAt).String()
	assert.Less(t, len(text), 64<<10)
	assert.Equal(t, 3, parseCounts(text)[last])
}

// Anyone who may change the Lease can write the counts.
func FuzzCounts(f *testing.F) {
	for _, seed := range []string{"", `{"Deployment shop/web":3}`, `{"Cluster.example.com a/b/c":0,"x":1,"a b/c":-1}`, "[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed := parseCounts(text)
		require.Equal(t, parsed, parseCounts(parsed.String()))
	})
}

// Whatever a mark says, an undo removes it, and sets no cordon.
func FuzzMark(f *testing.F) {
	for _, seed := range []string{`{"cordoned":true,"excluded":true,"owners":[{"kind":"ReplicaSet","ready":3}]}`, `{"pinned":true,"unknown":1}`, "garbled"} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, cordoned bool) {
		node := &workload.Node{Unschedulable: cordoned, Annotations: map[string]string{marks.NodeDrain: text}}
		change := treatment{}.changeOf(node, "key")
		if text == "" {
			require.Nil(t, change)
			return
		}
		require.Contains(t, change.Annotations, marks.NodeDrain)
		require.Nil(t, change.Annotations[marks.NodeDrain])
		require.Equal(t, IsCordonedByUs(node), change.Unschedulable != nil)
	})
}
