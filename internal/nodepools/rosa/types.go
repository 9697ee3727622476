package rosa

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// The type names. Each pool's is that of a resource and of a data source.
const (
	ClassicName      = "fleetpool_rosa_machine_pool"
	HostedName       = "fleetpool_rosa_hcp_machine_pool"
	MachineTypesName = "fleetpool_rosa_machine_types"
)

const noun = "machine pool"

// Types registers what this package serves.
func Types() []lifecycle.Type {
	classicSize := &lifecycle.Size{Count: replicasKey, Autoscaled: autoscalingEnabledKey, Min: minReplicasKey, Max: maxReplicasKey}
	hostedSize := &lifecycle.Size{
		Count:      replicasKey,
		Autoscaled: autoscalingKey + "." + enabledKey,
		Min:        autoscalingKey + "." + minReplicasKey,
		Max:        autoscalingKey + "." + maxReplicasKey,
		Running:    statusKey + "." + currentReplicasKey,
	}
	return []lifecycle.Type{
		{
			Name:           ClassicName,
			Resource:       func() *schema.Resource { return classic().resource() },
			DataSource:     dataSourceClassic,
			Noun:           noun,
			ID:             idForm,
			DefaultLimit:   defaultLimit,
			CheckSuccessor: checkSuccessor,
			Irreplaceable:  irreplaceable(ocm.Classic),
			List:           listPools(ocm.Classic),
			Vendor:         lifecycle.Vendor{Type: "rhcs_machine_pool"},
			IDFrom:         []string{clusterKey, nameKey},
			Marks:          []string{labelsKey}, // Tags are fixed at creation.
			Size:           classicSize,
			Reach:          map[string][]string{ignoreDeleteKey: nil},
			Nodes:          poolNodes(classicSize, mendClassic, classicTie).WithSuccessors(classicSuccessors),
			Pool:           &lifecycle.Pool{MaxName: classicMaxName, MarksReachNodes: true, StandIns: standIns(ocm.Classic), Inherit: inheritClassic, ShowsNoReadiness: true},
		},
		{
			Name:           HostedName,
			Resource:       func() *schema.Resource { return hosted().resource() },
			DataSource:     dataSourceHosted,
			Noun:           noun,
			ID:             idForm,
			DefaultLimit:   defaultLimit,
			Status:         []string{statusKey},
			Reach:          map[string][]string{labelsKey: nil, taintsKey: nil, autoRepairKey: nil, ignoreDeleteKey: nil},
			CheckSuccessor: checkSuccessor,
			Irreplaceable:  irreplaceable(ocm.Hosted),
			ReplacesNodes:  replacesNodes,
			Warn:           warnOfNodeSettings,
			List:           listPools(ocm.Hosted),
			Vendor:         lifecycle.Vendor{Type: "rhcs_hcp_machine_pool"},
			RealZero:       func(path string) bool { return path == nodePoolKey+"."+drainKey },
			Resettable:     []string{rolloutKey, managementKey},
			IDFrom:         []string{clusterKey, nameKey},
			Marks:          []string{labelsKey},
			Size:           hostedSize,
			Nodes:          hostedNodes(hostedSize).WithSuccessors(hostedSuccessors),
			Pool:           &lifecycle.Pool{MaxName: hostedMaxName, MarksReachNodes: true, StandIns: standIns(ocm.Hosted), Inherit: inheritHosted, RefuseSuccessor: refuseHiddenDowngrade},
		},
		{Name: MachineTypesName, DataSource: dataSourceMachineTypes},
	}
}

// poolType is what differs between the two resources.
type poolType struct {
	kind              ocm.Kind
	name, description string
	attributes        map[string]*schema.Schema
	// unreported are the arguments with a default that no server reports.
	unreported []string
	check      func(attr.Config) diag.Diagnostics
	expand     func(attr.Block) Spec
	flatten    func(seen Seen, prior attr.Block) attr.Block
}

func classic() poolType {
	return poolType{
		kind: ocm.Classic,
		name: ClassicName,
		description: "A machine pool of a ROSA classic cluster. **Add a `nodes` block to wait for its nodes.** OCM shows nothing of them, " +
			"so without the block a successful apply means only that the pool was accepted. Create waits for a cluster that is still installing. " +
			"The timeouts default to 90 minutes for create and 60 for update and delete.",
		attributes: classicSchema(),
		unreported: []string{ignoreDeleteKey},
		check:      checkClassic,
		expand:     expandClassic,
		flatten:    flattenClassic,
	}
}

func hosted() poolType {
	return poolType{
		kind: ocm.Hosted,
		name: HostedName,
		description: "A machine pool of a ROSA cluster with a hosted control plane. Create and update return when the nodes are there; " +
			"delete returns when the pool is gone. Create waits for a cluster that is still installing. " +
			"The timeouts default to 90 minutes for create and 60 for update and delete, or 4 hours for a create or update with `wait_for_upgrade`.",
		attributes: hostedSchema(),
		unreported: []string{ignoreDeleteKey, waitForUpgradeKey},
		check:      checkHosted,
		expand:     expandHosted,
		flatten:    flattenHosted,
	}
}

func (t poolType) keys() []string { return slices.Collect(maps.Keys(t.attributes)) }

func (t poolType) object(ref ocm.PoolRef) advice.Object {
	return advice.Object{Noun: noun, ID: importID(ref)}
}

// connected gives an operation its client, and adds what OCM said in headers to the result.
func connected(operate func(context.Context, *schema.ResourceData, *ocm.Client) diag.Diagnostics) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
		if err != nil {
			d.Partial(true) // Or an update would store what it never sent.
			return diag.FromErr(err)
		}
		diags := operate(ctx, d, c)
		for _, notice := range c.Notices() {
			diags = append(diags, diag.Diagnostic{Severity: diag.Warning, Summary: notice})
		}
		return diags
	}
}

// operation is [connected] for a resource, which has a call.
func operation(operate func(context.Context, *schema.ResourceData, *lifecycle.Call, *ocm.Client) diag.Diagnostics) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return lifecycle.WithCall(func(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
		return connected(func(ctx context.Context, d *schema.ResourceData, c *ocm.Client) diag.Diagnostics {
			return operate(ctx, d, call, c)
		})(ctx, d, call.Meta)
	})
}

func standIns(kind ocm.Kind) func(ctx context.Context, meta any, id, mark string) ([]string, error) {
	return func(ctx context.Context, meta any, id, mark string) ([]string, error) {
		c, err := lifecycle.Connect[*ocm.Client](meta, ocm.System)
		if err != nil {
			return nil, err
		}
		parts, err := idForm.Split(id)
		if err != nil {
			return nil, err
		}
		return c.FindPools(ctx, kind, parts[0], func(p *ocm.Pool) string { return p.Labels[marks.StandInFor] }, mark)
	}
}
