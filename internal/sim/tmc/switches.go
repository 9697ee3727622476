package tmc

import (
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Switches choose what the simulator does where the real API's behaviour is unknown.
type Switches struct {
	// ConditionsBeforeReady gives a busy pool a Ready condition that is FALSE.
	ConditionsBeforeReady bool `json:"conditions_before_ready"`
	// BusyPhase replaces the phase of a pool that is being created or updated.
	BusyPhase string `json:"busy_phase"`
	// StaleReads is how long reads show a pool as it was before a write, or not at all after a create.
	StaleReads sim.Duration `json:"stale_reads"`
	// StaleReady is how long a pool keeps its old status after an update, in the reply too.
	StaleReady sim.Duration `json:"stale_ready"`
	// ReuseDeletingName lets a create take the name of a pool that is still being deleted.
	ReuseDeletingName bool `json:"reuse_deleting_name"`
	// AcceptBadCluster takes a pool for a missing, attached or other-kind cluster, and fails it later.
	AcceptBadCluster bool `json:"accept_bad_cluster"`
	// IgnoredFields are the JSON names in a pool that an update accepts and does not apply.
	IgnoredFields []string `json:"ignored_fields"`
	// RefusedFields are those that an update may not change.
	RefusedFields []string `json:"refused_fields"`
	// NoFailureDomains drops failureDomain from a new pool.
	NoFailureDomains bool `json:"no_failure_domains"`
	// KeepLastPool refuses to delete a cluster's only pool.
	KeepLastPool bool `json:"keep_last_pool"`
	// AnyName lifts the rule that a name is a DNS label.
	AnyName bool `json:"any_name"`
	// MaxNodes is the largest count.
	MaxNodes int64 `json:"max_nodes"`
	// BusyAsConflict makes a busy cluster answer 409, code 10, in place of 400, code 9.
	BusyAsConflict bool `json:"busy_as_conflict"`
	// EchoEmpty keeps a zero count in replies.
	EchoEmpty bool `json:"echo_empty"`
	// SortLists returns volumes and placements in the order of their names.
	SortLists bool `json:"sort_lists"`
	// PageSize is the longest page of a list.
	PageSize int `json:"page_size"`
	// NoTotalCount leaves totalCount out of lists.
	NoTotalCount bool `json:"no_total_count"`
	// NoList answers 501 to lists.
	NoList bool `json:"no_list"`
	// TokenLifetime is how long a login lasts.
	TokenLifetime sim.Duration `json:"token_lifetime"`
}

func defaultSwitches(settle time.Duration) Switches {
	return Switches{
		StaleReads:    sim.Duration(min(settle/4, time.Second)),
		MaxNodes:      1000,
		PageSize:      100,
		TokenLifetime: sim.Duration(30 * time.Minute),
	}
}

// Switch changes switches from Go.
func (a *API) Switch(change func(*Switches)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.switches)
}

// SetSwitches implements [sim.System].
func (a *API) SetSwitches(object []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.switches
	if err := sim.DecodeStrict(object, &next); err != nil {
		return err
	}
	a.switches = next
	return nil
}
