// Package nodepools holds what all standalone pools share: the arguments and
// rules of generated names, of rotation, and of a size that someone else owns.
package nodepools

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
)

// The attributes that name a pool.
const (
	NameKey   = "name"
	PrefixKey = "name_prefix"
)

// suffixLength leaves ten characters of the shortest limit, and gives 33 million names.
const suffixLength = 5

// dnsLabel is what every system accepts as a pool's name.
var dnsLabel = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

// DeclarePrefix adds name_prefix to a pool.
func DeclarePrefix(pool lifecycle.Pool, r *schema.Resource) {
	name := r.Schema[NameKey]
	name.Required, name.Optional, name.Computed = false, true, true
	name.Description += " Give either this or `name_prefix`."

	longest := pool.MaxName - suffixLength
	r.Schema[PrefixKey] = &schema.Schema{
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
}

// keepsName spares the pool when a prefix fits its name, as after an import, or
// gives way to that name spelled out.
func keepsName(_, before, prefix string, d *schema.ResourceData) bool {
	name, config := attr.Prior(d, NameKey).String(NameKey), attr.NewConfig(d.GetRawConfig())
	if prefix == "" {
		return name != "" && config.Attr(NameKey).String() == name
	}
	return before == "" && strings.HasPrefix(name, prefix) && len(name) == len(prefix)+suffixLength
}

func checkName(config attr.Config) diag.Diagnostics {
	name, prefix := config.Attr(NameKey), config.Attr(PrefixKey)
	switch {
	case prefix.String() != "" && hasSelector(config):
		return selectorConflict(config, PrefixKey)
	case !name.Known() || !prefix.Known():
		return nil
	case name.String() != "" && prefix.String() != "":
		return prefix.Errorf("conflicts with name; give one of them")
	case name.String() == "" && prefix.String() == "":
		return name.Errorf("or name_prefix is required")
	}
	return nil
}

// WithGeneratedName names a new pool that has name_prefix.
func WithGeneratedName(c tfvalue.Change) tfvalue.Change {
	if prefix := attr.At(c.Planned, PrefixKey).String(); prefix != "" {
		c.Set(NameKey, cty.StringVal(prefix+strings.ToLower(rand.Text()[:suffixLength])))
	}
	return c
}
