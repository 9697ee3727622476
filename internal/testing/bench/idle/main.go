// Command idle is the benchmarks' floor: a provider with a given resource schema
// that does nothing. It reads the schema from IDLE_SCHEMA, so it links none of fleetpool.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"
)

// attribute is as the benchmarks write it.
type attribute struct {
	Type                         schema.ValueType
	Required, Optional, Computed bool
	Default                      any
	MaxItems                     int
	Element                      schema.ValueType
	Block                        map[string]attribute
}

func build(attributes map[string]attribute) map[string]*schema.Schema {
	built := map[string]*schema.Schema{}
	for key, a := range attributes {
		s := &schema.Schema{Type: a.Type, Required: a.Required, Optional: a.Optional, Computed: a.Computed, Default: a.Default, MaxItems: a.MaxItems}
		if number, ok := a.Default.(float64); ok && a.Type == schema.TypeInt {
			s.Default = int(number)
		}
		if a.Block != nil {
			s.Elem = &schema.Resource{Schema: build(a.Block)}
		} else if a.Element != schema.TypeInvalid {
			s.Elem = &schema.Schema{Type: a.Element}
		}
		built[key] = s
	}
	return built
}

func main() {
	var types map[string]map[string]attribute
	if err := json.Unmarshal([]byte(os.Getenv("IDLE_SCHEMA")), &types); err != nil {
		log.Fatal(err)
	}
	p := &schema.Provider{ResourcesMap: map[string]*schema.Resource{}}
	for name, attributes := range types {
		create := func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("idle")
			var errs []error
			for key, a := range attributes {
				// A computed collection that is left null is planned again every time.
				if a.Computed && !a.Optional && a.Type >= schema.TypeList {
					errs = append(errs, d.Set(key, nil))
				}
			}
			return diag.FromErr(errors.Join(errs...))
		}
		p.ResourcesMap[name] = &schema.Resource{
			Schema: build(attributes), CreateContext: create, ReadContext: schema.NoopContext, UpdateContext: schema.NoopContext, DeleteContext: schema.NoopContext,
		}
	}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider { return p }})
}
