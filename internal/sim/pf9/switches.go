package pf9

import (
	"errors"
	"net/http"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Switches choose what the simulator does where the real API's behaviour is unknown.
type Switches struct {
	// StaleStatus is how long a status stays as it was after a write, beyond one read.
	StaleStatus sim.Duration `json:"stale_status"`
	// ListLag is how long a new cluster is missing from reads and lists.
	ListLag sim.Duration `json:"list_lag"`
	// OfferLag is how long after a task no upgrade is offered.
	OfferLag sim.Duration `json:"offer_lag"`
	// LateAddons, if not zero, holds the default add-ons back until that long after the first master is up.
	LateAddons sim.Duration `json:"late_addons"`
	// PendingUntilAttached keeps the status of a cluster without nodes at pending, and CreatingUntilAttached its task at creating too.
	PendingUntilAttached  bool `json:"pending_until_attached"`
	CreatingUntilAttached bool `json:"creating_until_attached"`
	// BusyTask replaces the taskStatus of a busy cluster.
	BusyTask string `json:"busy_task"`
	// BusyStatus is the HTTP status of a change to a busy cluster, and MissingStatus that of a missing cluster.
	BusyStatus    int `json:"busy_status"`
	MissingStatus int `json:"missing_status"`
	// FlatErrors writes {"message": ...} without the "error" around it.
	FlatErrors bool `json:"flat_errors"`
	// UniqueNames refuses a second cluster of one name.
	UniqueNames bool `json:"unique_names"`
	// MasterRules changes masters only in a cluster with a virtual IP, and allows five at most.
	MasterRules bool `json:"master_rules"`
	// HideRegistryPassword leaves the password out of replies.
	HideRegistryPassword bool `json:"hide_registry_password"`
	// IgnoredFields are JSON names that a PUT accepts and does not apply.
	IgnoredFields []string `json:"ignored_fields"`
	// AbsentFields are JSON names that replies lack, as they do for an old cluster.
	AbsentFields []string `json:"absent_fields"`
	// SelectorRequired refuses a list of add-ons that names no cluster.
	SelectorRequired bool `json:"selector_required"`
	// ShortKubevirtKey lists KubeVirt's default version as kubevirt, not kubevirtaddon.
	ShortKubevirtKey bool `json:"short_kubevirt_key"`
	// NoCatalog leaves qbert and resmgr out of the catalog.
	NoCatalog bool `json:"no_catalog"`
	// TokenLifetime is how long a login lasts.
	TokenLifetime sim.Duration `json:"token_lifetime"`
}

func defaultSwitches(settle time.Duration) Switches {
	return Switches{
		ListLag:       sim.Duration(min(settle/4, time.Second)),
		BusyStatus:    http.StatusBadRequest,
		MissingStatus: http.StatusBadRequest,
		TokenLifetime: sim.Duration(time.Hour),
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
	if min(next.BusyStatus, next.MissingStatus) < 400 || max(next.BusyStatus, next.MissingStatus) > 599 {
		return errors.New("busy_status and missing_status must be from 400 to 599")
	}
	a.switches = next
	return nil
}
