package aws

import (
	"encoding/json"
	"strings"
	"time"
)

// The SDK has a request type and a reply type for each part of a fleet, alike
// in their field names. The types here stand for both, and [convert] copies by name.

// Ref says which fleet, and where.
type Ref struct{ Region, ID string }

// The types of fleet.
const (
	Maintain = "maintain"
	Request  = "request"
	Instant  = "instant"
)

// State is a fleet's state. It says nothing about capacity.
type State string

// The states that decide something.
const (
	StateSubmitted          State = "submitted"
	StateActive             State = "active"
	StateModifying          State = "modifying"
	StateFailed             State = "failed"
	StateDeleted            State = "deleted"
	StateDeletedRunning     State = "deleted_running"
	StateDeletedTerminating State = "deleted_terminating"
)

// Deleted covers the states in which instances still run or are ending, too.
func (s State) Deleted() bool { return strings.HasPrefix(string(s), string(StateDeleted)) }

// The values of a fleet's activity status, which may also be absent.
const (
	ActivityLaunching   = "pending_fulfillment"
	ActivityTerminating = "pending_termination"
	ActivityFulfilled   = "fulfilled"
	ActivityError       = "error"
)

// Spec is what a fleet is asked to be.
type Spec struct {
	Type                             string
	Context                          string    `json:",omitzero"`
	ExcessCapacityTerminationPolicy  string    `json:",omitzero"`
	ReplaceUnhealthyInstances        bool      `json:",omitzero"`
	TerminateInstancesWithExpiration bool      `json:",omitzero"`
	ValidFrom, ValidUntil            time.Time `json:",omitzero"`
	LaunchTemplateConfigs            []TemplateConfig
	Target                           Target          `json:"TargetCapacitySpecification"`
	SpotOptions                      SpotOptions     `json:",omitzero"`
	OnDemandOptions                  OnDemandOptions `json:",omitzero"`
}

// Fleet is a fleet as EC2 shows it.
type Fleet struct {
	Spec
	ID                        string `json:"FleetId"`
	State                     State  `json:"FleetState"`
	ActivityStatus            string
	CreateTime                time.Time
	ClientToken               string
	FulfilledCapacity         float64
	FulfilledOnDemandCapacity float64
	// Instances and Errors are the outcome of an instant fleet's one launch.
	Instances []Launched
	Errors    []LaunchError
	Tags      map[string]string `json:"-"`
}

// Target is the capacity asked for, in the fleet's own units.
type Target struct {
	Total       int    `json:"TotalTargetCapacity"`
	OnDemand    *int   `json:"OnDemandTargetCapacity"`
	Spot        *int   `json:"SpotTargetCapacity"`
	DefaultType string `json:"DefaultTargetCapacityType"`
	UnitType    string `json:"TargetCapacityUnitType"`
}

// TemplateConfig is a launch template and the pools to launch it in.
type TemplateConfig struct {
	Template  Template `json:"LaunchTemplateSpecification"`
	Overrides []Override
}

// Template is a version of a launch template.
type Template struct {
	ID      string `json:"LaunchTemplateId,omitzero"`
	Name    string `json:"LaunchTemplateName,omitzero"`
	Version string
}

// Override is one pool, or several by their attributes.
type Override struct {
	AvailabilityZone, InstanceType, MaxPrice, SubnetID string  `json:",omitzero"`
	WeightedCapacity                                   float64 `json:",omitzero"`
	Priority                                           *float64
	InstanceRequirements                               *Requirements
}

// Range has no bound where it has nil.
type Range struct{ Min, Max *float64 }

// Requirements select instance types by their attributes.
type Requirements struct {
	VCPUCount, MemoryMiB, MemoryGiBPerVCPU, AcceleratorCount, AcceleratorTotalMemoryMiB        Range `json:",omitzero"`
	BaselineEBSBandwidthMbps, NetworkBandwidthGbps, NetworkInterfaceCount, TotalLocalStorageGB Range `json:",omitzero"`

	AcceleratorManufacturers, AcceleratorNames, AcceleratorTypes, CPUManufacturers      []string `json:",omitempty"`
	InstanceGenerations, LocalStorageTypes, AllowedInstanceTypes, ExcludedInstanceTypes []string `json:",omitempty"`

	BareMetal, BurstablePerformance, LocalStorage string
	RequireHibernateSupport                       bool `json:",omitzero"`

	OnDemandOverLowest int `json:"OnDemandMaxPricePercentageOverLowestPrice,omitzero"`
	SpotOverLowest     int `json:"SpotMaxPricePercentageOverLowestPrice,omitzero"`
	SpotOfOnDemand     int `json:"MaxSpotPriceAsPercentageOfOptimalOnDemandPrice,omitzero"`
}

// Purchase is what the spot and the on-demand options have in common.
type Purchase struct {
	AllocationStrategy                         string
	MaxTotalPrice                              string `json:",omitzero"`
	MinTargetCapacity                          int    `json:",omitzero"`
	SingleAvailabilityZone, SingleInstanceType bool   `json:",omitzero"`
}

// SpotOptions say how spot capacity is bought.
type SpotOptions struct {
	Purchase
	InstanceInterruptionBehavior string
	InstancePoolsToUseCount      int                                   `json:",omitzero"`
	MaintenanceStrategies        struct{ CapacityRebalance Rebalance } `json:",omitzero"`
}

// Rebalance says how a spot instance at risk is replaced.
type Rebalance struct {
	ReplacementStrategy string
	TerminationDelay    int `json:",omitzero"`
}

// OnDemandOptions say how on-demand capacity is bought.
type OnDemandOptions struct {
	Purchase
	CapacityReservationOptions struct{ UsageStrategy string } `json:",omitzero"`
}

// Launched is a group of like instances that an instant fleet started.
type Launched struct {
	InstanceIDs                       []string
	InstanceType, Lifecycle, Platform string
}

// LaunchError is why an instant fleet got nothing, or too little, from one pool.
type LaunchError struct {
	ErrorCode, ErrorMessage    string
	LaunchTemplateAndOverrides struct{ Overrides Override }
}

// Event is an entry of a fleet's history.
type Event struct {
	At                         time.Time
	Type, SubType, Description string
}

// Instance is an instance that has not ended.
type Instance struct {
	ID     string `json:"InstanceId"`
	Type   string `json:"InstanceType"`
	Health string `json:"InstanceHealth"`
	// Stopped and Ending are known only for an instant fleet's instances.
	Stopped, Ending bool
}

// InstanceIDs lists what an instant fleet launched.
func (f *Fleet) InstanceIDs() []string {
	var ids []string
	for _, group := range f.Instances {
		ids = append(ids, group.InstanceIDs...)
	}
	return ids
}

// convert copies between one of our types and the SDK's, by field name in any letter case.
func convert[To any](from any) (to To, err error) {
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	return to, err
}
