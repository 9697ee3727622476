package ocm

// Link is what names most objects on the wire.
type Link struct {
	Kind string `json:"kind,omitempty"`
	ID   string `json:"id,omitempty"`
	Href string `json:"href,omitempty"`
}

// Common is the JSON that both kinds of pool share.
type Common struct {
	Link
	Replicas *int              `json:"replicas,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Taints   []Taint           `json:"taints,omitempty"`
}

// Taint is a node taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// Volume is a root disk.
type Volume struct {
	Size int `json:"size"`
}

// Value is a number with a unit.
type Value struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

// MachinePool is a classic pool.
type MachinePool struct {
	Common
	InstanceType string             `json:"instance_type,omitempty"`
	Autoscaling  *MachineAutoscaler `json:"autoscaling,omitempty"`
	Zones        []string           `json:"availability_zones,omitempty"`
	Subnets      []string           `json:"subnets,omitempty"`
	RootVolume   struct {
		AWS Volume `json:"aws"`
	} `json:"root_volume,omitzero"`
	AWS MachineAWS `json:"aws,omitzero"`
}

// MachineAutoscaler holds a classic pool's bounds.
type MachineAutoscaler struct {
	Kind string `json:"kind,omitempty"`
	Min  int    `json:"min_replicas"`
	Max  int    `json:"max_replicas"`
}

// MachineAWS is the AWS part of a classic pool.
type MachineAWS struct {
	Kind           string            `json:"kind,omitempty"`
	SecurityGroups []string          `json:"additional_security_group_ids,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`
	Spot           *Spot[float64]    `json:"spot_market_options,omitempty"`
}

// Spot asks for spot instances. The price is a number in a classic pool and text in a hosted one.
type Spot[Price float64 | string] struct {
	Kind     string `json:"kind,omitempty"`
	MaxPrice Price  `json:"max_price,omitempty"`
}

// NodePool is a hosted pool.
type NodePool struct {
	Common
	Autoscaling    *NodeAutoscaler `json:"autoscaling,omitempty"`
	AutoRepair     *bool           `json:"auto_repair,omitempty"`
	AWS            NodeAWS         `json:"aws_node_pool"`
	Subnet         string          `json:"subnet,omitempty"`
	Zone           string          `json:"availability_zone,omitempty"`
	ImageType      string          `json:"image_type,omitempty"`
	TuningConfigs  []string        `json:"tuning_configs,omitzero"`
	KubeletConfigs []string        `json:"kubelet_configs,omitzero"`
	Drain          *Value          `json:"node_drain_grace_period,omitempty"`
	Rollout        Rollout         `json:"management_upgrade,omitzero"`
	Version        VersionLink     `json:"version,omitzero"`
	Status         *Status         `json:"status,omitempty"`
}

// NodeAutoscaler holds a hosted pool's bounds.
type NodeAutoscaler struct {
	Kind string `json:"kind,omitempty"`
	Min  int    `json:"min_replica"`
	Max  int    `json:"max_replica"`
}

// NodeAWS is the AWS part of a hosted pool.
type NodeAWS struct {
	Kind            string            `json:"kind,omitempty"`
	InstanceType    string            `json:"instance_type,omitempty"`
	InstanceProfile string            `json:"instance_profile,omitempty"`
	Tags            map[string]string `json:"tags,omitempty"`
	SecurityGroups  []string          `json:"additional_security_group_ids,omitempty"`
	MetadataTokens  string            `json:"ec2_metadata_http_tokens,omitempty"`
	RootVolume      Volume            `json:"root_volume,omitzero"`
	Reservation     Reservation       `json:"capacity_reservation,omitzero"`
	Spot            *Spot[string]     `json:"spot_market_options,omitempty"`
}

// Reservation is a hosted pool's use of EC2 capacity reservations.
type Reservation struct {
	ID         string `json:"id,omitempty"`
	Preference string `json:"preference,omitempty"`
}

// Rollout is a hosted pool's management_upgrade.
type Rollout struct {
	Kind           string `json:"kind,omitempty"`
	Type           string `json:"type,omitempty"`
	MaxSurge       string `json:"max_surge,omitempty"`
	MaxUnavailable string `json:"max_unavailable,omitempty"`
}

// VersionLink is the version of a pool or cluster.
type VersionLink struct {
	Link
	RawID             string   `json:"raw_id,omitempty"`
	ChannelGroup      string   `json:"channel_group,omitempty"`
	AvailableUpgrades []string `json:"available_upgrades,omitempty"`
}

// Status is what a hosted pool shows of its nodes.
type Status struct {
	Nodes   int    `json:"current_replicas"`
	Message string `json:"message,omitempty"`
	State   struct {
		Value string `json:"value"`
	} `json:"state,omitzero"`
}

// Policy is an upgrade of a hosted pool.
type Policy struct {
	Link
	ClusterID     string `json:"cluster_id,omitempty"`
	NodePoolID    string `json:"node_pool_id,omitempty"`
	ScheduleType  string `json:"schedule_type,omitempty"`
	Schedule      string `json:"schedule,omitempty"`
	MinorUpgrades *bool  `json:"enable_minor_version_upgrades,omitempty"`
	UpgradeType   string `json:"upgrade_type,omitempty"`
	Version       string `json:"version,omitempty"`
	NextRun       string `json:"next_run,omitempty"`
	State         struct {
		Value       string `json:"value"`
		Description string `json:"description,omitempty"`
	} `json:"state,omitzero"`
}

// Gate must be agreed to before an upgrade to a version that starts with VersionPrefix.
type Gate struct {
	Link
	STSOnly          bool   `json:"sts_only"`
	VersionPrefix    string `json:"version_raw_id_prefix"`
	Description      string `json:"description,omitempty"`
	Warning          string `json:"warning_message,omitempty"`
	DocumentationURL string `json:"documentation_url,omitempty"`
}

type agreement struct {
	Link
	Gate Link `json:"version_gate"`
}
