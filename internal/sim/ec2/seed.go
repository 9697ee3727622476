package ec2

import (
	"cmp"
	"slices"
)

// InstanceType is a type for instance requirements to match.
type InstanceType struct {
	Name string
	// CPU is the manufacturer, and GPU the name of its one accelerator, if any.
	CPU, GPU         string
	VCPUs, MemoryGiB float64
}

// AddInstanceType adds a type, in place of any that has its name.
func (a *API) AddInstanceType(t InstanceType) {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := slices.DeleteFunc(slices.Clone(a.catalogue), func(have instanceType) bool { return have.name == t.Name })
	all = append(all, instanceType{name: t.Name, cpu: t.CPU, gpu: t.GPU, vcpus: t.VCPUs, gib: t.MemoryGiB})
	slices.SortStableFunc(all, func(x, y instanceType) int { return cmp.Or(cmp.Compare(x.vcpus, y.vcpus), cmp.Compare(x.gib, y.gib)) })
	a.catalogue = all
}

// DropBuiltinTemplate makes way for a user's own template, if one from [API.AddTemplate] has its name.
func (a *API) DropBuiltinTemplate(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.templates = slices.DeleteFunc(a.templates, func(t *template) bool { return t.anyVersion && t.name == name })
}
