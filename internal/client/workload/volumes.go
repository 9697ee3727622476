package workload

import (
	corev1 "k8s.io/api/core/v1"
)

// Claim is a persistent volume claim.
type Claim struct {
	Namespace, Name string
	// Volume is "" until the claim is bound.
	Volume string
}

// Volume is a persistent volume.
type Volume struct {
	Name   string
	Labels map[string]string
	// Affinity is nil for a volume that any Node can use.
	Affinity *corev1.NodeSelector
	// Attachment is what a Node's status calls it, or "" if it is not a CSI volume.
	Attachment string
}

func volumeOf(v *corev1.PersistentVolume) *Volume {
	volume := &Volume{Name: v.Name, Labels: v.Labels}
	if v.Spec.NodeAffinity != nil {
		volume.Affinity = v.Spec.NodeAffinity.Required
	}
	if csi := v.Spec.CSI; csi != nil {
		volume.Attachment = "kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle
	}
	return volume
}
