// Package provider declares the provider's arguments and registers its types.
package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/protocol"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// Address is the provider's source address.
const Address = "terraform.local/fleetpool/fleetpool"

const (
	maxRequestsKey = "max_requests_per_second"
	adoptKey       = "adopt_existing"
)

// system is one API: its provider block and the types that use it.
type system struct {
	block  string
	schema *schema.Schema
	// connect builds the client from the block, which may be unset, and the
	// environment. It runs once, when a resource first needs the system.
	connect func(block attr.Config, opts client.Options) (any, error)
	// inEnvironment reports whether the environment alone holds credentials for it, without contacting anything.
	inEnvironment func() bool
	types         []lifecycle.Type
}

func systems() []system {
	return []system{tmcSystem(), rosaSystem(), awsSystem(), pf9System(), kubernetesSystem()}
}

// newProvider declares the provider's arguments; [NewServer] adds the types.
func newProvider(all []system, version string) *schema.Provider {
	p := &schema.Provider{
		Schema: map[string]*schema.Schema{
			adoptKey: {
				Type: schema.TypeBool,
				Description: "Let a create take over an object that already has its name, as a killed job leaves one. It trusts the name, so turn it on for one rerun, not for good. " +
					"Variable `FLEETPOOL_ADOPT_EXISTING`. Default `false`.",
				Optional: true,
			},
			nodes.System:   workloadClusterSchema(),
			healthCheckKey: healthCheckSchema(),
			windowKey:      maintenanceWindowSchema(),
			maxRequestsKey: {
				Type:         schema.TypeFloat,
				Description:  "Most requests a second to each system, logins and retries included. Unset or `0` means no cap.",
				Optional:     true,
				ValidateFunc: validation.FloatAtLeast(0),
			},
		},
		ResourcesMap:   map[string]*schema.Resource{},
		DataSourcesMap: map[string]*schema.Resource{},
	}
	for _, s := range all {
		p.Schema[s.block] = s.schema
	}
	started := time.Now()
	p.ConfigureContextFunc = func(_ context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
		config := attr.NewConfig(d.GetRawConfig())
		meta := configure(all, config, version)
		var err, checksErr, skipErr error
		meta.HealthCheck, checksErr = healthChecks(config.Attr(healthCheckKey), UserAgent(version))
		meta.AdoptExisting, err = config.Attr(adoptKey).BoolOrEnv("FLEETPOOL_ADOPT_EXISTING")
		meta.Schedule.Started = started
		meta.Schedule.SkipsWindows, skipErr = core.SkipsGates()
		diags := configureSchedule(&meta.Schedule, config.Attr(windowKey))
		return meta, append(diags, diag.FromErr(errors.Join(err, checksErr, skipErr, forecast.FileInEnvironment().Create()))...)
	}
	return p
}

// UserAgent is what every request names the program as.
func UserAgent(version string) string { return "terraform-provider-fleetpool/" + version }

// configure contacts nothing and looks for no credentials.
func configure(all []system, config attr.Config, version string) *lifecycle.Meta {
	opts := client.Options{
		UserAgent:         UserAgent(version),
		RequestsPerSecond: config.Attr(maxRequestsKey).Float(),
	}
	meta := &lifecycle.Meta{Clients: map[string]func() (any, error){}, WorkloadClusters: workloadClusters(config.Attr(nodes.System), opts)}
	for _, s := range all {
		meta.Clients[s.block] = sync.OnceValues(func() (any, error) {
			block := config.Block(s.block)
			// Falling back to the environment could reach the wrong server.
			if !block.Value().IsWhollyKnown() {
				return nil, fmt.Errorf("the provider's %s block %w", s.block, lifecycle.ErrUnknownConfig)
			}
			connected, err := s.connect(block, opts)
			if err != nil {
				return nil, fmt.Errorf("the provider's %s block: %w", s.block, err)
			}
			return connected, nil
		})
	}
	return meta
}

// New returns the provider with all its types.
func New(version string) *schema.Provider { return NewServer(version).Provider() }

// NewServer returns the provider as Terraform talks to it.
func NewServer(version string) *protocol.Server {
	all := systems()
	var types []lifecycle.Type
	for _, s := range all {
		types = append(types, s.types...)
	}
	return protocol.NewServer(newProvider(all, version), types)
}
