package ec2

import (
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const usualPageSize = 100

// Switches choose what the simulator does where the real API's behaviour is unknown or depends on the account.
type Switches struct {
	// Capacity is the most that one fleet can get, in its own units. Below zero there is no limit.
	Capacity float64 `json:"capacity"`
	// StaleReads is how long reads show a fleet as it was before a write, or not at all after a create.
	StaleReads sim.Duration `json:"stale_reads"`
	// StaleStatus is how long a modified fleet shows its new values beside its old status and capacity.
	StaleStatus sim.Duration `json:"stale_status"`
	// HistoryLag is how long an event takes to reach the history.
	HistoryLag sim.Duration `json:"history_lag"`
	// PageSize is the longest page of any list. At its default, DescribeInstances gives up to 1,000 if asked to.
	PageSize int `json:"page_size"`
	// ReverseLists returns templates, overrides and sets in the reverse of the order sent.
	ReverseLists bool `json:"reverse_lists"`
	// FillDefaults adds what AWS may fill in: the defaults of instance requirements, a weight of 1, a subnet's zone,
	// the unit type, the epoch for an unset time, and a template's ID beside its name.
	FillDefaults bool `json:"fill_defaults"`
	// ResolveVersions returns $Latest and $Default as the number that they stand for.
	ResolveVersions bool `json:"resolve_versions"`
	// OmitMaxPrice leaves out each override's max price.
	OmitMaxPrice bool `json:"omit_max_price"`
	// DeleteFulfilledRequests deletes a request fleet once it is fulfilled, and leaves its instances running.
	DeleteFulfilledRequests bool `json:"delete_fulfilled_requests"`
	// Hyphenate returns lowestPrice as lowest-price.
	Hyphenate bool `json:"hyphenate"`
	// KeepSplit returns the default type's target as it was sent, not as what the total leaves it.
	KeepSplit bool `json:"keep_split"`
	// NoActivityStatus leaves activityStatus out.
	NoActivityStatus bool `json:"no_activity_status"`
	// OmitUnknownIDs leaves an unknown ID out of DescribeFleets in place of failing the call.
	OmitUnknownIDs bool `json:"omit_unknown_ids"`
	// RefuseSplitChange makes ModifyFleet refuse the on-demand and spot targets.
	RefuseSplitChange bool `json:"refuse_split_change"`
	// PinAliases resolves $Latest and $Default when a fleet is sent its templates, not at each launch.
	PinAliases bool `json:"pin_aliases"`
	// ResetPolicy makes a ModifyFleet that has no termination policy set it to termination.
	ResetPolicy bool `json:"reset_policy"`
	// KeepExcess ends spare instances only after a ModifyFleet that lowers a target, not when termination is merely restored.
	KeepExcess bool `json:"keep_excess"`
	// OmitTemplateTags leaves the launch template's ID and version out of an instance's tags.
	OmitTemplateTags bool `json:"omit_template_tags"`
	// BootTime is how long DescribeInstances shows a new instance as pending.
	BootTime sim.Duration `json:"boot_time"`
	// ShutdownTime is how long DescribeInstances shows an instance as shutting-down, though its fleet no longer counts it.
	ShutdownTime sim.Duration `json:"shutdown_time"`
	// DeleteError, if set, is the code with which DeleteFleets lists every fleet as unsuccessful.
	DeleteError string `json:"delete_error"`
	// DeniedActions are the EC2 actions that the caller's policy lacks.
	DeniedActions []string `json:"denied_actions"`
}

func defaultSwitches(settle time.Duration) Switches {
	return Switches{Capacity: -1, StaleReads: sim.Duration(min(settle/4, time.Second)), PageSize: usualPageSize}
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
