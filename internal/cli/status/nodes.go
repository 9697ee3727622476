package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
)

// cluster is one that a --kubeconfig reaches.
type cluster struct {
	path  string
	api   *workload.Client
	nodes []workload.Node
	err   error
}

// nodeCounts are those of an object whose Nodes were found.
type nodeCounts struct{ ready, cordoned int }

// connect reads the files, and contacts nothing.
func connect(paths []string, version string) (clusters []*cluster, _ error) {
	for _, path := range paths {
		api, err := workload.New(path, kube.Config{Paths: []string{path}, PathsSetting: "--kubeconfig"}, client.Options{UserAgent: provider.UserAgent(version)})
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, &cluster{path: path, api: api})
	}
	return clusters, nil
}

// read lists the Nodes and, if OpenShift's Machine API made them, what leads from each to its pool.
func (c *cluster) read(ctx context.Context, wantsMachines bool) {
	c.nodes, c.err = c.api.Nodes(ctx, client.Recent())
	hasMachine := func(node workload.Node) bool { return node.Annotations["machine.openshift.io/machine"] != "" }
	if c.err == nil && wantsMachines && slices.ContainsFunc(c.nodes, hasMachine) {
		c.nodes, c.err = c.api.NodesWithMachinePools(ctx, client.Recent())
	}
}

// site is a cluster as one system knows it.
type site struct{ system, id string }

// listed is an object and the system that it is from.
type listed struct {
	*listing.Object
	system string
	counts *nodeCounts
}

// judgeByNodes judges each object by its Nodes, where its cluster is one of these. It gives what the user should know of the rest.
func judgeByNodes(ctx context.Context, clusters []*cluster, objects []listed) (notes []string, failures []failure) {
	wantsMachines := slices.ContainsFunc(objects, func(o listed) bool { return len(o.Nodes) > 0 && o.Nodes[0].Tie.ViaMachines })
	var reads sync.WaitGroup
	for _, c := range clusters {
		reads.Go(func() { c.read(ctx, wantsMachines) })
	}
	reads.Wait()

	found := map[site]*cluster{}
	for _, c := range clusters {
		if c.err != nil {
			failures = append(failures, failure{"--kubeconfig", c.err.Error()})
			continue
		}
		sites, err := sitesIn(c.nodes, objects)
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s: %s", c.path, err))
		}
		for _, s := range sites {
			found[s] = c
		}
	}
	for i := range objects {
		objects[i].judge(found)
	}
	return notes, failures
}

// sitesIn gives those that have Nodes here. Names repeat from cluster to cluster, so two that claim one Node are both left out.
func sitesIn(all []workload.Node, objects []listed) (sites []site, _ error) {
	type claim struct{ system, node string }
	claims, sure := map[claim]site{}, map[site]bool{}
	for _, o := range objects {
		for _, group := range o.Nodes {
			this := site{o.system, group.Cluster}
			for i := range all {
				if group.Tie.Machine(all[i]) == "" {
					continue
				}
				if _, seen := sure[this]; !seen {
					sure[this] = true
				}
				if other, claimed := claims[claim{o.system, all[i].Name}]; claimed && other != this {
					sure[this], sure[other] = false, false
				}
				claims[claim{o.system, all[i].Name}] = this
			}
		}
	}
	var unsure []string
	for s, isSure := range sure {
		if isSure {
			sites = append(sites, s)
		} else {
			unsure = append(unsure, s.id)
		}
	}
	slices.Sort(unsure)
	switch {
	case len(unsure) > 0:
		return sites, fmt.Errorf("its Nodes could be those of %s, so they judge none of these; choose one with --cluster", strings.Join(unsure, " or "))
	case len(sites) == 0:
		return nil, errors.New("none of its Nodes belongs to an object that is shown, so they judge nothing")
	}
	return sites, nil
}

// judge counts a pool with no Node at all too, if its cluster has been found by its siblings'.
func (o *listed) judge(found map[site]*cluster) {
	var parts []health.Health
	var counts nodeCounts
	for _, group := range o.Nodes {
		c := found[site{o.system, group.Cluster}]
		if c == nil {
			continue
		}
		census := nodes.Count(group, c.nodes)
		parts, counts.ready = append(parts, census.Health), counts.ready+census.Ready
		counts.cordoned += len(census.MachinesWhere(func(m nodes.Member) bool { return m.Unschedulable }))
	}
	if len(parts) == 0 {
		return
	}
	o.counts = &counts
	vendor, worst := o.Status.Health, health.Worst(parts...)
	if worst.State == health.Ready {
		return
	}
	// The sizes stay the vendor's, which may be in other units than Nodes.
	o.Status.Health.State = nodes.Judge(vendor, nodes.Census{Health: worst}).State
	o.Status.Health.Reason = strings.TrimSuffix(fmt.Sprintf("%s: %s; %s", worst.Size, worst.Reason, vendor.Reason), "; ")
}
