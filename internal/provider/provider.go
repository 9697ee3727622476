// Package provider declares the provider's arguments and registers its types.
package provider

import (
	"context"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// Address is the provider's source address.
const Address = "terraform.local/fleetpool/fleetpool"

const maxRequestsKey = "max_requests_per_second"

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

// registered holds the systems whose files add themselves.
var registered []func() system

func systems() []system {
	all := []system{tmcSystem()}
	for _, declare := range registered {
		all = append(all, declare())
	}
	return all
}

// Types lists everything that the provider serves.
func Types() []lifecycle.Type {
	var types []lifecycle.Type
	for _, s := range systems() {
		types = append(types, s.types...)
	}
	return types
}

// New returns the provider. Serve it through [NewServer].
func New(version string) *schema.Provider {
	p := &schema.Provider{
		Schema: map[string]*schema.Schema{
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
	all := systems()
	for _, s := range all {
		p.Schema[s.block] = s.schema
		for _, t := range s.types {
			register(p, t)
		}
	}
	p.ConfigureContextFunc = func(_ context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
		return configure(all, attr.NewConfig(d.GetRawConfig()), version), nil
	}
	return p
}

func register(p *schema.Provider, t lifecycle.Type) {
	if t.Resource != nil {
		r := t.Resource()
		describe(r.Schema)
		if r.Timeouts != nil {
			r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(lifecycle.CheckTimeouts))
		}
		p.ResourcesMap[t.Name] = r
	}
	if t.DataSource != nil {
		r := t.DataSource()
		describe(r.Schema)
		p.DataSourcesMap[t.Name] = r
	}
}

// configure contacts nothing and looks for no credentials.
func configure(all []system, config attr.Config, version string) *lifecycle.Meta {
	opts := client.Options{
		UserAgent:         "terraform-provider-fleetpool/" + version,
		RequestsPerSecond: config.Attr(maxRequestsKey).Float(),
	}
	meta := &lifecycle.Meta{Clients: map[string]func() (any, error){}}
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
