package tmc

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
)

// classPoolKeys are the attributes that [ExpandClassPool] reads.
var classPoolKeys = []string{nameKey, descriptionKey, annotationsKey, specKey}

// ExpandClassPool reads a name, a description and a [ClassPoolSpecSchema] block.
func ExpandClassPool(cluster api.ClusterName, b attr.Block) *api.ClassPool {
	spec := b.Block(specKey)
	return &api.ClassPool{
		FullName: cluster.ClassPool(b.String(nameKey)),
		Meta:     api.Meta{Description: b.String(descriptionKey), Annotations: b.StringMap(annotationsKey)},
		Spec:     api.ClassPoolSpec{Machines: ExpandMachines(spec), WorkerClass: spec.String(workerClassKey), FailureDomain: spec.String(failureDomainKey)},
	}
}

// FlattenClassPool is the reverse of [ExpandClassPool].
func FlattenClassPool(pool *api.ClassPool) attr.Block {
	return flattenClassPool(pool, FlattenMachines(pool.Spec.Machines))
}

// FlattenOwnClassPool shows a pool as the user who wrote the block sees it.
func FlattenOwnClassPool(pool *api.ClassPool, user attr.Block) attr.Block {
	return flattenClassPool(pool, FlattenOwnMachines(pool.Spec.Machines, user.Block(specKey)))
}

func flattenClassPool(pool *api.ClassPool, spec attr.Block) attr.Block {
	spec[workerClassKey], spec[failureDomainKey] = pool.Spec.WorkerClass, pool.Spec.FailureDomain
	return attr.Block{nameKey: pool.FullName.Name, descriptionKey: pool.Meta.Description, specKey: attr.List(spec)}
}

// ExpandMachines reads the attributes of [MachinesSchema].
func ExpandMachines(b attr.Block) api.Machines {
	image, meta := b.Block(osImageKey), b.Block(MetaKey)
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
		b[osImageKey] = attr.List(attr.Block{nameKey: m.OSImage.Name, versionKey: m.OSImage.Version, archKey: m.OSImage.Arch})
	}
	if len(m.Metadata.Labels)+len(m.Metadata.Annotations) > 0 {
		b[MetaKey] = flattenMetadata(m.Metadata)
	}
	return b
}

func flattenMetadata(m api.Metadata) []any {
	return attr.List(attr.Block{labelsKey: attr.Map(m.Labels), annotationsKey: attr.Map(m.Annotations)})
}

// OwnMachines drops what the server added, unless the user has it too.
func OwnMachines(server, user api.Machines) api.Machines {
	own := OwnMeta(
		api.Meta{Labels: server.Metadata.Labels, Annotations: server.Metadata.Annotations},
		api.Meta{Labels: user.Metadata.Labels, Annotations: user.Metadata.Annotations},
	)
	server.Metadata = api.Metadata{Labels: own.Labels, Annotations: own.Annotations}
	server.Overrides = server.Overrides.SeenBy(user.Overrides)
	return server
}

// FlattenOwnMachines shows machines as the user who wrote the block sees them.
func FlattenOwnMachines(server api.Machines, user attr.Block) attr.Block {
	own := OwnMachines(server, ExpandMachines(user))
	b := FlattenMachines(own)
	b[OverridesKey] = FlattenVariables(own.Overrides, user.String(OverridesKey))
	// Without the block, annotations are the server's business.
	if delete(b, MetaKey); user.Has(MetaKey) || len(own.Metadata.Labels) > 0 {
		b[MetaKey] = flattenMetadata(own.Metadata)
	}
	return b
}

// InheritMachines gives planned machines their own prior value for whatever the
// configuration leaves to the server. The plan has that of whichever block
// stood at the same place in the list.
func InheritMachines(planned *api.Machines, prior api.Machines, config attr.Config) {
	if !config.IsSet() {
		return
	}
	if !config.Block(osImageKey).IsSet() {
		planned.OSImage = prior.OSImage
	}
	if annotations := config.Block(MetaKey).Attr(annotationsKey); !annotations.IsSet() {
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

func unshownInClassPool(from, to, got *api.ClassPool) []string {
	own := *got
	own.Spec.Machines = OwnMachines(got.Spec.Machines, to.Spec.Machines)
	settable := func(pool *api.ClassPool) attr.Block {
		b := FlattenClassPool(pool)
		b[annotationsKey] = attr.Map(pool.Meta.Annotations)
		return b
	}
	return Unshown(settable(from), settable(to), settable(&own))
}
