package ocm

import "slices"

// machinePool is a classic pool's JSON.
type machinePool struct {
	poolBase
	InstanceType string              `json:"instance_type,omitempty"`
	Autoscaling  *machineAutoscaling `json:"autoscaling,omitzero"`
	Zones        []string            `json:"availability_zones,omitempty"`
	Subnets      []string            `json:"subnets,omitempty"`
	RootVolume   struct {
		AWS volume `json:"aws"`
	} `json:"root_volume,omitzero"`
	AWS machineAWS `json:"aws,omitzero"`
}

type machineAutoscaling struct {
	Kind string `json:"kind"`
	Min  int    `json:"min_replicas"`
	Max  int    `json:"max_replicas"`
}

type machineAWS struct {
	Kind           string            `json:"kind"`
	SecurityGroups []string          `json:"additional_security_group_ids,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`
	Spot           *machineSpot      `json:"spot_market_options,omitzero"`
}

type machineSpot struct {
	Kind     string  `json:"kind"`
	MaxPrice float64 `json:"max_price,omitempty"`
}

func newMachinePool(p *Pool, fields []Field) *machinePool {
	w := &machinePool{poolBase: newPoolBase("MachinePool", p, fields)}
	if slices.Contains(fields, FieldSize) && p.Size.Autoscaled {
		w.Autoscaling = &machineAutoscaling{Kind: "MachinePoolAutoscaling", Min: p.Size.Min, Max: p.Size.Max}
	}
	return w
}

func (w *machinePool) withFixed(p *Pool) *machinePool {
	w.InstanceType, w.Zones, w.Subnets, w.RootVolume.AWS.Size = p.InstanceType, p.Zones, p.Subnets, p.DiskGiB
	if p.Spot || len(p.SecurityGroups)+len(p.Tags) > 0 {
		w.AWS = machineAWS{Kind: "AWSMachinePool", SecurityGroups: p.SecurityGroups, Tags: p.Tags}
	}
	if p.Spot {
		w.AWS.Spot = &machineSpot{Kind: "AWSSpotMarketOptions", MaxPrice: p.MaxSpotPrice}
	}
	return w
}

func (w *machinePool) pool(f family) *Pool {
	p := w.poolBase.pool(f)
	if a := w.Autoscaling; a != nil {
		p.Size = Size{Autoscaled: true, Min: a.Min, Max: a.Max}
	}
	p.InstanceType, p.Zones, p.Subnets, p.DiskGiB = w.InstanceType, w.Zones, w.Subnets, w.RootVolume.AWS.Size
	p.SecurityGroups, p.Tags = w.AWS.SecurityGroups, w.AWS.Tags
	p.Spot, p.MaxSpotPrice = w.AWS.Spot != nil, orZero(w.AWS.Spot).MaxPrice
	return p
}
