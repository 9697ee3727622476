package workload_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

var writes = map[string]func(context.Context, *workload.Client) error{
	"a Node's change": func(ctx context.Context, c *workload.Client) error {
		return c.EditNode(ctx, &workload.Node{}, func(*workload.Node) *workload.NodeChange { return &workload.NodeChange{Unschedulable: new(true)} })
	},
	"a pod's change": func(ctx context.Context, c *workload.Client) error {
		return c.ChangePod(ctx, &workload.Pod{}, workload.Metadata{})
	},
	"an eviction": func(ctx context.Context, c *workload.Client) error { return c.Evict(ctx, &workload.Pod{}, false) },
	"a note":      func(ctx context.Context, c *workload.Client) error { return c.SetNote(ctx, "key", "text") },
}

func clientOf(t *testing.T, handle func()) *workload.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		handle()
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(server.Close)
	c, err := workload.New("the cluster", kube.Config{Host: server.URL}, client.Options{})
	require.NoError(t, err)
	return c
}

// An undo that read the cluster any sooner would miss the write.
func TestInterruptedWriteReturnsOnceItHasLanded(t *testing.T) {
	for name, write := range writes {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			var landed atomic.Int32
			c := clientOf(t, func() {
				interrupt()
				time.Sleep(50 * time.Millisecond)
				landed.Add(1)
			})
			require.NoError(t, write(ctx, c))
			assert.EqualValues(t, 1, landed.Load())

			require.ErrorIs(t, write(ctx, c), client.ErrInterrupted)
			assert.EqualValues(t, 1, landed.Load(), "no write begins after the interrupt")
		})
	}
}

func TestInterruptedWriteGivesUpOnAClusterThatHangs(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c := clientOf(t, func() {
		interrupt()
		<-t.Context().Done()
	})
	assert.ErrorIs(t, c.SetNote(ctx, "key", "text"), client.ErrInterrupted)
}
