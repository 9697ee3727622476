// Package claudie holds Claudie's InputManifest, as a resource and as a data
// source that renders it, and the kubeconfig of a cluster that it built.
package claudie

import (
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// ManifestName is the type name of the manifest resource and data source.
const ManifestName = "fleetpool_claudie_input_manifest"

const noun = "manifest"

var manifestIDForm = importid.Form{Parts: []string{"NAMESPACE", "NAME"}, Separator: "/"}

// ManifestType registers the manifest. The vendor's type is a data source, so no state moves here.
func ManifestType() lifecycle.Type {
	return lifecycle.Type{
		Name:           ManifestName,
		Resource:       resourceManifest,
		DataSource:     dataSourceManifest,
		Noun:           noun,
		ID:             manifestIDForm,
		IDFrom:         []string{metadataKey + ".namespace", metadataKey + ".name"},
		List:           listManifests,
		Nodes:          nodesSource(),
		Cluster:        &lifecycle.Cluster{Settings: []string{settleTimeKey, validateKey}, Holds: holds},
		CheckSuccessor: checkNamespaceExists,
		Marks:          []string{metadataKey + ".annotations"},
		DefaultLimit:   defaultLimit,
		Status:         []string{statusKey},
		ReplacesNodes:  swappedPools,
		Preview:        previewManifest,
		RestartsNodes:  upgradedVersions,
		RemovesNodes:   removesNodes,
		Destroys:       droppedClusters,
		Warn:           warnOfDestroyedClusters,
		LargeBlock:     &lifecycle.LargeBlock{Block: specKey, Complete: planSpec},
		Rendered:       &lifecycle.Rendered{Check: CheckManifest, Render: RenderManifest},
		RealZero:       func(path string) bool { return path == specKey+".node_pools.dynamic_pool.autoscaler.min" },
	}
}

func defaultLimit(operation timeouts.Operation, _ cty.Value) deadline.Limit {
	if operation == timeouts.Delete {
		return deadline.Limit{Duration: 2 * time.Hour}
	}
	return deadline.Limit{Duration: 3 * time.Hour}
}

func resourceManifest() *schema.Resource {
	attributes := manifestSchema(true)
	attributes[settleTimeKey] = &schema.Schema{
		Type: schema.TypeString, Optional: true, Default: "60s", ValidateDiagFunc: attr.Valid(attr.ParseDuration),
		Description: "How long every cluster must stay `DONE` before a build counts as finished. Claudie's status does not say which spec it is about, so with a shorter time a pause between two of its tasks may pass for the end. A change that must cause work fails if none shows within four times this.",
	}
	attributes[statusKey] = statusSchema()
	attributes[lifecycle.WaitForReadyKey], attributes[lifecycle.ReadyKey] = lifecycle.WaitForReadySchema(), lifecycle.ReadySchema()
	return &schema.Resource{
		Description: "A Claudie InputManifest, applied to the management cluster. Create and update return when Claudie has built it, by default within 3 hours; delete returns when it is gone, within 2.\n\n" +
			"!> Changing `metadata.name` or `metadata.namespace` replaces the object, and so does a taint. **Claudie then destroys every cluster in it.**",
		Schema:                         attributes,
		CreateWithoutTimeout:           lifecycle.WithCall(resourceManifestCreate),
		ReadWithoutTimeout:             lifecycle.WithCall(resourceManifestRead),
		UpdateWithoutTimeout:           lifecycle.WithCall(resourceManifestUpdate),
		DeleteWithoutTimeout:           lifecycle.WithCall(resourceManifestDelete),
		Importer:                       importid.Importer(manifestIDForm, attributes, validateKey, settleTimeKey),
		Timeouts:                       timeouts.Block(),
		ValidateRawResourceConfigFuncs: []schema.ValidateRawResourceConfigFunc{attr.Check(CheckManifest)},
	}
}

func manifestObject(m kube.Metadata) advice.Object {
	return objectWithID(manifestIDForm.Join(m.Namespace, m.Name))
}

func objectWithID(id string) advice.Object {
	return advice.Object{Noun: noun, ID: id, Holds: holds, IsCluster: true}
}

const holds = "every cluster in it"
