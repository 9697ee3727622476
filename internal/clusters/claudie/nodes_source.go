package claudie

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

const poolLabel = "claudie.io/nodepool"

// dynamicSuffix ends the label of a dynamic pool's Nodes. A static pool's have none.
var dynamicSuffix = regexp.MustCompile(`-[a-z0-9]{7}$`)

func nodesSource() *nodes.Source {
	return &nodes.Source{
		Groups: manifestNodes, Kubeconfig: clusterKubeconfig, Check: checkNodesBlock,
		Mend:    nodes.Always("Claudie itself replaces a dynamic node that has been unhealthy for 10 minutes. A static node stays until you remove its entry from the manifest."),
		NoDrain: "Claudie picks the nodes that go, and drains them itself",
	}
}

func checkNodesBlock(config attr.Config) diag.Diagnostics {
	if name := attr.At(config.Value(), nodes.ClusterPath); name.String() != "" && len(clustersIn(config.Value()).Items()) > 1 {
		return name.Errorf("names one cluster, but the manifest has several; leave it out, and each cluster's own kubeconfig is used")
	}
	return nil
}

// manifestNodes has a group for each pool of each cluster.
func manifestNodes(_ context.Context, _ any, manifest cty.Value, _ client.Freshness) ([]nodes.Group, error) {
	return groupsOf(expandSpec(attr.NewConfig(manifest).Block(specKey))), nil
}

func groupsOf(spec api.Spec) (groups []nodes.Group) {
	pools := api.Value(spec.NodePools)
	for _, cluster := range api.Value(spec.Kubernetes).Clusters {
		uses := map[string]int{}
		for _, name := range slices.Concat(cluster.Pools.Control, cluster.Pools.Compute) {
			uses[name]++
		}
		add := func(pool string, wanted int, tie nodes.Tie) {
			groups = append(groups, nodes.Group{Cluster: cluster.Name, Name: groupName(pool, cluster.Name), Wanted: wanted, Tie: tie})
		}
		for _, pool := range pools.Static {
			if uses[pool.Name] > 0 {
				add(pool.Name, len(pool.Nodes), nodes.LabelTie(map[string]string{poolLabel: pool.Name}))
			}
		}
		for _, pool := range pools.Dynamic {
			if size := cmp.Or(api.Value(pool.Count), api.Value(api.Value(pool.Autoscaler).Min)); uses[pool.Name] > 0 {
				add(pool.Name, uses[pool.Name]*int(size), dynamicTie(pool.Name, pools.Static))
			}
		}
	}
	return groups
}

func groupName(pool, cluster string) string { return "pool " + pool + " of cluster " + cluster }

func dynamicTie(pool string, static []api.StaticPool) nodes.Tie {
	return nodes.TieWhere("the label "+poolLabel+"="+pool+"-xxxxxxx", func(node workload.Node) bool {
		label := node.Labels[poolLabel]
		isStatic := slices.ContainsFunc(static, func(p api.StaticPool) bool { return p.Name == label })
		return !isStatic && label != pool && dynamicSuffix.ReplaceAllString(label, "") == pool
	})
}

// clusterKubeconfig looks in Claudie's usual namespace, and then in the manifest's.
func clusterKubeconfig(ctx context.Context, meta any, manifest cty.Value, cluster string) ([]byte, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	metadata := attr.NewConfig(manifest).Block(metadataKey)
	namespace, name := metadata.Attr("namespace").String(), metadata.Attr("name").String()
	secrets, err := c.KubeconfigSecrets(ctx, usualNamespace, namespace, name, cluster)
	if len(secrets) == 0 && namespace != usualNamespace {
		if beside, _ := c.KubeconfigSecrets(ctx, namespace, namespace, name, cluster); len(beside) > 0 {
			secrets, err = beside, nil
		}
	}
	if err == nil && (len(secrets) != 1 || len(secrets[0].Data[kubeconfigKey]) == 0) {
		err = fmt.Errorf("namespace %s has no single Secret with the kubeconfig of cluster %s; if Claudie keeps it elsewhere, set %s", usualNamespace, cluster, nodes.ClusterPath)
	}
	if err != nil {
		return nil, err
	}
	return secrets[0].Data[kubeconfigKey], nil
}
