package kube

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
)

var supportedVersions = map[string]*regexp.Regexp{
	Old: regexp.MustCompile(`^v?1\.(27|28|29|30)\.\d+([-+].+)?$`),
	New: regexp.MustCompile(`^v?1\.(33|34|35)\.\d+([-+].+)?$`),
}

// admit plays the CRD's own rule and the main rules of Claudie's webhook, which stops at the first.
func (a *API) admit(was, now Spec) (refusal reply, refused bool) {
	isNew := a.switches.Release == New
	for _, c := range now.Kubernetes.Clusters {
		if isNew && slices.ContainsFunc(was.Kubernetes.Clusters, func(old cluster) bool { return old.Name == c.Name && old.Network != c.Network }) {
			return refuse(http.StatusUnprocessableEntity, "spec.kubernetes.clusters: the network of %q is immutable", c.Name), true
		}
	}
	reason := cmp.Or(a.switches.WebhookRefusal, a.poolProblem(now), a.clusterProblem(now))
	if isNew {
		reason = cmp.Or(reason, immutableProblem(was, now))
	}
	return refuse(http.StatusForbidden, `admission webhook "validate-manifest.claudie.io" denied the request: %s`, reason), reason != ""
}

func (a *API) poolProblem(spec Spec) string {
	providers := map[string]bool{}
	for _, p := range spec.Providers {
		providers[p.Name] = true
	}
	var names []string
	for _, pool := range spec.NodePools.Dynamic {
		names = append(names, pool.Name)
		switch scales := pool.Autoscaler != nil && *pool.Autoscaler != (autoscaler{}); {
		case !providers[pool.ProviderSpec.Name]:
			return fmt.Sprintf("provider %q of nodepool %q does not exist", pool.ProviderSpec.Name, pool.Name)
		case scales == (pool.Count != 0):
			return fmt.Sprintf("nodepool %q needs either a count or an autoscaler", pool.Name)
		case a.switches.Release == Old && pool.ProviderSpec.Zone == "":
			return fmt.Sprintf("nodepool %q needs a zone", pool.Name)
		}
	}
	for _, pool := range spec.NodePools.Static {
		names = append(names, pool.Name)
	}

	used, defined := map[string]bool{}, map[string]bool{}
	for _, name := range poolsInUse(spec) {
		used[name] = true
	}
	for _, name := range names {
		switch {
		case !used[name]:
			return fmt.Sprintf("nodepool %q is not used", name)
		case defined[name] || name == "" || len([]rune(name)) > 14:
			return fmt.Sprintf("nodepool name %q must be unique and have 1 to 14 characters", name)
		}
		defined[name] = true
	}
	for _, name := range poolsInUse(spec) {
		if !defined[name] {
			return fmt.Sprintf("nodepool %q is not defined", name)
		}
	}
	return ""
}

func poolsInUse(spec Spec) (names []string) {
	for _, c := range spec.Kubernetes.Clusters {
		names = append(append(names, c.Pools.Control...), c.Pools.Compute...)
	}
	for _, b := range spec.LoadBalancers.Clusters {
		names = append(names, b.Pools...)
	}
	return names
}

func (a *API) clusterProblem(spec Spec) string {
	for _, c := range spec.Kubernetes.Clusters {
		if !supportedVersions[a.switches.Release].MatchString(c.Version) {
			return fmt.Sprintf("version %q of cluster %q is not supported", c.Version, c.Name)
		}
	}
	for _, b := range spec.LoadBalancers.Clusters {
		if b.DNS == nil || !slices.ContainsFunc(spec.Kubernetes.Clusters, func(c cluster) bool { return c.Name == b.TargetedK8s }) {
			return fmt.Sprintf("load balancer %q needs dns and an existing cluster", b.Name)
		}
	}
	return ""
}

func immutableProblem(was, now Spec) string {
	machines := map[string]machine{}
	for _, pool := range was.NodePools.Dynamic {
		machines[pool.Name] = pool.machine
	}
	for _, pool := range now.NodePools.Dynamic {
		if old, ok := machines[pool.Name]; ok && !reflect.DeepEqual(old, pool.machine) {
			return fmt.Sprintf("dynamic nodepool %q is immutable", pool.Name)
		}
	}
	return ""
}
