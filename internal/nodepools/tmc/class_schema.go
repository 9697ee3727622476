package tmc

import (
	"math"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
)

// The keys of [MachinesSchema] that other packages need.
const (
	ReplicasKey  = "replicas"
	OverridesKey = "overrides"
)

const (
	phaseKey       = "phase"
	workerClassKey = "worker_class"
	osImageKey     = "os_image"
	archKey        = "arch"
)

func classPoolSchema() map[string]*schema.Schema {
	attributes := poolNameSchema()
	attributes[descriptionKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "Free text shown in the TMC console.",
		Optional:    true,
	}
	attributes[annotationsKey] = &schema.Schema{
		Type:        schema.TypeMap,
		Description: "Annotations of the pool in TMC, not of its machines. Those that TMC adds are kept and cause no diff. Unset leaves the rest alone too.",
		Optional:    true,
		Computed:    true,
		Elem:        attr.StringElem(),
	}
	attributes[specKey] = ClassPoolSpecSchema()
	attributes[phaseKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "What the pool is doing, such as `READY` or `RESIZING`.",
		Computed:    true,
	}
	attributes[lifecycle.WaitForReadyKey] = lifecycle.WaitForReadySchema()
	attributes[lifecycle.ReadyKey] = lifecycle.ReadySchema()
	return attributes
}

// ClassPoolSpecSchema declares the spec of a pool of a ClusterClass cluster, inline or on its own.
func ClassPoolSpecSchema() *schema.Schema {
	attributes := MachinesSchema()
	attributes[workerClassKey] = &schema.Schema{
		Type:         schema.TypeString,
		Description:  "One of the worker classes that the ClusterClass defines, such as `node-pool`. It is not a machine size: that goes in `overrides`.",
		Required:     true,
		ValidateFunc: validation.StringIsNotWhiteSpace,
	}
	attributes[failureDomainKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "Zone to place the nodes in.",
		Optional:    true,
	}
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "The pool's nodes. Every argument changes in place.",
		Required:    true,
		MaxItems:    1,
		Elem:        &schema.Resource{Schema: attributes},
	}
}

// MachinesSchema declares what a pool and a control plane have in common.
func MachinesSchema() map[string]*schema.Schema {
	image := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Description: description, Required: true, ValidateFunc: validation.StringIsNotWhiteSpace}
	}
	return map[string]*schema.Schema{
		ReplicasKey: {
			Type:         schema.TypeInt,
			Description:  "Number of nodes. `0` keeps the pool with no nodes.",
			Required:     true,
			ValidateFunc: validation.IntBetween(0, math.MaxInt32),
		},
		OverridesKey: {
			Type: schema.TypeString,
			Description: "JSON object of cluster variables that have another value on these machines, such as their size, node labels, taints and volumes. " +
				"Each replaces the whole variable. It is checked at plan against the class's schema, and what the server adds causes no diff.",
			Optional:         true,
			ValidateDiagFunc: attr.Valid(api.ParseVariables),
			DiffSuppressFunc: SameVariables,
		},
		osImageKey: {
			Type:        schema.TypeList,
			Description: "Operating system of the machines. Unset leaves it to the server.",
			Optional:    true,
			Computed:    true,
			MaxItems:    1,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				nameKey:    image("Its name, such as `photon` or `ubuntu`."),
				versionKey: image("Its release, such as `22.04`."),
				archKey:    image("Processor architecture, such as `amd64`."),
			}},
		},
		MetaKey: {
			Type:        schema.TypeList,
			Description: "Metadata of the machines' Cluster API objects. Labels for the nodes themselves go in `overrides`.",
			Optional:    true,
			MaxItems:    1,
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				labelsKey: {
					Type:        schema.TypeMap,
					Description: "Their labels.",
					Optional:    true,
					Elem:        attr.StringElem(),
				},
				annotationsKey: {
					Type:        schema.TypeMap,
					Description: "Their annotations. Unset leaves them alone; `{}` removes them.",
					Optional:    true,
					Computed:    true,
					Elem:        attr.StringElem(),
				},
			}},
		},
	}
}

// SameVariables hides a difference in how one JSON object is written.
func SameVariables(key, before, after string, d *schema.ResourceData) bool {
	// An unknown value comes as "", like one that is unset.
	if after == "" && !ConfigAt(d.GetRawConfig(), key).Known() {
		return false
	}
	a, errA := api.ParseVariables(before)
	b, errB := api.ParseVariables(after)
	return errA == nil && errB == nil && a.Equal(b)
}
