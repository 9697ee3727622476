package classspec

import (
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

// ExpandPool reads a name, a description and a [PoolSchema] block.
func ExpandPool(cluster api.ClusterName, b attr.Block) *api.ClassPool {
	spec := b.Block(specKey)
	return &api.ClassPool{
		FullName: cluster.ClassPool(b.String(nameKey)),
		Meta:     api.Meta{Description: b.String(descriptionKey), Annotations: b.StringMap(annotationsKey)},
		Spec: api.ClassPoolSpec{
			Machines:      ExpandMachines(spec),
			WorkerClass:   spec.String(WorkerClassKey),
			FailureDomain: spec.String(failureDomainKey),
			AutoScaling:   expandAutoScaling(spec),
		},
	}
}

// FlattenPool is the reverse of [ExpandPool].
func FlattenPool(pool *api.ClassPool) attr.Block {
	spec := FlattenMachines(pool.Spec.Machines)
	if pool.Spec.Autoscales() {
		spec[autoScalingKey] = flattenAutoScaling(*pool.Spec.AutoScaling)
	}
	return flattenPool(pool, spec)
}

// FlattenPoolAsWritten shows a pool as the user who wrote the block sees it.
func FlattenPoolAsWritten(pool *api.ClassPool, user attr.Block) attr.Block {
	written := user.Block(specKey)
	spec := FlattenMachinesAsWritten(pool.Spec.Machines, written)
	switch on := pool.Spec.Autoscales(); {
	case on && written.Has(autoScalingKey):
		spec[autoScalingKey] = flattenAutoScaling(*pool.Spec.AutoScaling)
	case HidesAutoscaler(pool, user):
		spec[ReplicasKey] = written.Int(ReplicasKey)
	case written.Has(autoScalingKey):
		// The server keeps no bounds while it is off.
		bounds := written.Block(autoScalingKey)
		spec[autoScalingKey] = flattenAutoScaling(api.AutoScaling{MinCount: bounds.Int(minCountKey), MaxCount: bounds.Int(maxCountKey)})
	}
	return flattenPool(pool, spec)
}

// HidesAutoscaler reports whether someone else has turned it on. It stays theirs, and its count must cause no diff.
func HidesAutoscaler(pool *api.ClassPool, user attr.Block) bool {
	written := user.Block(specKey)
	return pool.Spec.Autoscales() && written != nil && !written.Has(autoScalingKey)
}

func flattenPool(pool *api.ClassPool, spec attr.Block) attr.Block {
	spec[WorkerClassKey], spec[failureDomainKey] = pool.Spec.WorkerClass, pool.Spec.FailureDomain
	return attr.Block{nameKey: pool.FullName.Name, descriptionKey: pool.Meta.Description, specKey: attr.List(spec)}
}

// ExpandMachines reads the attributes of [MachinesSchema].
func ExpandMachines(b attr.Block) api.Machines {
	image, meta := b.Block(OSImageKey), b.Block(objectmeta.Key)
	return api.Machines{
		Replicas:  b.Int(ReplicasKey),
		OSImage:   api.OSImage{Name: image.String(nameKey), Version: image.String(versionKey), Arch: image.String(archKey)},
		Metadata:  api.Metadata{Labels: meta.StringMap(labelsKey), Annotations: meta.StringMap(annotationsKey)},
		Overrides: ExpandVariables(b.String(OverridesKey)),
	}
}

// FlattenMachines is the reverse of [ExpandMachines].
func FlattenMachines(m api.Machines) attr.Block {
	b := attr.Block{ReplicasKey: m.Replicas, OverridesKey: FlattenVariables(m.Overrides, "")}
	if m.OSImage != (api.OSImage{}) {
		b[OSImageKey] = attr.List(attr.Block{nameKey: m.OSImage.Name, versionKey: m.OSImage.Version, archKey: m.OSImage.Arch})
	}
	if len(m.Metadata.Labels)+len(m.Metadata.Annotations) > 0 {
		b[objectmeta.Key] = flattenMetadata(m.Metadata)
	}
	return b
}

func flattenMetadata(m api.Metadata) []any {
	return attr.List(attr.Block{labelsKey: attr.Map(m.Labels), annotationsKey: attr.Map(m.Annotations)})
}

// MachinesAsWritten drops what the server added, unless the user has it too.
func MachinesAsWritten(server, user api.Machines) api.Machines {
	own := objectmeta.WithoutServerKeys(
		api.Meta{Labels: server.Metadata.Labels, Annotations: server.Metadata.Annotations},
		api.Meta{Labels: user.Metadata.Labels, Annotations: user.Metadata.Annotations},
	)
	server.Metadata = api.Metadata{Labels: own.Labels, Annotations: own.Annotations}
	server.Overrides = server.Overrides.SeenBy(user.Overrides)
	return server
}

// FlattenMachinesAsWritten shows machines as the user who wrote the block sees them.
func FlattenMachinesAsWritten(server api.Machines, user attr.Block) attr.Block {
	own := MachinesAsWritten(server, ExpandMachines(user))
	b := FlattenMachines(own)
	b[OverridesKey] = FlattenVariables(own.Overrides, user.String(OverridesKey))
	// Without the block, annotations are the server's business.
	delete(b, objectmeta.Key)
	if user.Has(objectmeta.Key) || len(own.Metadata.Labels) > 0 {
		b[objectmeta.Key] = flattenMetadata(own.Metadata)
	}
	return b
}

// KeepUnset gives planned machines their own prior value for whatever the
// configuration leaves to the server. The plan has that of whichever block
// stood at the same place in the list.
func KeepUnset(planned *api.Machines, prior api.Machines, config attr.Config) {
	if !config.IsSet() {
		return
	}
	if !config.Block(OSImageKey).IsSet() {
		planned.OSImage = prior.OSImage
	}
	if annotations := config.Block(objectmeta.Key).Attr(annotationsKey); !annotations.IsSet() {
		planned.Metadata.Annotations = prior.Metadata.Annotations
	} else if len(annotations.Items()) == 0 {
		planned.Metadata.Annotations = nil
	}
}

// ExpandVariables reads text that the schema has already validated.
func ExpandVariables(text string) api.Variables {
	variables, _ := api.ParseVariables(text)
	return variables
}

// FlattenVariables keeps the user's text for as long as it says the same.
func FlattenVariables(variables api.Variables, user string) string {
	if variables.Equal(ExpandVariables(user)) {
		return user
	}
	return variables.String()
}
