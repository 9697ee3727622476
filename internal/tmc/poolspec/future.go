package poolspec

import (
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// Successors describes the Nodes of a planned spec block. TMC tells nothing of a VM class or an AWS type but its name.
func Successors(prior, planned attr.Config) forecast.Successors {
	changes := func(block string, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool {
			return !attr.Same(prior.Block(block).Attr(key).Value(), planned.Block(block).Attr(key).Value())
		})
	}
	var option forecast.Option
	switch {
	case changes(serviceVsphereKey, classKey):
		option.Type = &forecast.MachineType{KeepsArch: true}
	case changes(vsphereKey, vmConfigKey):
		vm := planned.Block(vsphereKey).Block(vmConfigKey)
		cpus, _ := attr.ParseCount(vm.Attr(cpuKey).String()) // What is not known is 0.
		mib, _ := attr.ParseCount(vm.Attr(memoryKey).String())
		option.Type = &forecast.MachineType{KeepsArch: true, CPUs: cpus, Bytes: mib << 20}
	case changes(awsKey, classKey):
		option.Type = &forecast.MachineType{Name: planned.Block(awsKey).Attr(classKey).String()}
	}
	switch {
	case changes(serviceVsphereKey, failureDomainKey):
		option.Zones = []string{planned.Block(serviceVsphereKey).Attr(failureDomainKey).String()}
	case changes(awsKey, subnetKey, placementKey):
		option.Zones = []string{""}
	case changes(awsKey, zoneKey):
		option.Zones = []string{planned.Block(awsKey).Attr(zoneKey).String()}
	}
	labels := planned.Attr(nodeLabelsKey)
	return forecast.Successors{
		Options: []forecast.Option{option},
		Was:     forecast.Marks{Labels: prior.Attr(nodeLabelsKey).StringMap()},
		Will:    forecast.Marks{Labels: labels.StringMap(), Unknown: !labels.Value().IsWhollyKnown()},
	}
}
