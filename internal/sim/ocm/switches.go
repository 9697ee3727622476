package ocm

import (
	"fmt"
	"net/http"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Switches choose what the simulator does where the real API's behaviour is unknown.
type Switches struct {
	// StaleReads is how long reads show a pool as it was before a write, or not at all after a create.
	StaleReads sim.Duration `json:"stale_reads"`
	// DeletedLingers is how long a deleted hosted pool stays visible.
	DeletedLingers sim.Duration `json:"deleted_lingers"`
	// ShowsDeleting gives a deleted hosted pool a status.state that says so.
	ShowsDeleting bool `json:"shows_deleting"`
	// DeleteIgnoresMinimum lets a delete leave a hosted cluster fewer than two replicas without taints.
	DeleteIgnoresMinimum bool `json:"delete_ignores_minimum"`
	// DefaultDrain is the drain period, in minutes, of a hosted pool that is created without one.
	DefaultDrain int `json:"default_drain"`
	// ConflictStatus answers a taken name, a cluster that is not ready, and the delete of a last pool.
	ConflictStatus int `json:"conflict_status"`
	// WrongKindNotFound answers 404, not 400, to a pool route on the other kind of cluster.
	WrongKindNotFound bool `json:"wrong_kind_not_found"`
	// BareNotFound makes {} the body of every 404.
	BareNotFound bool `json:"bare_not_found"`
	// PatchNeedsInstanceType refuses a hosted pool's PATCH without it.
	PatchNeedsInstanceType bool `json:"patch_needs_instance_type"`
	// SortLists returns taints, security groups and tuning configs sorted.
	SortLists bool `json:"sort_lists"`
	// OmitZero leaves a count of zero out of replies.
	OmitZero bool `json:"omit_zero"`
	// ListsShowSystemTags ignores fetchUserTagsOnly on lists.
	ListsShowSystemTags bool `json:"lists_show_system_tags"`
	// PageSize is the longest page of a list.
	PageSize int `json:"page_size"`
	// UpgradeTakes stands for an upgrade's whole course: it is scheduled for the first half and started for the second.
	UpgradeTakes sim.Duration `json:"upgrade_takes"`
	// ForgetUpgrades takes a completed upgrade policy off the list.
	ForgetUpgrades bool `json:"forget_upgrades"`
	// TokenLifetime is how long an access token lasts.
	TokenLifetime sim.Duration `json:"token_lifetime"`
	// Headers go on every API reply, for warnings and deprecations.
	Headers map[string]string `json:"headers"`
}

func defaultSwitches(settle time.Duration) Switches {
	return Switches{
		StaleReads:     sim.Duration(min(settle/4, time.Second)),
		DeletedLingers: sim.Duration(settle),
		ConflictStatus: http.StatusBadRequest,
		PageSize:       100,
		UpgradeTakes:   sim.Duration(2 * settle),
		TokenLifetime:  sim.Duration(15 * time.Minute),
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
	next.Headers = nil // Or the decoder would merge into the live map.
	if err := sim.DecodeStrict(object, &next); err != nil {
		return err
	}
	if next.PageSize < 1 || next.ConflictStatus/100 != 4 {
		return fmt.Errorf("page_size must be above 0 and conflict_status from 400 to 499, not %d and %d", next.PageSize, next.ConflictStatus)
	}
	if next.Headers == nil {
		next.Headers = a.switches.Headers
	}
	a.switches = next
	return nil
}
