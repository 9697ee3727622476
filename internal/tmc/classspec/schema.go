// Package classspec is the spec of the machines of a ClusterClass cluster, in a pool or in its control plane: its schema and converters.
package classspec

import (
	"math"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

// The keys that other packages need.
const (
	ReplicasKey    = "replicas"
	OverridesKey   = "overrides"
	WorkerClassKey = "worker_class"
	OSImageKey     = "os_image"
)

const (
	nameKey          = "name"
	descriptionKey   = "description"
	labelsKey        = "labels"
	annotationsKey   = "annotations"
	specKey          = "spec"
	failureDomainKey = "failure_domain"
	versionKey       = "version"

	archKey = "arch"
)

// PoolSchema declares the spec of a pool of a ClusterClass cluster, inline or on its own.
func PoolSchema() *schema.Schema {
	attributes := MachinesSchema()
	attributes[WorkerClassKey] = &schema.Schema{
		Type:         schema.TypeString,
		Description:  "One of the worker classes that the ClusterClass defines, such as `node-pool`. It is not a machine size: that goes in `overrides`.",
		Required:     true,
		ValidateFunc: validation.StringIsNotWhiteSpace,
	}
	attributes[ReplicasKey].Description += " While `auto_scaling` is enabled it is only the size to start with, and a change plans nothing."
	attributes[ReplicasKey].DiffSuppressFunc = scalerOwnsReplicas
	attributes[autoScalingKey] = autoScalingSchema()
	attributes[failureDomainKey] = &schema.Schema{
		Type:        schema.TypeString,
		Description: "Zone to place the nodes in.",
		Optional:    true,
	}
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "The pool's nodes. Every argument changes in place. For another `worker_class`, `failure_domain`, `os_image` or `overrides`, the platform replaces the nodes.",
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
		OSImageKey: {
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
		objectmeta.Key: {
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
	if after == "" && !configAt(d.GetRawConfig(), key).Known() {
		return false
	}
	a, errA := api.ParseVariables(before)
	b, errB := api.ParseVariables(after)
	return errA == nil && errB == nil && a.Equal(b)
}

// configAt steps into a raw configuration by one of the SDK's keys, such as spec.0.replicas.
func configAt(raw cty.Value, key string) attr.Config {
	config := attr.NewConfig(raw)
	for step := range strings.SplitSeq(key, ".") {
		if i, err := strconv.Atoi(step); err == nil && i < len(config.Items()) {
			config = config.Items()[i]
		} else {
			config = config.Attr(step)
		}
	}
	return config
}
