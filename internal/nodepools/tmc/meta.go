package tmc

import (
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

// The keys of the meta block that other packages need.
const (
	MetaKey            = "meta"
	ResourceVersionKey = "resource_version"
)

const (
	descriptionKey = "description"
	labelsKey      = "labels"
	annotationsKey = "annotations"
	uidKey         = "uid"

	serverDomain = "tmc.cloud.vmware.com"
)

// MetaSchema declares the meta block of any TMC object.
func MetaSchema() *schema.Schema {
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

// MetaMarks is where the provider's own marks go in an object with a meta block.
func MetaMarks() []string { return []string{MetaKey + "." + annotationsKey} }

// ExpandMeta reads what a user can set in a meta block.
func ExpandMeta(b attr.Block) api.Meta {
	return api.Meta{Description: b.String(descriptionKey), Labels: b.StringMap(labelsKey), Annotations: b.StringMap(annotationsKey)}
}

// FlattenMeta is the reverse of [ExpandMeta], with the computed values.
func FlattenMeta(m api.Meta) attr.Block {
	return attr.Block{
		descriptionKey:     m.Description,
		labelsKey:          attr.Map(m.Labels),
		annotationsKey:     attr.Map(m.Annotations),
		uidKey:             m.UID,
		ResourceVersionKey: m.ResourceVersion,
	}
}

// UID is the uid in a resource's meta block.
func UID(d attr.Getter) string { return attr.Prior(d, MetaKey).Block(MetaKey).String(uidKey) }

// OwnMeta drops the labels and annotations that the server added, unless the user has them too.
func OwnMeta(server, user api.Meta) api.Meta {
	server.Labels = ownKeys(server.Labels, user.Labels, serverDomain)
	server.Annotations = ownKeys(server.Annotations, user.Annotations, serverDomain, "x-customer-domain", "GeneratedTemplateID")
	return server
}

// AdaptVendorState gives a vendor's state our ID, and drops what the server
// added to its meta block. Left in state, that would count as the user's.
func AdaptVendorState(state attr.Block, id string) {
	state["id"] = id
	if meta := state.Block(MetaKey); meta != nil {
		own := OwnMeta(ExpandMeta(meta), api.Meta{})
		meta[labelsKey], meta[annotationsKey] = attr.Map(own.Labels), attr.Map(own.Annotations)
	}
}

func ownKeys(server, user map[string]string, serverMarks ...string) map[string]string {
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
