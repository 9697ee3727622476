package rosa

import (
	"context"
	"regexp"

	"github.com/hashicorp/go-cty/cty"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// graviton matches the names of AWS's Arm types, for a catalogue that gives no architecture.
var graviton = regexp.MustCompile(`^(a1|[a-z]+\d+g[a-z]*)\.`)

func classicSuccessors(ctx context.Context, meta any, prior, planned cty.Value) forecast.Successors {
	option := forecast.Option{Type: newMachineType(ctx, meta, machineTypeKey, prior, planned)}
	zone, subnet := attr.At(planned, zoneKey), attr.At(planned, subnetKey)
	staysInSubnet := subnet.String() != "" && subnet.String() == attr.At(prior, subnetKey).String()
	staysInAll := attr.At(prior, multiZoneKey).Bool() && attr.At(planned, multiZoneKey).Bool()
	if !staysInSubnet && !staysInAll {
		option.Zones = []string{zone.String()}
	}
	return forecast.Successors{Options: []forecast.Option{option}, Was: marksOf(prior), Will: marksOf(planned)}
}

func hostedSuccessors(ctx context.Context, meta any, prior, planned cty.Value) forecast.Successors {
	option := forecast.Option{Type: newMachineType(ctx, meta, nodePoolKey+"."+instanceTypeKey, prior, planned)}
	if len(lifecycle.ChangeOf(subnetKey)(prior, planned)) > 0 {
		option.Zones = []string{""}
	}
	return forecast.Successors{Options: []forecast.Option{option}, Was: marksOf(prior), Will: marksOf(planned), Renamed: forecast.Renaming{Labels: []string{hostedPoolLabel}}}
}

// newMachineType is nil if the type stays as it is.
func newMachineType(ctx context.Context, meta any, path string, prior, planned cty.Value) *forecast.MachineType {
	if len(lifecycle.ChangeOf(path)(prior, planned)) == 0 {
		return nil
	}
	t := &forecast.MachineType{Name: attr.At(planned, path).String()}
	c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
	if err != nil {
		return t
	}
	if offered, found := c.MachineType(ctx, t.Name); found {
		t.CPUs, t.Bytes, t.NoGPU = int64(offered.CPU.Value), int64(offered.Memory.Value), offered.Category != "accelerated_computing"
		switch {
		case offered.Architecture != "":
			t.Arch = offered.Architecture
		case graviton.MatchString(t.Name):
			t.Arch = "arm64"
		default:
			t.Arch = "amd64"
		}
	}
	return t
}

func marksOf(pool cty.Value) forecast.Marks {
	labels, taints := attr.At(pool, labelsKey), attr.At(pool, taintsKey)
	marks := forecast.Marks{Labels: labels.StringMap(), Unknown: !labels.Value().IsWhollyKnown()}
	if taints.Value().IsWhollyKnown() {
		for _, t := range rawTaints(taints) {
			marks.Taints = append(marks.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
		}
	}
	return marks
}
