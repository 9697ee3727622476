package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

func TestReturnedPodStopsADrainOnlyIfItsBudgetCanNeverSpareIt(t *testing.T) {
	const line = "1 pod keeps coming back to the cordoned Nodes, and budget shop/broker can lose only 0"
	judged := func(replicas int) *decision {
		broker := workload.Ref{Kind: workload.StatefulSet, Namespace: "shop", Name: "broker"}
		pod := &workload.Pod{Namespace: "shop", Name: "broker-0", UID: "broker-0", Node: "old", Controller: broker, Ready: true}
		l, d := &look{view: workload.NewView()}, &decision{remaining: set{}}
		l.view.Put(pod)
		l.view.Put(&workload.Controller{Ref: broker, Replicas: replicas})
		l.view.Put(&workload.Budget{Namespace: "shop", Name: "broker", Selector: labels.Everything(), Judged: true, Healthy: 2, Needed: 2, Expected: 2})
		l.judgeReturned(d, []*workload.Pod{pod})
		return d
	}

	require.ErrorContains(t, judged(2).stop, line)

	aboutToBeWhole := judged(3)
	require.NoError(t, aboutToBeWhole.stop)
	assert.Equal(t, []string{line}, aboutToBeWhole.holdups)
}
