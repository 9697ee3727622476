package tmc

import (
	"context"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

const (
	installerLinkKey = "installer_link"
	executionCmdKey  = "execution_cmd"
)

func installerSchema(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description + " Empty unless the cluster is attached.", Computed: true, Sensitive: true}
}

func withInstaller(values attr.Block, cluster *api.Cluster) attr.Block {
	values[installerLinkKey], values[executionCmdKey] = "", ""
	if link := cluster.Status.InstallerLink; cluster.Attached() && link != "" {
		values[installerLinkKey], values[executionCmdKey] = link, "kubectl create -f "+advice.ShellQuote(link)
	}
	return values
}

// takeInstallerOutOfStatus reshapes a state of version 0, or the vendor's, where plans would print both.
func takeInstallerOutOfStatus(state attr.Block) {
	status, _ := state[statusKey].(map[string]any)
	for _, key := range []string{installerLinkKey, executionCmdKey} {
		state[key], _ = status[key].(string)
		delete(status, key)
	}
}

func clusterUpgraders() []schema.StateUpgrader {
	return []schema.StateUpgrader{{
		Version: 0,
		Type:    cty.EmptyObject, // The SDK needs it only for the states of Terraform 0.11.
		Upgrade: func(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
			takeInstallerOutOfStatus(state)
			return state, nil
		},
	}}
}
