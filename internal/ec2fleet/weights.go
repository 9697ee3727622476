package ec2fleet

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
)

// scales work out each instance's weight. EC2 shows only the sum of the weights.
type scales struct {
	// planned and former are what the fleet launches after this apply, and what it launched before.
	planned, former recipe
	// recorded has the weights that an unfinished roll noted, by type.
	recorded map[string]float64
	sizeOf   func(ctx context.Context, instanceType string) (aws.Size, error)

	sizes map[string]aws.Size
	// guessed has the weights, by instance, that only the fleet's sum could tell.
	guessed map[string]float64
}

// weigh gives 0 for an instance whose override is gone and was not noted.
func (s *scales) weigh(ctx context.Context, m aws.Member, unit string) (float64, error) {
	pool := aws.Origin{Type: m.Type, Subnet: m.Subnet, Zone: m.Zone}
	fit, override := s.planned.launches(m.Origin)
	if fit == no {
		fit, override = s.former.launches(m.Origin)
	}
	if weight := s.recorded[m.Type]; fit == no && weight > 0 {
		return weight, nil
	}
	for _, r := range []recipe{s.former, s.planned} {
		if fit == no {
			fit, override = r.launches(pool)
		}
	}

	switch bySize := unless(unit, plainUnits) != ""; {
	case bySize && (fit == no || override.InstanceRequirements != nil):
		return s.size(ctx, m.Type, unit)
	case fit == no:
		return 0, nil
	}
	return cmp.Or(override.WeightedCapacity, 1), nil
}

func (s *scales) size(ctx context.Context, instanceType, unit string) (float64, error) {
	size, known := s.sizes[instanceType]
	if !known {
		var err error
		if size, err = s.sizeOf(ctx, instanceType); err != nil {
			return 0, fmt.Errorf("reading the size of %s: %w", instanceType, err)
		}
		s.sizes[instanceType] = size
	}
	if unit == "vcpu" {
		return size.VCPUs, nil
	}
	return size.MiB, nil
}

// guess shares out the capacity that the other instances of one kind do not account for.
// If that is about 1 for each, it assumes that they had no weights. Otherwise it shares by vCPUs.
func (s *scales) guess(unweighed []aws.Member, capacity float64) {
	count, vcpus := float64(len(unweighed)), 0.0
	for _, m := range unweighed {
		vcpus += float64(max(m.VCPUs, 1))
	}
	for _, m := range unweighed {
		s.guessed[m.ID] = capacity * float64(max(m.VCPUs, 1)) / vcpus
		if capacity <= 0 || math.Abs(capacity-count) < max(count/10, 0.01) {
			s.guessed[m.ID] = 1
		}
	}
}
