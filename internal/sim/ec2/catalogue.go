package ec2

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// instanceType has the attributes that the simulator matches on. It ignores the others, and prices.
type instanceType struct {
	name, cpu         string
	vcpus, gib, ssdGB float64
	gpu               string
}

// builtinTypes are a few real types, smallest first.
var builtinTypes = []instanceType{
	{name: "t3.medium", cpu: "intel", vcpus: 2, gib: 4},
	{name: "c6i.large", cpu: "intel", vcpus: 2, gib: 4},
	{name: "m5.large", cpu: "intel", vcpus: 2, gib: 8},
	{name: "m6a.large", cpu: "amd", vcpus: 2, gib: 8},
	{name: "m6i.large", cpu: "intel", vcpus: 2, gib: 8},
	{name: "m7g.large", cpu: "amazon-web-services", vcpus: 2, gib: 8},
	{name: "r5.large", cpu: "intel", vcpus: 2, gib: 16},
	{name: "c7i.xlarge", cpu: "intel", vcpus: 4, gib: 8},
	{name: "m6a.xlarge", cpu: "amd", vcpus: 4, gib: 16},
	{name: "m6i.xlarge", cpu: "intel", vcpus: 4, gib: 16},
	{name: "m7g.xlarge", cpu: "amazon-web-services", vcpus: 4, gib: 16},
	{name: "g4dn.xlarge", cpu: "intel", vcpus: 4, gib: 16, ssdGB: 125, gpu: "t4"},
	{name: "g5.xlarge", cpu: "amd", vcpus: 4, gib: 16, ssdGB: 250, gpu: "a10g"},
	{name: "m6i.2xlarge", cpu: "intel", vcpus: 8, gib: 32},
	{name: "m5.metal", cpu: "intel", vcpus: 96, gib: 384},
}

func matching(catalogue []instanceType, p Params, architectures []string) []instanceType {
	within := func(name string, n float64) bool {
		return n >= p.Number(name+".Min") && (!p.has(name+".Max") || n <= p.Number(name+".Max"))
	}
	among := func(name, value string) bool {
		return slices.ContainsFunc(p.Values(name), func(pattern string) bool { ok, _ := path.Match(pattern, value); return ok })
	}
	anyOr := func(name, value string) bool { return !p.has(name+".1") || among(name, value) }
	allows := func(name, usual string, is bool) bool {
		choice := cmp.Or(p[name], usual)
		return choice == "included" || is == (choice == "required")
	}
	return slices.DeleteFunc(slices.Clone(catalogue), func(t instanceType) bool {
		architecture, gpus, gpuMaker, gpuKind := "x86_64", 0.0, "", ""
		if t.cpu == "amazon-web-services" {
			architecture = "arm64"
		}
		if t.gpu != "" {
			gpus, gpuMaker, gpuKind = 1, "nvidia", "gpu"
		}
		return slices.Contains([]bool{
			slices.Contains(architectures, architecture), within("VCpuCount", t.vcpus), within("MemoryMiB", t.gib*1024), within("MemoryGiBPerVCpu", t.gib/t.vcpus),
			within("AcceleratorCount", gpus), within("TotalLocalStorageGB", t.ssdGB), anyOr("CpuManufacturer", t.cpu), anyOr("InstanceGeneration", "current"),
			anyOr("AcceleratorName", t.gpu), anyOr("AcceleratorManufacturer", gpuMaker), anyOr("AcceleratorType", gpuKind),
			anyOr("AllowedInstanceType", t.name), !among("ExcludedInstanceType", t.name), allows("LocalStorage", "included", t.ssdGB > 0),
			allows("BareMetal", "excluded", strings.HasSuffix(t.name, ".metal")), allows("BurstablePerformance", "excluded", strings.HasPrefix(t.name, "t")),
		}, false)
	})
}

func (a *API) matchInstanceTypes(r request) (string, *failure) {
	requirements := r.Under("InstanceRequirements")
	if refusal := cmp.Or(checkRequirements(requirements), firstBroken("InvalidParameterValue",
		rule{len(requirements) == 0 || !r.has("ArchitectureType.1") || !r.has("VirtualizationType.1"), "Requirements, an architecture and a virtualization type are required."},
		rule{r.has("ArchitectureType.4"), "At most three architectures can be given."},
		rule{requirements.has("OnDemandMaxPricePercentageOverLowestPrice"), "OnDemandMaxPricePercentageOverLowestPrice is not supported here."},
		rule{requirements.has("SpotMaxPricePercentageOverLowestPrice"), "SpotMaxPricePercentageOverLowestPrice is not supported here."},
	)); refusal != nil {
		return "", refusal
	}
	var matches []instanceType
	if slices.Contains(r.Values("VirtualizationType"), "hvm") {
		matches = matching(a.catalogue, requirements, r.Values("ArchitectureType"))
	}
	return paged(r, a.switches.PageSize, "instanceTypeSet", matches, func(t instanceType) string { return text("instanceType", t.name) })
}
