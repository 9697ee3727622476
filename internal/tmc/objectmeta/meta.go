// Package objectmeta is the meta block that every kind of TMC object has.
package objectmeta

import (
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
)

// The keys of the block, and the path of the value that every write changes.
const (
	Key                 = "meta"
	ResourceVersionKey  = "resource_version"
	ResourceVersionPath = Key + "." + ResourceVersionKey
)

const (
	descriptionKey = "description"
	labelsKey      = "labels"
	annotationsKey = "annotations"
	uidKey         = "uid"

	serverDomain = "tmc.cloud.vmware.com"
)

// Reach is a [lifecycle.Type.Reach] for an object with the block.
func Reach() map[string][]string {
	stamp := []string{ResourceVersionPath}
	return map[string][]string{Key + "." + descriptionKey: stamp, Key + "." + labelsKey: stamp}
}

// Schema declares the meta block of any TMC object.
func Schema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Metadata of the object in TMC. A configuration that never had this block leaves it to the server; deleting the block clears the description and labels.",
		Optional:    true,
		Computed:    true,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			descriptionKey: {
				Type:        schema.TypeString,
				Description: "Free text shown in the TMC console.",
				Optional:    true,
			},
			labelsKey: {
				Type:        schema.TypeMap,
				Description: "Labels of the TMC object, not of its nodes. Those that TMC adds under `" + serverDomain + "` are kept and cause no diff.",
				Optional:    true,
				Elem:        attr.StringElem(),
			},
			annotationsKey: {
				Type:        schema.TypeMap,
				Description: "Annotations of the TMC object. Those that TMC adds are kept and cause no diff. Unset leaves the rest alone too; `{}` removes them.",
				Optional:    true,
				Computed:    true,
				Elem:        attr.StringElem(),
			},
			uidKey: {
				Type:        schema.TypeString,
				Description: "Identifier that TMC gave the object.",
				Computed:    true,
			},
			ResourceVersionKey: {
				Type:        schema.TypeString,
				Description: "Opaque value that changes with each write.",
				Computed:    true,
			},
		}},
	}
}

// Marks is where the provider's own marks go in an object with a meta block.
func Marks() []string { return []string{Key + "." + annotationsKey} }

// Expand reads what a user can set in a meta block.
func Expand(b attr.Block) api.Meta {
	return api.Meta{Description: b.String(descriptionKey), Labels: b.StringMap(labelsKey), Annotations: b.StringMap(annotationsKey)}
}

// Flatten is the reverse of [Expand], with the computed values.
func Flatten(m api.Meta) attr.Block {
	return attr.Block{
		descriptionKey:     m.Description,
		labelsKey:          attr.Map(m.Labels),
		annotationsKey:     attr.Map(m.Annotations),
		uidKey:             m.UID,
		ResourceVersionKey: m.ResourceVersion,
	}
}

// FlattenAsWritten gives the block as the user sees it, who wrote the resource with these top-level values.
func FlattenAsWritten(server api.Meta, user attr.Block) []any {
	return attr.List(Flatten(WithoutServerKeys(server, Expand(user.Block(Key)))))
}

// PinUID makes an update between from and to fail on any object but the one that the core has just read.
func PinUID(call *lifecycle.Call, from, to *api.Meta) {
	from.UID = call.FoundIdentity
	to.UID = from.UID
}

// WithoutServerKeys drops the labels and annotations that the server added, unless the user has them too.
func WithoutServerKeys(server, user api.Meta) api.Meta {
	server.Labels = WithoutServerLabels(server.Labels, user.Labels)
	server.Annotations = withoutKeysContaining(server.Annotations, user.Annotations, serverDomain, "x-customer-domain", "GeneratedTemplateID")
	return server
}

// WithoutServerLabels is [WithoutServerKeys] for one map of labels.
func WithoutServerLabels(server, user map[string]string) map[string]string {
	return withoutKeysContaining(server, user, serverDomain)
}

// AdaptVendorState gives a vendor's state our ID, and drops what the server
// added to its meta block. Left in state, that would count as the user's.
func AdaptVendorState(state attr.Block, id string) {
	state["id"] = id
	if meta := state.Block(Key); meta != nil {
		own := WithoutServerKeys(Expand(meta), api.Meta{})
		meta[labelsKey], meta[annotationsKey] = attr.Map(own.Labels), attr.Map(own.Annotations)
	}
}

func withoutKeysContaining(server, user map[string]string, serverMarks ...string) map[string]string {
	own := maps.Clone(server)
	for key := range server {
		for _, mark := range serverMarks {
			if _, users := user[key]; !users && strings.Contains(key, mark) {
				delete(own, key)
			}
		}
	}
	return own
}

// Settable flattens what a user can set of a server's metadata, to compare it with a write.
func Settable(server, user api.Meta) []any {
	server.UID, server.ResourceVersion = "", ""
	return attr.List(Flatten(WithoutServerKeys(server, user)))
}
