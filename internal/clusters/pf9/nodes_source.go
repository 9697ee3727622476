package pf9

import (
	"context"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

func nodesSource() *nodes.Source {
	return &nodes.Source{Groups: clusterNodes, Kubeconfig: clusterKubeconfig, Mend: mend, DrainsByDefault: true, DrainsBefore: "a node is detached from the cluster"}
}

func mend(_ cty.Value, sick []string) string {
	return "Platform9 does not rebuild a host. To replace one, put a free node's ID in its place in " + workersKey + " or " + mastersKey + ". The sick: " + strings.Join(sick, ", ") + "."
}

func clusterNodes(ctx context.Context, meta any, cluster cty.Value, fresh client.Freshness) ([]nodes.Group, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	members, err := c.Members(ctx, attr.At(cluster, idKey).String(), fresh)
	if err != nil {
		return nil, err
	}
	return []nodes.Group{groupOf(members)}, nil
}

func groupOf(members api.Nodes) nodes.Group {
	machines, byNodeName := map[string]string{}, map[string]string{}
	for _, n := range members {
		id := n.UUID.String()
		machines[id], byNodeName[n.IP()], byNodeName[strings.ToLower(n.Name.String())] = n.String(), id, id
	}
	return nodes.Group{Machines: machines, Wanted: len(members), Tie: nodes.Tie{
		Text:    "the primary IP or the hostname of one of its nodes as its name",
		Machine: func(node workload.Node) string { return byNodeName[node.Name] },
	}}
}

func clusterKubeconfig(ctx context.Context, meta any, cluster cty.Value, _ string) ([]byte, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	config, err := c.Kubeconfig(ctx, attr.At(cluster, idKey).String(), api.AuthToken)
	return []byte(config.Raw), err
}
