package seed

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

var (
	roleVersion = newForm(`1\.\d{1,3}\.\d{1,3}-pmk\.\d{1,6}`, "a version such as 1.29.2-pmk.7")
	uuid        = newForm(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, "a UUID")
	tenantName  = newForm(`[[:print:]]{1,64}`, "a name of at most 64 characters")
)

func readPF9(v value) {
	o := v.object("tenants", "versions", "nodes", "clusters")
	tenants, nodes, clusters := names{}, names{}, names{}
	for _, item := range o.get("tenants").list() {
		if name := tenants.of(item, tenantName); name != pf9.Service.Name {
			item.add(func(w world.World) error { w.PF9.AddProject(name); return nil })
		}
	}
	versions := o.get("versions").texts(roleVersion)
	o.add(func(w world.World) error { w.PF9.AddVersions(versions...); return nil })
	for i, item := range o.get("nodes").list() {
		node := readNode(item, i, nodes)
		item.add(func(w world.World) error { w.PF9.AddNode(node); return nil })
	}
	for _, item := range o.get("clusters").list() {
		entry := item.object("name", "version", "masters", "workers")
		name, version := clusters.of(entry.get("name"), word), entry.get("version").text(roleVersion)
		masters, workers := entry.get("masters").required().texts(word), entry.get("workers").texts(word)
		item.add(func(w world.World) error { return w.PF9.AddRunning(name, version, masters, workers) })
	}
}

// readNode makes up a UUID and an address from the node's place in its list.
func readNode(v value, i int, taken names) pf9.Node {
	name, o := v.shorthand("name", "uuid", "ip")
	node := pf9.Node{Name: taken.once(name.text(word), name), ID: fmt.Sprintf("5eed0000-0000-4000-8000-%012d", i+1), IP: fmt.Sprintf("198.18.%d.%d", i/250, 1+i%250)}
	if id := o.get("uuid"); id.isSet() {
		node.ID = taken.once(strings.ToLower(id.text(uuid)), id)
	}
	if ip := o.get("ip"); ip.isSet() {
		node.IP = taken.once(ip.text(anyText), ip)
		if _, err := netip.ParseAddr(node.IP); err != nil {
			ip.failf("must be an IP address, not %q", node.IP)
		}
	}
	return node
}
