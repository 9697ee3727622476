package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// loadedPool has pods on a pool called old, and as much room on another. The workspace's next apply removes the old one.
func loadedPool(b *testing.B, plane *controlplane.Plane, nodes, batch int, podStart time.Duration, workloads ...controlplane.Workload) (*controlplane.Cluster, metered) {
	server, _ := acctest.StartWorld(b, sim.Options{})
	c, providerBlock := joinPools(b, plane, server, controlplane.Options{PodStart: podStart}, controlplane.Readiness|controlplane.Drain)
	old := joiningPools("old", 1, nodes, fmt.Sprintf("nodes {\ncluster = \"bench\"\ndrain { batch_size = %d }\n}", batch))
	room := joiningPools("new", 1, nodes, judgedByNodes)

	w := ours(b, server.Env(), providerBlock+old)
	w.Apply()
	c.Deploy(workloads...)
	w.Config(providerBlock + old + room).Apply()
	w.Config(providerBlock + room)
	c.ForgetRequests()
	return c, w
}

func BenchmarkDrainBesideKubectl(b *testing.B) {
	const podStart = time.Second
	plane, web := controlplane.Start(b), controlplane.Workload{Name: "web", Replicas: 20, MinAvailable: 19}
	theirs, _ := loadedPool(b, plane, 5, 1, podStart, web)
	c, w := loadedPool(b, plane, 5, 1, podStart, web)

	// Both mostly wait, so they run side by side.
	peer, started := kubectl(b, theirs, "drain", "--selector=pool=old"), time.Now()
	require.NoError(b, peer.Start())
	spent := w.measure(applying...)
	require.NoError(b, peer.Wait(), peer.Stderr)
	peerSeconds := time.Since(started).Seconds()
	for _, drained := range []*controlplane.Cluster{c, theirs} {
		require.Equal(b, web.MinAvailable, drained.Fewest(web.Name))
	}

	figure("Drain and delete 5 Nodes, 20 pods of 1 s, one at a time: seconds", spent.seconds)
	figure("  kubectl drain", peerSeconds)
	atLeast("  times faster than kubectl", peerSeconds/spent.seconds, 3)
	atMost("  times the floor of 20 starts in a row", spent.seconds/(float64(web.Replicas)*podStart.Seconds()), 1.5)
	figure("  Kubernetes calls", float64(len(c.Requests())))
}
