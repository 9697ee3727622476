package tmc

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
)

// SetClass offers a class, in place of any that has its name.
func (a *API) SetClass(class Class) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.classes = append(slices.DeleteFunc(a.classes, func(c Class) bool { return c.Name == class.Name }), class)
}

// Existing is a cluster that a user says is there. What it leaves out is as for [API.AddCluster].
type Existing struct {
	Name           ClusterName
	Kind           Kind
	Version, Group string
	// Class and Variables are for [KindClass].
	Class     string
	Variables []Variable
	Pools     []ExistingPool
}

// ExistingPool is a pool of an [Existing] cluster.
type ExistingPool struct {
	Name  string
	Nodes int
}

// AddExisting adds a ready cluster with its pools, and its group if that is new.
func (a *API) AddExisting(want Existing) error {
	a.AddCluster(want.Name, want.Kind)
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[want.Name]
	if c.doc.Spec.Group = cmp.Or(want.Group, defaultGroup); a.groups[c.doc.Spec.Group] == nil {
		a.addGroup(c.doc.Spec.Group, Meta{})
	}
	if want.Kind == KindClass {
		return a.giveClass(c, want)
	}
	c.doc.Spec.release().Version = cmp.Or(want.Version, sampleVersion)
	for _, p := range want.Pools {
		a.store(c, Pool{FullName: want.Name.Pool(p.Name), Spec: samplePool(want.Kind, p.Nodes)})
	}
	return nil
}

func (a *API) giveClass(c *cluster, want Existing) error {
	t := sampleTopology()
	t.Class, t.Version = cmp.Or(want.Class, defaultClass), cmp.Or(want.Version, t.Version)
	class := a.class(t.Class)
	t.Variables = slices.DeleteFunc(t.Variables, func(v Variable) bool {
		declared, _ := class.declares(v.Name)
		return !declared.Required || named(want.Variables, v.Name) >= 0
	})
	t.Variables = append(t.Variables, want.Variables...)
	if f := a.checkTopology(t); f != nil {
		return errors.New(f.message)
	}
	a.fillTopology(&t)
	c.topology = t

	clear(c.classPools)
	if len(want.Pools) == 0 {
		want.Pools = []ExistingPool{{Name: "first", Nodes: 1}}
	}
	for _, p := range want.Pools {
		a.storeClassPool(c, ClassPool{FullName: want.Name.ClassPool(p.Name), Spec: ClassPoolSpec{Class: class.Workers[0], Replicas: p.Nodes}})
	}
	return nil
}

func samplePool(kind Kind, nodes int) PoolSpec {
	spec := PoolSpec{Count: strconv.Itoa(nodes)}
	switch kind {
	case KindVsphere:
		spec.Vsphere = &Vsphere{}
	case KindAWS:
		spec.AWS = &AWS{InstanceType: "m5.large", Zone: "us-west-2a"}
	default:
		spec.ServiceVsphere = &ServiceVsphere{Class: "best-effort-small", StorageClass: "standard"}
	}
	return spec
}
