package provider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

const clusterNameKey = "name"

func workloadClusterSchema() *schema.Schema {
	arguments := connectionArguments()
	arguments[clusterNameKey] = &schema.Schema{
		Type: schema.TypeString, Required: true, ValidateDiagFunc: attr.Valid(nodes.ParseClusterName),
		Description: "What `nodes` blocks call this cluster.",
	}
	return &schema.Schema{
		Type: schema.TypeList,
		Description: "Connection to a cluster that the pools' nodes join, for `nodes` blocks; repeat it for each cluster. " +
			"It needs a kubeconfig or a host, and reads no variable. Its credentials never reach state.",
		Optional: true,
		Elem:     &schema.Resource{Schema: arguments},
	}
}

// workloadClusters looks for a cluster's credentials only when a nodes block needs them.
func workloadClusters(blocks attr.Config, opts client.Options) *nodes.Clusters {
	connect, someUnknown := map[string]func() (*workload.Client, error){}, !blocks.Known()
	repeated := map[string]bool{}
	for _, block := range blocks.Items() {
		name := strings.TrimSpace(block.Attr(clusterNameKey).String())
		switch {
		case name == "":
			someUnknown = true
		case connect[name] != nil:
			repeated[name] = true
		default:
			connect[name] = sync.OnceValues(func() (*workload.Client, error) { return connectWorkloadCluster(name, block, opts) })
		}
	}
	return &nodes.Clusters{Options: opts, Named: func(name string) (*workload.Client, error) {
		switch {
		case repeated[name]:
			return nil, fmt.Errorf("the provider has more than one %s block named %q", nodes.System, name)
		case connect[name] != nil:
			return connect[name]()
		case someUnknown:
			return nil, fmt.Errorf("the name of a %s block %w", nodes.System, lifecycle.ErrUnknownConfig)
		case len(connect) == 0:
			return nil, fmt.Errorf("%s is %q, but the provider has no %s block", nodes.ClusterPath, name, nodes.System)
		}
		return nil, fmt.Errorf("%s is %q, but the provider's %s blocks are named %q", nodes.ClusterPath, name, nodes.System, slices.Sorted(maps.Keys(connect)))
	}}
}

func connectWorkloadCluster(name string, block attr.Config, opts client.Options) (*workload.Client, error) {
	title := fmt.Sprintf("%s %q", nodes.System, name)
	if !block.Value().IsWhollyKnown() {
		return nil, fmt.Errorf("%s %w", title, lifecycle.ErrUnknownConfig)
	}
	config, err := connectionBlock{Config: block}.expand()
	if err == nil && !namesCluster(config) {
		err = errors.New("set config_path, config_paths, config_content or host")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", title, err)
	}
	return workload.New(title, config, opts)
}
