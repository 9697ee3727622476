package tmc

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func (s PoolSpec) kinds() []Kind {
	var kinds []Kind
	for kind, set := range map[Kind]bool{KindServiceVsphere: s.ServiceVsphere != nil, KindVsphere: s.Vsphere != nil, KindAWS: s.AWS != nil} {
		if set {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (a *API) checkPool(doc Pool) *failure {
	name, spec := doc.FullName, doc.Spec
	count, err := strconv.ParseInt(spec.Count, 10, 64)
	switch {
	case name.ManagementCluster == "" || name.Provisioner == "" || name.Name == "":
		return fail(invalidArgument, "fullName is incomplete")
	case !a.switches.AnyName && !dnsLabel.MatchString(name.Name):
		return fail(invalidArgument, "name %q must be a DNS label", name.Name)
	case err != nil || count < 0 || count > a.switches.MaxNodes:
		return fail(invalidArgument, "workerNodeCount must be from 0 to %d", a.switches.MaxNodes)
	case len(spec.kinds()) != 1:
		return fail(invalidArgument, "spec needs exactly one of tkgServiceVsphere, tkgVsphere and tkgAws")
	case spec.ServiceVsphere != nil && (spec.ServiceVsphere.Class == "" || spec.ServiceVsphere.StorageClass == ""):
		return fail(invalidArgument, "class and storageClass are required")
	case spec.AWS != nil && spec.AWS.InstanceType == "":
		return fail(invalidArgument, "instanceType is required")
	case spec.AWS != nil && len(spec.AWS.Placement) > 3:
		return fail(invalidArgument, "nodePlacement takes at most 3 zones")
	}
	return nil
}

func checkCluster(c *cluster, doc Pool) *failure {
	switch {
	case c == nil || c.kind == "":
		return fail(notFound, "cluster %q not found", doc.FullName.Cluster)
	case c.kind == KindAttached:
		return fail(failedPrecondition, "an attached cluster cannot have node pools")
	case c.kind == KindClass:
		return fail(failedPrecondition, "the pools of a ClusterClass cluster are under tanzukubernetesclusters")
	case !slices.Contains(doc.Spec.kinds(), c.kind):
		return fail(invalidArgument, "the cluster takes only %s pools", c.kind)
	}
	return nil
}

// limitUpdate applies the IgnoredFields and RefusedFields switches. next points at a struct of old's type.
func (a *API) limitUpdate(old, next any) *failure {
	var refused *failure
	var walk func(before, after reflect.Value)
	walk = func(before, after reflect.Value) {
		before, after = reflect.Indirect(before), reflect.Indirect(after)
		if before.Kind() != reflect.Struct || after.Kind() != reflect.Struct {
			return
		}
		for i := range before.NumField() {
			name, _, _ := strings.Cut(before.Type().Field(i).Tag.Get("json"), ",")
			switch {
			case reflect.DeepEqual(before.Field(i).Interface(), after.Field(i).Interface()):
			case slices.Contains(a.switches.RefusedFields, name):
				refused = fail(invalidArgument, "%s cannot be changed", name)
			case slices.Contains(a.switches.IgnoredFields, name):
				after.Field(i).Set(before.Field(i))
			default:
				walk(before.Field(i), after.Field(i))
			}
		}
	}
	walk(reflect.ValueOf(old), reflect.ValueOf(next))
	return refused
}
