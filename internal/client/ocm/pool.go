package ocm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Kind is the route that a cluster's pools live under.
type Kind string

// ROSA's two architectures.
const (
	Classic Kind = "machine_pools"
	Hosted  Kind = "node_pools"
)

// PoolRef names a pool.
type PoolRef struct {
	Kind          Kind
	Cluster, Name string
}

// family is the pools of one cluster.
type family struct {
	kind    Kind
	cluster string
}

func (r PoolRef) family() family { return family{r.Kind, r.Cluster} }
func (r PoolRef) path() string   { return r.family().path() + client.Path(r.Name) }
func (f family) path() string    { return client.Path("clusters", f.cluster, string(f.kind)) }

func (f family) pool(name string) PoolRef {
	return PoolRef{Kind: f.kind, Cluster: f.cluster, Name: name}
}

// Pool is a pool of either kind. In a pool to be created, the zero value of a
// fixed field leaves the choice to the server.
type Pool struct {
	PoolRef
	Size   Size
	Labels map[string]string
	Taints []Taint

	// These are fixed at creation.
	InstanceType   string
	Zones, Subnets []string
	DiskGiB        int
	SecurityGroups []string
	// Tags, as read, include the cluster's.
	Tags         map[string]string
	Spot         bool
	MaxSpotPrice float64

	// The rest is for hosted pools. These can change.
	AutoRepair                    bool
	TuningConfigs, KubeletConfigs []string
	Rollout                       Rollout
	// DrainMinutes is nil to leave it to the server. A pool that was read has it.
	DrainMinutes *int

	// These are fixed.
	MetadataTokens, ImageType            string
	ReservationID, ReservationPreference string

	// Version is such as 4.17.3. Only an upgrade changes it.
	Version string
	// ChannelGroup is the cluster's, which a create needs to name the version.
	ChannelGroup string

	// These are only read.
	InstanceProfile   string
	AvailableUpgrades []string
	Status            Status
	RolloutType       string
	// Marked says that the pool has the [marks.PoolDeleting], which Labels leaves out.
	Marked bool
}

// Deleting reports whether a hosted pool is on its way out.
func (p *Pool) Deleting() bool {
	state := strings.ToLower(p.Status.State.Value)
	return p.Marked || strings.HasPrefix(state, "delet") || state == "uninstalling"
}

// Untainted is how many replicas the pool guarantees to the cluster's own workloads.
func (p *Pool) Untainted() int {
	if len(p.Taints) > 0 {
		return 0
	}
	return p.Size.Min
}

// Size is a fixed count, where Min equals Max, or the bounds of autoscaling.
type Size struct {
	Autoscaled bool
	Min, Max   int
}

// Replicas is a fixed size.
func Replicas(n int) Size { return Size{Min: n, Max: n} }

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

// Rollout says how many nodes are replaced at a time. Its zero value leaves that alone.
type Rollout struct{ MaxSurge, MaxUnavailable string }

// NewRollout fills in the defaults. OCM wants one unit in both values, so a zero gets the other's.
func NewRollout(surge, unavailable string) Rollout {
	surge, unavailable = cmp.Or(surge, DefaultMaxSurge), cmp.Or(unavailable, DefaultMaxUnavailable)
	inUnitOf := func(value, other string) string {
		switch {
		case value != "0" && value != "0%":
			return value
		case strings.HasSuffix(other, "%"):
			return "0%"
		}
		return "0"
	}
	return Rollout{inUnitOf(surge, unavailable), inUnitOf(unavailable, surge)}
}

// Status is what a hosted pool says of its nodes.
type Status struct {
	Nodes int `json:"current_replicas"`
	// Message is empty once the pool has settled.
	Message string `json:"message"`
	// State is in OCM's specification, with no list of values.
	State struct {
		Value string `json:"value"`
	} `json:"state"`
}

// Field is a part of a pool that an update can change.
type Field string

// The fields, named as a user knows them.
const (
	FieldSize           Field = "replicas or autoscaling"
	FieldLabels         Field = "labels"
	FieldTaints         Field = "taints"
	FieldAutoRepair     Field = "auto_repair"
	FieldTuningConfigs  Field = "tuning_configs"
	FieldKubeletConfigs Field = "kubelet_configs"
	FieldDrain          Field = "node_drain_grace_period"
	FieldRollout        Field = "management_upgrade"
)

// Differences lists the fields that an update must send to turn have into want.
func Differences(have, want *Pool) []Field {
	var fields []Field
	for field, same := range map[Field]bool{
		FieldSize:           have.Size == want.Size,
		FieldLabels:         maps.Equal(have.Labels, want.Labels),
		FieldTaints:         SameItems(have.Taints, want.Taints),
		FieldAutoRepair:     have.AutoRepair == want.AutoRepair,
		FieldTuningConfigs:  SameItems(have.TuningConfigs, want.TuningConfigs),
		FieldKubeletConfigs: SameItems(have.KubeletConfigs, want.KubeletConfigs),
		FieldDrain:          want.DrainMinutes == nil || (have.DrainMinutes != nil && *have.DrainMinutes == *want.DrainMinutes),
		FieldRollout:        have.Rollout == want.Rollout || want.Rollout == Rollout{},
	} {
		if !same {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// SameItems compares two lists as sets, since OCM gives their order no meaning.
func SameItems[T comparable](a, b []T) bool {
	set := func(items []T) map[T]bool {
		s := make(map[T]bool, len(items))
		for _, item := range items {
			s[item] = true
		}
		return s
	}
	return maps.Equal(set(a), set(b))
}
