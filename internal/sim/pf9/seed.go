package pf9

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// AddVersions supports more role versions, such as 1.30.4-pmk.12.
func (a *API) AddVersions(versions ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := slices.Concat(a.versions, versions)
	slices.SortFunc(all, func(x, y string) int {
		p, q := versionParts(x), versionParts(y)
		return slices.Compare(p[:], q[:])
	})
	a.versions = slices.Compact(all)
}

// AddNode adds a free node, in place of any free one that has its name, UUID or address.
func (a *API) AddNode(node Node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	node.Status = "ok"
	a.nodes = slices.DeleteFunc(a.nodes, func(n *Node) bool {
		return n.cluster == nil && (n.Name == node.Name || n.ID == node.ID || n.IP == node.IP)
	})
	a.nodes = append(a.nodes, &node)
}

// AddRunning is [API.AddCluster] in the service project, for free nodes that are given by name or UUID. The version may be "".
func (a *API) AddRunning(name, version string, masters, workers []string) error {
	if len(masters) == 0 {
		return errors.New("a cluster needs a master")
	}
	ids, err := a.freeNodes(slices.Concat(masters, workers))
	if err != nil {
		return err
	}
	want := Cluster{Fields: Fields{"name": name}, Masters: ids[:len(masters)], Workers: ids[len(masters):]}
	if version != "" {
		a.AddVersions(version)
		want.Fields["kubeRoleVersion"] = version
	}
	a.AddCluster(Service, want)
	return nil
}

func (a *API) freeNodes(names []string) (ids []string, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range names {
		switch i := slices.IndexFunc(a.nodes, func(n *Node) bool { return n.Name == name || strings.EqualFold(n.ID, name) }); {
		case i < 0:
			return nil, fmt.Errorf("there is no node %q", name)
		case a.nodes[i].cluster != nil || slices.Contains(ids, a.nodes[i].ID):
			return nil, fmt.Errorf("node %q is in a cluster already", name)
		default:
			ids = append(ids, a.nodes[i].ID)
		}
	}
	return ids, nil
}
