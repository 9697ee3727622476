package tmc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func hasKubeconfig(values attr.Block) bool {
	attach := values.Block(attachKey)
	return strings.TrimSpace(attach.String(kubeconfigFileKey)+attach.String(kubeconfigRawKey)) != ""
}

// connectedByUser reports whether this is an attached cluster that we have no access to.
func connectedByUser(cluster cty.Value) bool {
	attach := attr.NewConfig(cluster).Block(attachKey)
	blank := func(key string) bool {
		return attach.Attr(key).Known() && strings.TrimSpace(attach.Attr(key).String()) == ""
	}
	return attr.At(cluster, managementClusterKey).String() == api.AttachedName && blank(kubeconfigFileKey) && blank(kubeconfigRawKey)
}

// attachTarget returns a client of the cluster that is to be attached, or nil
// if there is no kubeconfig. It contacts nothing.
func attachTarget(c *api.Client, d attr.Getter) (*kube.Client, error) {
	values := attr.Values(d, attachKey)
	if !hasKubeconfig(values) {
		return nil, nil
	}
	key, config := kubeconfigFileKey, kube.Config{Paths: []string{values.Block(attachKey).String(kubeconfigFileKey)}, PathsSetting: "the value"}
	if raw := values.Block(attachKey).String(kubeconfigRawKey); strings.TrimSpace(raw) != "" {
		key, config = kubeconfigRawKey, kube.Config{Kubeconfig: []byte(raw)}
	}
	target, err := kube.New(config, c.Options)
	if err != nil {
		return nil, fmt.Errorf("%s[0].%s: %w", attachKey, key, err)
	}
	return target, nil
}

// installAgent applies TMC's manifest, if there is a target. Objects that are
// already there are updated, never deleted, so it is safe to do again.
func installAgent(ctx context.Context, c *api.Client, cluster *api.Cluster, target *kube.Client) error {
	if target == nil {
		return nil
	}
	manifest, err := c.AttachManifest(ctx, cluster)
	if err == nil && strings.TrimSpace(string(manifest)) == "" {
		err = errors.New("it is empty")
	}
	if err == nil {
		err = target.ApplyManifest(ctx, manifest)
	}
	if err != nil {
		return fmt.Errorf("installing TMC's manifest: %w", err)
	}
	return nil
}

// resumeAttach installs the agent on a cluster that is not connected.
func resumeAttach(ctx context.Context, c *api.Client, cluster *api.Cluster, d attr.Getter) error {
	if cluster.Status.Phase != api.PhasePending && cluster.Status.Health != api.Disconnected {
		return nil
	}
	target, err := attachTarget(c, d)
	if err != nil {
		return err
	}
	return installAgent(ctx, c, cluster, target)
}
