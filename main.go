// Command terraform-provider-fleetpool is the fleetpool provider for Terraform and OpenTofu.
package main

import (
	"os/signal"
	"syscall"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
)

// version is set by the linker.
var version = "dev"

func main() {
	// A CI runner signals the whole process group. Terraform then tells us to
	// stop, and we must live long enough to hand it the IDs of what was created.
	signal.Ignore(syscall.SIGTERM)
	plugin.Serve(&plugin.ServeOpts{
		ProviderAddr:     provider.Address,
		GRPCProviderFunc: func() tfprotov5.ProviderServer { return provider.NewServer(version) },
	})
}
