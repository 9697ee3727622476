package drain

import (
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

// Settings are the drain block.
type Settings struct {
	// Timeout is for each batch of Nodes.
	Timeout           time.Duration
	ContinueOnTimeout bool
	OnNoRoom          NoRoom
	BatchSize         int
	// MaxUnavailable is the budget of a workload that has no PodDisruptionBudget.
	MaxUnavailable    share.Share
	StartFirst        bool
	EvictJobs         bool
	EvictUnmanaged    bool
	LoadBalancerDelay time.Duration
	// StartupTaints are the user's own, beside the well-known ones.
	StartupTaints []string
}

// NoRoom says what becomes of a pod that fits on no other Node.
type NoRoom string

// The values of on_no_room.
const (
	FailOnNoRoom     NoRoom = "fail"
	WaitOnNoRoom     NoRoom = "wait"
	ContinueOnNoRoom NoRoom = "continue"
)

// Nodes are those of an object during one retirement, by name.
type Nodes struct {
	// Leaving go now, and Later in a later retirement.
	Leaving, Later []string
	// Successors take over from Leaving. Staying are the rest.
	Successors, Staying []string
	// Back says that the retirement undoes a rollout.
	Back bool
}

type set map[string]bool

func setOf(lists ...[]string) set {
	s := set{}
	for _, list := range lists {
		for _, item := range list {
			s[item] = true
		}
	}
	return s
}
