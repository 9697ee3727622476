package ocm

import (
	"maps"
	"slices"
)

// poolBase is the JSON that both kinds share. With omitzero a nil map or list
// is left out, and an empty one is sent, which clears it.
type poolBase struct {
	Kind     string            `json:"kind"`
	ID       string            `json:"id"`
	Replicas *int              `json:"replicas,omitzero"`
	Labels   map[string]string `json:"labels,omitzero"`
	Taints   []Taint           `json:"taints,omitzero"`
}

type volume struct {
	Size int `json:"size"`
}

func newPoolBase(kind string, p *Pool, fields []Field) poolBase {
	base := poolBase{Kind: kind, ID: p.Name}
	if slices.Contains(fields, FieldSize) && !p.Size.Autoscaled {
		base.Replicas = new(p.Size.Min)
	}
	if slices.Contains(fields, FieldLabels) {
		base.Labels = map[string]string{}
		maps.Copy(base.Labels, p.Labels)
	}
	if slices.Contains(fields, FieldTaints) {
		base.Taints = append([]Taint{}, p.Taints...)
	}
	return base
}

func (b poolBase) pool(f family) *Pool {
	return &Pool{PoolRef: f.pool(b.ID), Size: Replicas(orZero(b.Replicas)), Labels: b.Labels, Taints: b.Taints}
}

// createBody sends the size, the other changeable fields that are set, and the fixed ones.
func createBody(p *Pool) any {
	fields := append(Differences(&Pool{}, p), FieldSize)
	if p.Kind == Hosted {
		return newNodePool(p, append(fields, FieldAutoRepair)).withFixed(p)
	}
	return newMachinePool(p, fields).withFixed(p)
}

// patchBody sends only the fields, since someone else may own the size.
func patchBody(p *Pool, fields []Field) any {
	if p.Kind == Hosted {
		return newNodePool(p, fields)
	}
	return newMachinePool(p, fields)
}

// wirePool is the JSON of one kind of pool.
type wirePool interface{ pool(family) *Pool }

func emptyWirePool(kind Kind) wirePool {
	if kind == Hosted {
		return &nodePool{}
	}
	return &machinePool{}
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
