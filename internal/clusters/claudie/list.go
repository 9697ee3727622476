package claudie

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/claudie"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

func listManifests(ctx context.Context, meta any, scope listing.Scope) ([]listing.Object, error) {
	c, err := connect(meta)
	if err != nil {
		return nil, err
	}
	manifests, listErr := c.ListInputManifests(ctx)
	if errors.Is(listErr, api.ErrNoClaudie) {
		return nil, nil // Kubernetes credentials are in many environments that have no Claudie.
	}
	found, err := listing.Each(manifests, func(m api.InputManifest) (_ []listing.Object, err error) {
		object := listing.Object{ID: manifestObject(m.Metadata).ID, Name: m.Metadata.Name}
		names := []string{object.ID, object.Name}
		for _, cluster := range m.Clusters() {
			names = append(names, cluster.Name)
		}
		if !scope.Covers(names...) || (m.Metadata.DeletionTimestamp != "" && !scope.Leaving) {
			return nil, nil
		}
		if scope.Judge {
			if object.Status, err = listedStatus(ctx, c, &m); err != nil {
				return nil, fmt.Errorf("reading the Events of %s: %w", object.ID, err)
			}
		}
		if scope.Nodes {
			for _, group := range groupsOf(api.Value(m.Spec)) {
				group.Cluster = object.ID + " " + group.Cluster
				object.Nodes = append(object.Nodes, group)
			}
		}
		return []listing.Object{object}, nil
	})
	return found, errors.Join(listErr, err)
}

// listedStatus reads the Events of a manifest that looks ready, since only they show a spec that the operator has turned down.
func listedStatus(ctx context.Context, c *api.Client, m *api.InputManifest) (listing.Status, error) {
	h := healthOf(m, nil, time.Now())
	if h.State == health.Ready {
		events, err := readWarnings(ctx, c, m)
		if err != nil {
			return listing.Status{}, err
		}
		h = healthOf(m, events, time.Now())
	}
	var versions []string
	for _, cluster := range m.Clusters() {
		versions = append(versions, cluster.Version)
	}
	slices.Sort(versions)
	return listing.Status{Health: h, Version: strings.Join(slices.Compact(versions), ",")}, nil
}
