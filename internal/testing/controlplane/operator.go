package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

const roleLabel, primary, replica = "role", "primary", "replica"

// operate plays the operator of each [workload.Operator] app.
func (k *kubelet) operate(ctx context.Context) error {
	for _, p := range k.apps {
		if p.Kind != workload.Operator {
			continue
		}
		pods := slices.DeleteFunc(k.pods.all(), func(pod Pod) bool { return pod.App != p.Name })
		if err := k.makeMissingPods(ctx, p, pods); err != nil {
			return err
		}
		if err := k.choosePrimary(ctx, pods); err != nil {
			return err
		}
	}
	return nil
}

func (k *kubelet) makeMissingPods(ctx context.Context, p *app, pods []Pod) error {
	for i := range p.Replicas {
		name := fmt.Sprint(p.Name, "-", i)
		if p.NotReplaced || slices.ContainsFunc(pods, func(pod Pod) bool { return pod.Name == name }) {
			continue
		}
		pod := p.object("v1", "Pod", name, p.podSpec)
		pod["metadata"].(metadata).Labels[roleLabel] = replica
		if err := k.plane.send(ctx, http.MethodPost, k.pods.path, pod, nil, http.StatusConflict, http.StatusUnprocessableEntity); err != nil {
			return err
		}
	}
	return nil
}

// choosePrimary changes one role at a time. It promotes before it demotes, so that the primary's budget is never without a pod.
func (k *kubelet) choosePrimary(ctx context.Context, pods []Pod) error {
	var cordoned list[object]
	if err := k.plane.send(ctx, http.MethodGet, nodesPath(k.cluster)+"&fieldSelector=spec.unschedulable=true", nil, &cordoned); err != nil {
		return err
	}
	worth := func(pod Pod) int {
		switch {
		case !pod.serves():
			return 0
		case slices.ContainsFunc(cordoned.Items, func(node object) bool { return node.Metadata.Name == pod.Node }):
			return 1
		}
		return 2
	}
	slices.SortFunc(pods, func(a, b Pod) int {
		return cmp.Or(worth(b)-worth(a), cmp.Compare(a.role, b.role), cmp.Compare(a.Name, b.Name))
	})
	for i, pod := range pods {
		role := replica
		if i == 0 {
			role = primary
		}
		if pod.role != role && worth(pods[0]) > 0 {
			patch := object{Metadata: metadata{UID: pod.UID, Labels: map[string]string{roleLabel: role}}}
			return k.plane.send(ctx, http.MethodPatch, k.pods.path+"/"+pod.Name, patch, nil, http.StatusNotFound, http.StatusUnprocessableEntity)
		}
	}
	return nil
}
