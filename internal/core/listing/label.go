package listing

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// Labelled is a listed object with a name that is fit for a Terraform address.
type Labelled struct {
	Object
	Label string
}

// Label gives the objects of one type readable, unique labels, and sorts by
// them. The result does not depend on the order of the list: objects that would
// share a label each get a hash of their ID.
func Label(objects []Object) []Labelled {
	labelled, uses := make([]Labelled, len(objects)), map[string]int{}
	for i, object := range objects {
		text := cmp.Or(object.Name, object.ID)
		if object.Cluster != "" && object.Cluster != object.Name {
			text = object.Cluster + "_" + text
		}
		label := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(text), "_"), "_")
		if label == "" || label[0] <= '9' {
			label = "_" + label
		}
		labelled[i] = Labelled{Object: object, Label: label}
		uses[label]++
	}
	for i, object := range labelled {
		if uses[object.Label] > 1 || object.Label == "_" {
			// No plain label holds a hyphen, so this one cannot meet another.
			labelled[i].Label += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(object.ID)))
		}
	}
	slices.SortFunc(labelled, func(a, b Labelled) int { return cmp.Compare(a.Label, b.Label) })
	return labelled
}

// The attributes of every list data source.
const (
	importIDsKey = "import_ids"
	namesKey     = "names"
	healthKey    = "health"
	reasonsKey   = "reasons"
)

// WithAttributes adds them to a data source's own.
func WithAttributes(attributes map[string]*schema.Schema) map[string]*schema.Schema {
	attributes[importIDsKey] = &schema.Schema{
		Type:        schema.TypeMap,
		Description: "Import IDs, by the label that the export command gives each object.",
		Computed:    true,
		Elem:        attr.StringElem(),
	}
	attributes[namesKey] = &schema.Schema{
		Type:        schema.TypeMap,
		Description: "The objects' names, by the same labels.",
		Computed:    true,
		Elem:        attr.StringElem(),
	}
	attributes[healthKey] = &schema.Schema{
		Type:        schema.TypeMap,
		Description: "Each object's health, by the same labels, as the status command shows it: `ready`, `working`, `degraded`, `down` or `deleting`.",
		Computed:    true,
		Elem:        attr.StringElem(),
	}
	attributes[reasonsKey] = &schema.Schema{
		Type:        schema.TypeMap,
		Description: "Each object's health in words, by the same labels, with its numbers and the server's reason.",
		Computed:    true,
		Elem:        attr.StringElem(),
	}
	return attributes
}

// Flatten gives the values of the attributes that [WithAttributes] adds, for objects that have been judged.
func Flatten(objects []Object) attr.Block {
	ids, names, states, reasons := map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}
	for _, object := range Label(WithRotations(objects)) {
		ids[object.Label], names[object.Label] = object.ID, object.Name
		states[object.Label], reasons[object.Label] = string(object.Status.Health.State), oneline.Clean(object.Status.Health.String())
	}
	return attr.Block{importIDsKey: attr.Map(ids), namesKey: attr.Map(names), healthKey: attr.Map(states), reasonsKey: attr.Map(reasons)}
}
