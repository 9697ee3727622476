package acctest

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// Settle is long enough for a write's reply to show a busy phase, and short enough for one poll.
const Settle = 100 * time.Millisecond

// Limit spells a timeout that the sound part of an operation must fit in. It is doubled for the race detector.
func Limit(d time.Duration) string {
	if os.Getenv("FLEETPOOL_FULL") != "" {
		d *= 2
	}
	return d.String()
}

// Sim is a simulator that lives as long as a test.
type Sim struct {
	*sim.Server
	tb testing.TB
}

// StartSim starts a simulator with no system mounted.
func StartSim(tb testing.TB, opts sim.Options) Sim {
	tb.Helper()
	opts.CAFile = filepath.Join(tb.TempDir(), "ca.pem")
	server, err := sim.Start(opts)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = server.Close() })
	return Sim{Server: server, tb: tb}
}

// Fault injects a fault that must be valid.
func (s Sim) Fault(f sim.Fault) {
	s.tb.Helper()
	require.NoError(s.tb, s.Inject(f))
}

// Kill ends the only client with SIGKILL. It waits for the requests that were under way, which would otherwise pass for the next command's.
func (s Sim) Kill(running *Running) Result {
	s.tb.Helper()
	running.Signal(syscall.SIGKILL)
	result := running.Wait()
	Await(s.tb, "the killed command's last requests", s.IsIdle)
	return result
}

// Await blocks until the condition holds, to act at a known point of a running command.
func Await(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	require.Eventually(tb, condition, 2*time.Minute, 20*time.Millisecond, "waiting for %s", what)
}

// StartWorld starts a simulator with all five systems, seeded as the command seeds them.
func StartWorld(tb testing.TB, opts sim.Options) (Sim, world.World) {
	tb.Helper()
	server := StartSim(tb, opts)
	w, err := world.Mount(server.Server)
	require.NoError(tb, err)
	return server, w
}
