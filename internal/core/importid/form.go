// Package importid reads and writes the IDs by which objects are imported.
package importid

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// Form is the shape of a resource's ID, which is also its import ID.
type Form struct {
	// Parts name the pieces in capitals, such as CLUSTER and POOL.
	Parts     []string
	Separator string
	// Qualifier names an attribute that an import may give after "@", such as a fleet's region.
	Qualifier string
}

func (f Form) String() string { return f.Join(f.Parts...) }

// Join builds an ID.
func (f Form) Join(parts ...string) string { return strings.Join(parts, f.Separator) }

// Split reads an ID. It forgives space around a part and a trailing slash.
func (f Form) Split(id string) ([]string, error) {
	parts := []string{strings.TrimSuffix(strings.TrimSpace(id), "/")}
	if f.Separator != "" {
		parts = strings.Split(parts[0], f.Separator)
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	malformed := func(part string) bool {
		_, err := attr.ParseName(part)
		return err != nil
	}
	if len(parts) != len(f.Parts) || slices.ContainsFunc(parts, malformed) {
		return nil, fmt.Errorf("the ID %q does not have the form %s", id, f)
	}
	return parts, nil
}

// Importer checks the ID and leaves the rest to Read. An import applies no
// Default, so it stores those of the named arguments, which no server reports.
func Importer(form Form, attributes map[string]*schema.Schema, defaulted ...string) *schema.ResourceImporter {
	values := attr.Block{}
	for _, key := range defaulted {
		values[key] = attributes[key].Default
	}
	return &schema.ResourceImporter{
		StateContext: func(_ context.Context, d *schema.ResourceData, _ any) ([]*schema.ResourceData, error) {
			parts, err := form.Split(d.Id())
			if err != nil {
				return nil, err
			}
			d.SetId(form.Join(parts...))
			return []*schema.ResourceData{d}, values.Store(d)
		},
	}
}
