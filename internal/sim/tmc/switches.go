package tmc

import (
	"fmt"
	"slices"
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
	// NoTransitionTimes leaves lastTransitionTime out of conditions.
	NoTransitionTimes bool `json:"no_transition_times"`
	// ReuseDeletingName lets a create take the name of a pool that is still being deleted.
	ReuseDeletingName bool `json:"reuse_deleting_name"`
	// AcceptBadCluster takes a pool for a missing, attached or other-kind cluster, and fails it later.
	AcceptBadCluster bool `json:"accept_bad_cluster"`
	// IgnoredFields are the JSON names in a pool or cluster that an update accepts and does not apply.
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
	// Provisioners has those of each management cluster. Without it none is listed, and a cluster may name any.
	Provisioners map[string][]string `json:"provisioners"`
	// DeleteFullGroup lets a group that holds clusters be deleted. They move to the default group.
	DeleteFullGroup bool `json:"delete_full_group"`
	// RequireGroup refuses a cluster whose group does not exist.
	RequireGroup bool `json:"require_group"`
	// EchoEmptyStorage gives a Supervisor cluster that has no storage settings an empty object for them.
	EchoEmptyStorage bool `json:"echo_empty_storage"`
	// ClassOnly refuses to build a cluster without a ClusterClass, as vSphere 8 and TKG 2.1 do.
	ClassOnly bool `json:"class_only"`
	// LatePools hides the pools of a cluster's create until the cluster is due to be ready.
	LatePools bool `json:"late_pools"`
	// ManualConnect keeps an attached cluster PENDING until [API.Connect]. Otherwise it connects once its manifest is fetched.
	ManualConnect bool `json:"manual_connect"`
	// Health replaces the health of every ready cluster.
	Health string `json:"health"`
	// KubeconfigStatus replaces the status of every ready cluster's kubeconfig.
	KubeconfigStatus string `json:"kubeconfig_status"`
	// NewClusterRace is how long after a ClusterClass cluster's creation a new pool duplicates its nodePoolLabels.
	NewClusterRace sim.Duration `json:"new_cluster_race"`
	// ClassShowsKind gives a ClusterClass cluster a Supervisor spec on the common route.
	ClassShowsKind bool `json:"class_shows_kind"`
	// DeleteLastClassPool lets a ClusterClass cluster's only pool be deleted.
	DeleteLastClassPool bool `json:"delete_last_class_pool"`
	// ReversePools lists a ClusterClass cluster's newest pool first.
	ReversePools bool `json:"reverse_pools"`
	// HideScaledReplicas makes an autoscaled pool show the count that was last written, not the scaler's.
	HideScaledReplicas bool `json:"hide_scaled_replicas"`
	// BlankVariables are the variables that replies give as "".
	BlankVariables []string `json:"blank_variables"`
	// LegacyNodeTie is [TieLabel], [TieOwnerName] or [TieNone].
	LegacyNodeTie string `json:"legacy_node_tie"`
	// ClassNodeLabel gives the Nodes of a ClusterClass pool the label of VKS, beside their owner's name.
	ClassNodeLabel bool `json:"class_node_label"`
	// HashedSetNames ends a MachineSet's name in 16 characters, as Cluster API did before 1.5.1.
	HashedSetNames bool `json:"hashed_set_names"`
	// TokenLifetime is how long a login lasts.
	TokenLifetime sim.Duration `json:"token_lifetime"`
}

func defaultSwitches(settle time.Duration) Switches {
	return Switches{
		StaleReads:     sim.Duration(min(settle/4, time.Second)),
		NewClusterRace: sim.Duration(min(settle/2, 30*time.Second)),
		LegacyNodeTie:  TieLabel,
		MaxNodes:       1000,
		PageSize:       100,
		TokenLifetime:  sim.Duration(30 * time.Minute),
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
	if !slices.Contains([]string{TieLabel, TieOwnerName, TieNone}, next.LegacyNodeTie) {
		return fmt.Errorf("legacy_node_tie must be %s, %s or %s, not %q", TieLabel, TieOwnerName, TieNone, next.LegacyNodeTie)
	}
	a.switches = next
	return nil
}
