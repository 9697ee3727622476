package claudie

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	maxPoolName      = 14
	maxPoolCount     = 255
	maxNodeNameBytes = 38
	minStorageDisk   = 50
)

func (k *checker) checkPools(pools attr.Config) {
	dynamic, static := pools.Attr("dynamic_pool"), pools.Attr("static")
	k.pools = k.define("pool", maxPoolName, dynamic, static)
	for _, pool := range dynamic.Items() {
		k.checkDynamicPool(pool)
	}
	addresses := map[netip.Addr]attr.Config{}
	for _, pool := range static.Items() {
		k.static[pool.Attr("name").String()] = true
		k.checkStaticPool(pool, addresses)
	}
}

func (k *checker) checkDynamicPool(pool attr.Config) {
	k.filled(pool.Attr("server_type"), pool.Attr("image"))
	if place := pool.Block("provider_spec"); place.IsSet() {
		k.filled(place.Attr("region"))
		name := place.Attr("name")
		if provider, ok := k.refer(name, "provider", k.providers); ok && slices.Contains(dnsOnlyTypes, provider.Attr("provider_type").String()) {
			k.errorf(name, "names the provider %q, whose type %s has no machines", name.String(), provider.Attr("provider_type").String())
		}
	}
	k.checkSize(pool)
	disk := pool.Attr("storage_disk_size")
	if size, err := attr.ParseCount(disk.String()); err == nil && size > 0 && size < minStorageDisk {
		k.errorf(disk, "must be 0 or at least %d, not %d", minStorageDisk, size)
	}

	machine := pool.Block("machine_spec")
	for _, name := range []string{"cpu_count", "memory", "nvidia_gpu", "nvidia_gpu_count"} {
		k.between(machine.Attr(name), 0, math.MaxInt32)
	}
	if cpus, memory := machine.Attr("cpu_count"), machine.Attr("memory"); cpus.Known() && memory.Known() && (whole(cpus) == 0) != (whole(memory) == 0) {
		k.errorf(machine, "needs both cpu_count and memory, or neither")
	}
	k.checkNodeMarks(pool)
}

func (k *checker) checkSize(pool attr.Config) {
	count, autoscaler := pool.Attr("count"), pool.Block("autoscaler")
	least, most := autoscaler.Attr("min"), autoscaler.Attr("max")
	k.between(count, 0, maxPoolCount)
	k.between(least, 0, math.MaxInt32)
	k.between(most, 0, math.MaxInt32)
	name, scales := pool.Attr("name").String(), whole(least) != 0 || whole(most) != 0
	switch {
	case whole(count) != 0 && scales:
		k.errorf(count, "conflicts with the autoscaler of pool %q; keep one", name)
	case whole(count) == 0 && !scales && count.Known() && least.Known() && most.Known():
		k.errorf(pool, "(pool %q) needs a count above 0 or an autoscaler with a max above 0", name)
	}
	switch {
	case whole(least) > 0 && most.Known() && !most.IsSet():
		k.errorf(autoscaler, "of pool %q has a min and no max", name)
	case most.IsSet() && whole(least) > max(whole(most), 0):
		k.errorf(least, "of pool %q is %d, above its max of %d", name, whole(least), whole(most))
	}
	k.checkNodeNames(pool, max(whole(count), whole(most)))
}

// checkNodeNames matters only to names with multi-byte characters.
func (k *checker) checkNodeNames(pool attr.Config, nodes int64) {
	name := pool.Attr("name")
	size := len(name.String()) + 1 + len(strconv.FormatInt(nodes, 10))
	if size > maxNodeNameBytes && utf8.RuneCountInString(name.String()) <= maxPoolName {
		k.errorf(name, "%q makes node names of %d bytes; Claudie allows %d", name.String(), size, maxNodeNameBytes)
	}
}

func (k *checker) checkStaticPool(pool attr.Config, addresses map[netip.Addr]attr.Config) {
	nodes := pool.Attr("nodes").Items()
	for _, node := range nodes {
		k.checkSecretRef(node)
		endpoint := node.Attr("endpoint")
		address, err := netip.ParseAddr(endpoint.String())
		switch first, taken := addresses[address]; {
		case !endpoint.IsSet():
		case err != nil:
			k.errorf(endpoint, "must be an IP address, not %q", endpoint.String())
		case taken:
			k.errorf(endpoint, "repeats the address %s of %s", address, first.Name())
		default:
			addresses[address] = node
		}
	}
	k.between(pool.Attr("ssh_port"), 1, math.MaxUint16)
	k.checkNodeNames(pool, int64(len(nodes)))
	k.checkNodeMarks(pool)
}

func (k *checker) checkNodeMarks(pool attr.Config) {
	k.checkLabels(pool)
	for _, taint := range pool.Attr("taints").Items() {
		key, value, added := taint.Attr("key"), taint.Attr("value"), taint.Attr("time_added")
		k.oneOf(taint.Attr("effect"), taintEffects)
		k.syntax(key, "taint key", key.String(), validation.IsQualifiedName)
		k.syntax(value, "taint value", value.String(), validation.IsValidLabelValue)
		if _, err := parseInstant(added.String()); err != nil && added.String() != "" {
			k.errorf(added, "%s", err)
		}
	}
}

func (k *checker) checkPoolsAreUsed() {
	for _, name := range k.pools.names {
		if at := k.pools.byName[name].Attr("name"); k.used.lacks(at) {
			k.errorf(at, "%q is in no cluster's control or compute list and no load balancer's pools; use the pool or remove it", name)
		}
	}
}
