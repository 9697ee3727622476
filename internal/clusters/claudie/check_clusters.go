package claudie

import (
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	maxClusterName = 28
	apiServerPort  = 6443
)

func (k *checker) checkClusters(clusters attr.Config) {
	k.clusters = k.define("cluster", maxClusterName, clusters)
	k.used.open, k.control.open = !clusters.Known(), !clusters.Known()
	for _, cluster := range clusters.Items() {
		version := cluster.Attr("version")
		if match := semanticVersion.FindStringSubmatch(version.String()); version.IsSet() && (match == nil || match[1] != "1") {
			k.errorf(version, `must be a full Kubernetes version such as "1.34.1", not %q`, version.String())
		}
		k.checkNetwork(cluster.Attr("network"))
		k.oneOf(cluster.Block("installation_proxy").Attr("mode"), proxyModes)

		pools, members := cluster.Block("pools"), newIndex()
		k.hasItems(pools.Attr("control"), "pool")
		k.control.addAll(pools.Attr("control"))
		for _, plane := range []attr.Config{pools.Attr("control"), pools.Attr("compute")} {
			k.runOn(plane)
			members.addAll(plane)
		}
		if name := cluster.Attr("name").String(); name != "" && k.members[name] == nil {
			k.members[name] = members
		}
	}
}

func (k *checker) checkNetwork(network attr.Config) {
	switch prefix, err := netip.ParsePrefix(network.String()); {
	case !network.IsSet():
	case err != nil || !prefix.Addr().Is4():
		k.errorf(network, `must be an IPv4 CIDR such as "192.168.2.0/24", not %q`, network.String())
	case prefix != prefix.Masked():
		k.errorf(network, "%q has host bits set; the network is %q", network.String(), prefix.Masked())
	}
}

// runOn records that a plane or a load balancer runs on the listed pools.
func (k *checker) runOn(pools attr.Config) {
	for _, name := range k.referAll(pools, "pool", k.pools) {
		if first, taken := k.used.byName[name.String()]; taken && k.static[name.String()] {
			k.errorf(name, "names the static pool %q, whose machines %s already uses", name.String(), first.Name())
		}
	}
	k.used.addAll(pools)
}

func (k *checker) checkBalancers(section attr.Config) {
	roles, balancers := section.Attr("roles"), section.Attr("clusters")
	apiRole := k.checkRoles(roles)
	k.define("load balancer", maxClusterName, balancers)
	k.used.open = k.used.open || !balancers.Known()

	records, apiServers := map[string]attr.Config{}, newIndex()
	for _, balancer := range balancers.Items() {
		name, target := balancer.Attr("name"), balancer.Attr("targeted_k8s")
		if _, clash := k.clusters.byName[name.String()]; clash {
			k.diags = append(k.diags, name.Warnf("%q is also the name of a Kubernetes cluster", name.String())...)
		}
		k.refer(target, "cluster", k.clusters)
		k.hasItems(balancer.Attr("pools"), "pool")
		k.runOn(balancer.Attr("pools"))
		k.hasItems(balancer.Attr("roles"), "role")
		served := k.referAll(balancer.Attr("roles"), "role", k.roles)
		k.checkServedRoles(served, target)
		if i := slices.IndexFunc(served, func(role attr.Config) bool { return role.String() == apiRole }); i >= 0 {
			if first, taken := apiServers.add(target, balancer); taken {
				k.errorf(served[i], "attaches the API role %q to cluster %q, as %s already does", apiRole, target.String(), first.Name())
			}
		}
		k.checkDNS(balancer, records)
	}
}

// checkRoles returns the name of the role that serves the Kubernetes API, if that is known.
func (k *checker) checkRoles(roles attr.Config) (apiRole string) {
	k.roles = k.define("role", 0, roles)
	var apiTargets []attr.Config
	for _, role := range roles.Items() {
		k.oneOf(role.Attr("protocol"), protocols)
		k.between(role.Attr("port"), 0, math.MaxUint16)
		k.between(role.Attr("target_port"), 0, math.MaxUint16)
		k.hasItems(role.Attr("target_pools"), "pool")
		targets := k.referAll(role.Attr("target_pools"), "pool", k.pools)
		if port := role.Attr("target_port"); !port.Known() {
			apiRole, apiTargets = "", nil
		} else if whole(port) == apiServerPort {
			apiRole, apiTargets = role.Attr("name").String(), targets // Claudie takes the last.
		}
	}
	for _, pool := range apiTargets {
		if k.control.lacks(pool) {
			k.errorf(pool, "names the pool %q, which is in no control plane; the API role %q can target only those", pool.String(), apiRole)
		}
	}
	return apiRole
}

// checkServedRoles checks the roles of one load balancer against each other and against its cluster.
func (k *checker) checkServedRoles(served []attr.Config, cluster attr.Config) {
	type listener struct {
		port     int64
		protocol string
	}
	listeners, members := map[listener]string{}, k.members[cluster.String()]
	for _, name := range served {
		role := k.roles.byName[name.String()]
		if port, protocol := role.Attr("port"), role.Attr("protocol"); port.IsSet() && protocol.IsSet() {
			at := listener{whole(port), protocol.String()}
			if other, taken := listeners[at]; taken {
				k.errorf(name, "puts the roles %q and %q both on %s port %d", other, name.String(), at.protocol, at.port)
			}
			listeners[at] = name.String()
		}
		for _, pool := range role.Attr("target_pools").Items() {
			if members != nil && members.lacks(pool) && !k.pools.lacks(pool) {
				k.errorf(name, "names the role %q, whose target pool %q is not in cluster %q", name.String(), pool.String(), cluster.String())
			}
		}
	}
}

func (k *checker) checkDNS(balancer attr.Config, records map[string]attr.Config) {
	dns := balancer.Block("dns")
	if !dns.IsSet() {
		if dns.Known() {
			k.errorf(balancer, "(load balancer %q) needs a dns block", balancer.Attr("name").String())
		}
		return
	}
	zone, name := dns.Attr("dns_zone"), dns.Attr("provider")
	k.filled(zone)
	if provider, ok := k.refer(name, "provider", k.providers); ok {
		if kind := provider.Attr("provider_type").String(); slices.Contains(providerTypes, kind) && !slices.Contains(dnsTypes, kind) {
			k.errorf(name, "names the provider %q, whose type %s has no DNS; these have: %s", name.String(), kind, strings.Join(dnsTypes, ", "))
		}
	}
	alternatives := dns.Attr("alternative_names").Items()
	k.filled(alternatives...)
	for _, host := range append([]attr.Config{dns.Attr("hostname")}, alternatives...) {
		if host.String() == "" || zone.String() == "" {
			continue
		}
		record := strings.ToLower(host.String() + "." + strings.TrimSuffix(zone.String(), "."))
		if first, taken := records[record]; taken {
			k.errorf(host, "repeats the DNS name %q of %s", record, first.Name())
		} else {
			records[record] = host
		}
	}
}
