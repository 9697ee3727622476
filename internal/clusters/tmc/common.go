// Package tmc holds the clusters and cluster groups of Tanzu Mission Control.
package tmc

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

const (
	managementClusterKey = "management_cluster_name"
	provisionerKey       = "provisioner_name"
	nameKey              = "name"
	descriptionKey       = "description"
	metaKey              = objectmeta.Key
	specKey              = "spec"
	topologyKey          = "topology"
	controlPlaneKey      = "control_plane"
	networkKey           = "network"
	providerKey          = "provider"
	versionKey           = "version"
	imageRegistryKey     = "image_registry"
	importedPoolsKey     = "imported_pools"

	clusterNoun  = "cluster"
	defaultGroup = "default"
	defaultLimit = time.Hour
)

var (
	clusterIDForm = importid.Form{Parts: []string{"MANAGEMENT_CLUSTER", "PROVISIONER", "NAME"}, Separator: "/"}
	nameKeys      = []string{managementClusterKey, provisionerKey, nameKey}
	// clusterKeys are the top-level attributes that describe a cluster of either family.
	clusterKeys = []string{managementClusterKey, provisionerKey, nameKey, metaKey, specKey}
)

func expandName(b attr.Block) api.ClusterName {
	return api.ClusterName{ManagementCluster: b.String(managementClusterKey), Provisioner: b.String(provisionerKey), Name: b.String(nameKey)}
}

func flattenName(name api.ClusterName) attr.Block {
	return attr.Block{managementClusterKey: name.ManagementCluster, provisionerKey: name.Provisioner, nameKey: name.Name}
}

// locate goes by the ID, which is all that an import has.
func locate(d *schema.ResourceData, meta any) (*api.Client, api.ClusterName, error) {
	parts, err := clusterIDForm.Split(d.Id())
	if err != nil {
		return nil, api.ClusterName{}, err
	}
	c, err := lifecycle.Connect[*api.Client](meta, api.System)
	return c, api.ClusterName{ManagementCluster: parts[0], Provisioner: parts[1], Name: parts[2]}, err
}

// importing reports whether this is the first read of an import, which has only the ID.
func importing(d attr.Getter) bool { return attr.Values(d, nameKey).String(nameKey) == "" }

// clusterObject words the failures of a cluster of either family.
func clusterObject(id string) advice.Object {
	holds := "all its nodes and workloads, and every node pool, standalone ones too,"
	if strings.HasPrefix(id, api.AttachedName+"/") {
		holds = "its agent and policies, but not its nodes or workloads,"
	}
	return advice.Object{Noun: clusterNoun, ID: id, Holds: holds, IsCluster: true}
}

// writeUncertain is for a write that may or may not have landed: the next plan shows
// the change again if it did not, and waits if it did.
func writeUncertain(call *lifecycle.Call, d *schema.ResourceData, err error, computed ...string) diag.Diagnostics {
	call.Report(health.Health{State: health.Working}, call.FoundIdentity)
	diags := diag.FromErr(attr.Prior(d, append(computed, metaKey, specKey, importedPoolsKey)...).Store(d))
	return append(diags, clusterObject(d.Id()).UpdateUnsettled(err)...)
}

// together runs waits side by side. The first failure ends the rest, except
// that after a timeout each gets to name its last status.
func together(ctx context.Context, waits ...func(context.Context) error) error {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	errs := make([]error, len(waits))
	var running sync.WaitGroup
	for i, wait := range waits {
		running.Go(func() {
			err := wait(inner)
			if err != nil && ctx.Err() == nil && inner.Err() != nil && errors.Is(err, client.ErrInterrupted) {
				return
			}
			errs[i] = err
			if err != nil {
				cancel()
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// cleanCIDR spells a range as the server would. What is not one stays as it is.
func cleanCIDR(text string) string {
	if prefix, err := attr.ParseCIDR(text); err == nil {
		return prefix.String()
	}
	return text
}

func expandRanges(texts []string) api.Ranges {
	var ranges api.Ranges
	for _, text := range texts {
		ranges.CIDRs = append(ranges.CIDRs, cleanCIDR(text))
	}
	return ranges
}

func cidrElem() *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(attr.ParseCIDR), DiffSuppressFunc: attr.SameParsed(attr.ParseCIDR)}
}

// checkDistinct refuses two pools of one name, since they are matched by it.
func checkDistinct(names []attr.Config, unset string) diag.Diagnostics {
	var diags diag.Diagnostics
	seen := map[string]bool{}
	for _, name := range names {
		text := cmp.Or(name.String(), unset)
		if !name.Known() || text == "" {
			continue
		}
		if seen[text] {
			diags = append(diags, name.Errorf("repeats %q; each pool needs its own name", text)...)
		}
		seen[text] = true
	}
	return diags
}
