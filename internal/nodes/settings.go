package nodes

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
)

// The attributes that [Declare] adds.
const (
	BlockKey = "nodes"
	ReadyKey = "ready_nodes"
	HadKey   = "had_nodes"
)

const (
	clusterKey       = "cluster"
	selectorKey      = "selector"
	startupTaintsKey = "startup_taints"
	drainKey         = "drain"
)

// Paths for [attr.At].
const (
	ClusterPath  = BlockKey + "." + clusterKey
	DrainPath    = BlockKey + "." + drainKey
	SelectorPath = BlockKey + "." + selectorKey
)

// Settings are a nodes block.
type Settings struct {
	// Cluster names a workload_cluster block, or is "" for the object's own kubeconfig.
	Cluster       string
	Selector      map[string]string
	StartupTaints []string
	// Drain is nil if no pods are moved.
	Drain *drain.Settings
}

// SettingsIn reads the nodes block of a state or a plan.
func (s Source) SettingsIn(object cty.Value) Settings {
	block := attr.NewConfig(object).Block(BlockKey)
	return Settings{
		Cluster: strings.TrimSpace(block.Attr(clusterKey).String()), Selector: block.Attr(selectorKey).StringMap(),
		StartupTaints: startupTaintsIn(block), Drain: s.drainSettings(block),
	}
}

func startupTaintsIn(block attr.Config) (keys []string) {
	for _, key := range block.Attr(startupTaintsKey).Items() {
		keys = append(keys, strings.TrimSpace(key.String()))
	}
	return keys
}

func parseTaintKey(text string) (string, error) {
	key := strings.TrimSpace(text)
	if len(content.IsLabelKey(key)) > 0 {
		return "", fmt.Errorf(`must be a taint's key, such as "example.com/booting", with no value or effect, not %q`, text)
	}
	return key, nil
}

// Declare adds the nodes block and ready_nodes to a resource.
func Declare(source Source, r *schema.Resource) {
	cluster := &schema.Schema{
		Type:             schema.TypeString,
		Description:      "The `name` of the provider's `workload_cluster` block that connects to the cluster.",
		Required:         true,
		ValidateDiagFunc: attr.Valid(ParseClusterName),
	}
	if source.Kubeconfig != nil {
		cluster.Required, cluster.Optional, cluster.ValidateDiagFunc = false, true, attr.ValidOrEmpty(ParseClusterName)
		cluster.Description += " Unset, the provider fetches the cluster's own kubeconfig, and stores it nowhere."
	}
	r.Schema[BlockKey] = attr.OptionalBlock("With this block, a wait ends only when the cluster's own API shows enough Nodes Ready, and a refresh counts them too. "+
		"Adding or removing the block writes nothing to the vendor.", map[string]*schema.Schema{
		clusterKey: cluster,
		selectorKey: {
			Type:        schema.TypeMap,
			Description: "Labels that this object's Nodes have, and no others. They replace the system's own way of telling whose a Node is, except where the vendor lists its machines.",
			Optional:    true,
			Elem:        attr.StringElem(),
		},
		startupTaintsKey: {
			Type:        schema.TypeList,
			Description: "Keys of taints that something lifts once a new Node is set up. A Node does not count while it has one. The well-known ones, such as Cilium's, need not be listed.",
			Optional:    true,
			Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(parseTaintKey)},
		},
		drainKey: drainSchema(source),
	})
	r.Schema[ReadyKey] = attr.Computed(schema.TypeInt, "How many of its Nodes are Ready and have no startup taint. It is null without `nodes`, and keeps its value while the cluster cannot be read.")
	r.Schema[HadKey] = attr.Computed(schema.TypeBool, "Whether its machines have been seen as Nodes. If they have, and none matches now, the cluster may be the wrong one, and a drain refuses to remove them. It is null without `nodes`.")
	r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(source.check))
}

func (s Source) check(config attr.Config) diag.Diagnostics {
	block := config.Block(BlockKey)
	switch {
	case s.NoDrain != "" && block.Block(drainKey).IsSet():
		return block.Block(drainKey).Errorf("cannot be used here: %s", s.NoDrain)
	case s.Check != nil && block.IsSet():
		return s.Check(config)
	}
	return nil
}

// ParseClusterName reads the name of a workload_cluster block.
func ParseClusterName(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("must not be empty")
	}
	return text, nil
}
