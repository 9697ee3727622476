// Package nodepools holds what all standalone pools share: generated names,
// rotation through a stand-in, and a count that someone else owns.
package nodepools

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

const (
	nameKey   = "name"
	prefixKey = "name_prefix"
	// suffixLength leaves ten characters of the shortest limit, and gives 33 million names.
	suffixLength = 5
)

// dnsLabel is what every system accepts as a pool's name.
var dnsLabel = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

// Prefix generates the name of a pool that has name_prefix.
type Prefix struct{ steps.Runner }

// WrapPrefix declares name_prefix on the resource and returns its runner.
func WrapPrefix(next steps.Runner, pool lifecycle.Pool, r *schema.Resource) Prefix {
	name := r.Schema[nameKey]
	name.Required, name.Optional, name.Computed = false, true, true
	name.Description += " Give either this or `name_prefix`."

	longest := pool.MaxName - suffixLength
	r.Schema[prefixKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: fmt.Sprintf("Start of a generated name, at most %d characters; %d more are added. With `create_before_destroy`, a replacement is ready before the old pool goes.", longest, suffixLength),
		Optional:    true,
		ForceNew:    true,
		ValidateDiagFunc: attr.ValidOrEmpty(func(prefix string) (string, error) {
			if len(prefix) > longest || !dnsLabel.MatchString(prefix+"a") {
				return "", fmt.Errorf("must be at most %d lower-case letters, digits and hyphens, starting with a letter, not %q", longest, prefix)
			}
			return prefix, nil
		}),
		DiffSuppressFunc: keepsName,
	}
	r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(checkName))
	return Prefix{next}
}

// keepsName spares the pool when a prefix fits its name, as after an import, or
// gives way to that name spelled out.
func keepsName(_, before, prefix string, d *schema.ResourceData) bool {
	name, config := attr.Prior(d, nameKey).String(nameKey), attr.NewConfig(d.GetRawConfig())
	if prefix == "" {
		return name != "" && config.Attr(nameKey).String() == name
	}
	return before == "" && strings.HasPrefix(name, prefix) && len(name) == len(prefix)+suffixLength
}

func checkName(config attr.Config) diag.Diagnostics {
	name, prefix := config.Attr(nameKey), config.Attr(prefixKey)
	switch {
	case !name.Known() || !prefix.Known():
		return nil
	case name.String() != "" && prefix.String() != "":
		return prefix.Errorf("conflicts with name; give one of them")
	case name.String() == "" && prefix.String() == "":
		return name.Errorf("or name_prefix is required")
	}
	return nil
}

// Apply implements [steps.Runner].
func (p Prefix) Apply(ctx context.Context, c steps.Change) (steps.Object, steps.Diags) {
	if prefix := attr.At(c.Config, prefixKey).String(); c.Creates() && prefix != "" {
		c.Set(nameKey, cty.StringVal(prefix+strings.ToLower(rand.Text()[:suffixLength])))
	}
	return p.Runner.Apply(ctx, c)
}
