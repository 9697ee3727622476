package lifecycle

import (
	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// The attributes that name a rollout's health checks, and say what follows its failure.
const (
	ChecksKey    = "rollout_checks"
	OnFailureKey = "rollout_on_failure"
)

// The values of [OnFailureKey].
const (
	Stop     = "stop"
	RollBack = "roll_back"
)

// OnFailure has those values.
var OnFailure = attr.Choice{Stop, RollBack}

// RollsBack reports whether a configuration or a plan asks a failed rollout to go back.
func RollsBack(object cty.Value) bool {
	return OnFailure.Clean(attr.At(object, OnFailureKey).String()) == RollBack
}

// HasChecks reports whether a state or a plan names a health check.
func HasChecks(object cty.Value) bool { return len(attr.At(object, ChecksKey).Items()) > 0 }
