package ocm

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// What a hosted pool has when its JSON does not say.
const (
	DefaultMetadataTokens = "optional"
	DefaultImageType      = "Default"
	DefaultRolloutType    = "Replace"
	DefaultMaxSurge       = "1"
	DefaultMaxUnavailable = "0"
)

// The capacity reservation preferences.
const (
	ReservationNone = "none"
	ReservationOpen = "open"
	ReservationOnly = "capacity-reservations-only"
)

const versionPrefix = "openshift-v"

// nodePool is a hosted pool's JSON.
type nodePool struct {
	poolBase
	Autoscaling    *nodeAutoscaling `json:"autoscaling,omitzero"`
	AutoRepair     *bool            `json:"auto_repair,omitzero"`
	AWS            nodeAWS          `json:"aws_node_pool"`
	Subnet         string           `json:"subnet,omitempty"`
	Zone           string           `json:"availability_zone,omitempty"`
	ImageType      string           `json:"image_type,omitempty"`
	TuningConfigs  []string         `json:"tuning_configs,omitzero"`
	KubeletConfigs []string         `json:"kubelet_configs,omitzero"`
	Drain          *quantity        `json:"node_drain_grace_period,omitzero"`
	Rollout        nodeRollout      `json:"management_upgrade,omitzero"`
	Version        nodeVersion      `json:"version,omitzero"`
	Status         Status           `json:"status,omitzero"`
}

// nodeAutoscaling has its bounds in the singular, unlike a classic pool's.
type nodeAutoscaling struct {
	Kind string `json:"kind"`
	Min  int    `json:"min_replica"`
	Max  int    `json:"max_replica"`
}

type nodeAWS struct {
	Kind            string            `json:"kind"`
	InstanceType    string            `json:"instance_type"`
	InstanceProfile string            `json:"instance_profile,omitempty"`
	Tags            map[string]string `json:"tags,omitempty"`
	SecurityGroups  []string          `json:"additional_security_group_ids,omitempty"`
	MetadataTokens  string            `json:"ec2_metadata_http_tokens,omitempty"`
	RootVolume      volume            `json:"root_volume,omitzero"`
	Reservation     struct {
		ID         string `json:"id,omitempty"`
		Preference string `json:"preference,omitempty"`
	} `json:"capacity_reservation,omitzero"`
	Spot *nodeSpot `json:"spot_market_options,omitzero"`
}

type nodeSpot struct {
	Kind     string `json:"kind"`
	MaxPrice string `json:"max_price,omitempty"`
}

type quantity struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

type nodeRollout struct {
	Kind           string `json:"kind"`
	Type           string `json:"type,omitempty"`
	MaxSurge       string `json:"max_surge"`
	MaxUnavailable string `json:"max_unavailable"`
}

type nodeVersion struct {
	Kind              string   `json:"kind"`
	ID                string   `json:"id"`
	ChannelGroup      string   `json:"channel_group,omitempty"`
	AvailableUpgrades []string `json:"available_upgrades,omitempty"`
}

// newNodePool always has the instance type, on which the server is said to insist in a PATCH too.
func newNodePool(p *Pool, fields []Field) *nodePool {
	w := &nodePool{poolBase: newPoolBase("NodePool", p, fields), AWS: nodeAWS{Kind: "AWSNodePool", InstanceType: p.InstanceType}}
	if slices.Contains(fields, FieldSize) && p.Size.Autoscaled {
		w.Autoscaling = &nodeAutoscaling{Kind: "NodePoolAutoscaling", Min: p.Size.Min, Max: p.Size.Max}
	}
	if slices.Contains(fields, FieldAutoRepair) {
		w.AutoRepair = new(p.AutoRepair)
	}
	if slices.Contains(fields, FieldTuningConfigs) {
		w.TuningConfigs = append([]string{}, p.TuningConfigs...)
	}
	if slices.Contains(fields, FieldKubeletConfigs) {
		w.KubeletConfigs = append([]string{}, p.KubeletConfigs...)
	}
	if slices.Contains(fields, FieldDrain) {
		w.Drain = &quantity{Value: float64(*p.DrainMinutes)}
	}
	if slices.Contains(fields, FieldRollout) {
		w.Rollout = nodeRollout{Kind: "NodePoolManagementUpgrade", MaxSurge: p.Rollout.MaxSurge, MaxUnavailable: p.Rollout.MaxUnavailable}
	}
	return w
}

func (w *nodePool) withFixed(p *Pool) *nodePool {
	w.Subnet, w.ImageType = cmp.Or(p.Subnets...), p.ImageType
	w.AWS.Tags, w.AWS.SecurityGroups, w.AWS.RootVolume.Size = p.Tags, p.SecurityGroups, p.DiskGiB
	w.AWS.MetadataTokens = cmp.Or(p.MetadataTokens, DefaultMetadataTokens)
	w.AWS.Reservation.ID, w.AWS.Reservation.Preference = p.ReservationID, p.ReservationPreference
	if p.Spot {
		w.AWS.Spot = &nodeSpot{Kind: "AwsNodePoolSpotMarketOptions"}
		if p.MaxSpotPrice != 0 {
			w.AWS.Spot.MaxPrice = strconv.FormatFloat(p.MaxSpotPrice, 'f', -1, 64)
		}
	}
	if p.Version != "" {
		w.Version = nodeVersion{Kind: "Version", ID: versionID(p.Version, p.ChannelGroup), ChannelGroup: p.ChannelGroup}
	}
	return w
}

func (w *nodePool) pool(f family) *Pool {
	p := w.poolBase.pool(f)
	if a := w.Autoscaling; a != nil {
		p.Size = Size{Autoscaled: true, Min: a.Min, Max: a.Max}
	}
	p.InstanceType, p.InstanceProfile, p.DiskGiB = w.AWS.InstanceType, w.AWS.InstanceProfile, w.AWS.RootVolume.Size
	p.Zones, p.Subnets = strings.Fields(w.Zone), strings.Fields(w.Subnet)
	p.SecurityGroups, p.Tags = w.AWS.SecurityGroups, w.AWS.Tags
	if p.Spot = w.AWS.Spot != nil; p.Spot {
		p.MaxSpotPrice, _ = strconv.ParseFloat(w.AWS.Spot.MaxPrice, 64) // No price means the on-demand one.
	}
	p.AutoRepair, p.TuningConfigs, p.KubeletConfigs = orZero(w.AutoRepair), w.TuningConfigs, w.KubeletConfigs
	drain := orZero(w.Drain)
	if strings.HasPrefix(drain.Unit, "hour") {
		drain.Value *= 60
	}
	p.DrainMinutes = new(int(math.Round(drain.Value)))
	p.Rollout, p.RolloutType = NewRollout(w.Rollout.MaxSurge, w.Rollout.MaxUnavailable), cmp.Or(w.Rollout.Type, DefaultRolloutType)
	_, p.Marked = p.Labels[marks.PoolDeleting]
	delete(p.Labels, marks.PoolDeleting)
	p.MetadataTokens, p.ImageType = cmp.Or(w.AWS.MetadataTokens, DefaultMetadataTokens), cmp.Or(w.ImageType, DefaultImageType)
	p.ReservationID, p.ReservationPreference = w.AWS.Reservation.ID, cmp.Or(w.AWS.Reservation.Preference, ReservationNone)
	if p.ReservationID != "" {
		p.ReservationPreference = ReservationOnly // The only one that a reservation allows.
	}
	p.Version, p.AvailableUpgrades, p.Status = RawVersion(w.Version.ID), w.Version.AvailableUpgrades, w.Status
	return p
}

func versionID(raw, channelGroup string) string {
	if channelGroup == "" || channelGroup == "stable" {
		return versionPrefix + raw
	}
	return versionPrefix + raw + "-" + channelGroup
}

// RawVersion turns an ID such as openshift-v4.17.3-fast into 4.17.3. A channel
// group is all letters, where a pre-release such as rc.1 has digits.
func RawVersion(id string) string {
	raw := strings.TrimPrefix(id, versionPrefix)
	if i := strings.LastIndex(raw, "-"); i >= 0 && !strings.ContainsAny(raw[i:], "0123456789") {
		return raw[:i]
	}
	return raw
}
