package pf9

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
)

// checkQuorum refuses to take a healthy master from etcd while half of those that stay are not. Joining counts the masters that come first.
func checkQuorum(nodes api.Nodes, leaving []string, joining int) error {
	masters := except(nodes, nodes.IDs(false))
	staying := except(masters, leaving)
	sick := unhealthy(staying)
	losesHealthy := len(masters)-len(unhealthy(masters)) > len(staying)-len(sick)
	if !losesHealthy || len(sick) == 0 || 2*len(sick) < len(staying)+joining {
		return nil
	}
	return fmt.Errorf("etcd would lose its quorum without a master that leaves, because %s; mend or remove that master first", strings.Join(sick, "; "))
}

// rolesBySickness lists the sick masters first, so that they are the first to leave.
func rolesBySickness(nodes api.Nodes) roles {
	have := rolesOf(nodes)
	sick := slices.DeleteFunc(slices.Clone(nodes), func(n api.Node) bool { return ailment(n) == "" }).IDs(true)
	have.masters = slices.Concat(sick, without(have.masters, sick))
	return have
}
