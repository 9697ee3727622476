package pf9

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// ErrNoCluster says that the project's list lacks a cluster. A status code alone never does.
var ErrNoCluster = errors.New("the tenant has no such cluster")

// NameTaken is the error of a create whose name is another cluster's.
type NameTaken struct{ ID string }

func (e *NameTaken) Error() string { return "cluster " + e.ID + " has this name" }

// Unwrap makes it match [client.ErrExists].
func (*NameTaken) Unwrap() error { return client.ErrExists }

// Clusters lists the clusters of the configured project.
func (c *Client) Clusters(ctx context.Context) ([]Cluster, error) {
	return fetchList[Cluster](ctx, c, request{path: "/clusters"})
}

// ClustersOf lists the clusters of any of the user's projects.
func (c *Client) ClustersOf(ctx context.Context, p Project) ([]Cluster, error) {
	scope, err := c.scopeOf(ctx, p)
	if err != nil {
		return nil, err
	}
	all, err := fetchList[Cluster](ctx, c, request{scope: scope, path: "/clusters"})
	// An administrator's list may hold other projects' clusters too.
	return slices.DeleteFunc(all, func(cluster Cluster) bool {
		return cluster.ProjectID.String() != "" && cluster.ProjectID.String() != p.ID
	}), err
}

// Named lists the project's clusters of one name, which the server may not keep unique.
func (c *Client) Named(ctx context.Context, name string) ([]Cluster, error) {
	home, err := c.Project(ctx)
	if err != nil {
		return nil, err
	}
	all, err := c.ClustersOf(ctx, home)
	return slices.DeleteFunc(all, func(cluster Cluster) bool { return cluster.Name.String() != name }), err
}

// Cluster reads a cluster. It returns [ErrNoCluster] if it is gone.
func (c *Client) Cluster(ctx context.Context, id string, fresh client.Freshness) (*Cluster, error) {
	return c.clusters.Get(ctx, project{}, id, fresh)
}

func (c *Client) clustersByID(ctx context.Context, _ project) (client.Listing[*Cluster], error) {
	all, err := fetchList[Cluster](ctx, c, request{path: "/clusters", resend: client.ResendNever})
	listing := client.Listing[*Cluster]{Items: map[string]*Cluster{}, Calls: 1}
	for i := range all {
		listing.Items[all[i].UUID.String()] = &all[i]
	}
	return listing, err
}

func (c *Client) getCluster(ctx context.Context, _ project, id string) (*Cluster, error) {
	cluster, err := fetch[Cluster](ctx, c, request{path: client.Path("clusters", id)})
	switch {
	case err == nil && cluster.UUID.String() != id:
		return nil, errors.New("the reply does not hold the cluster")
	case err == nil:
		return &cluster, nil
	case !hasStatus(err, http.StatusBadRequest, http.StatusNotFound):
		return nil, err
	}
	// A missing cluster answers 400, and so does much else.
	all, listErr := c.Clusters(ctx)
	if listErr != nil {
		return nil, fmt.Errorf("%w; listing the clusters to see if it is gone: %w", err, listErr)
	}
	if i := slices.IndexFunc(all, func(cluster Cluster) bool { return cluster.UUID.String() == id }); i >= 0 {
		return &all[i], nil
	}
	return nil, ErrNoCluster
}

// CheckNameIsFree returns [NameTaken] unless it is. It outwaits a namesake that is being deleted.
func (c *Client) CheckNameIsFree(ctx context.Context, name string) error {
	errDeleting := errors.New("an earlier cluster of this name is still being deleted")
	return client.Retry(ctx, func(err error) bool { return errors.Is(err, errDeleting) }, func() error {
		namesakes, err := c.Named(ctx, name)
		if err != nil || len(namesakes) == 0 {
			return err
		}
		for _, cluster := range namesakes {
			if cluster.TaskStatus.String() != TaskDeleting {
				return &NameTaken{ID: cluster.UUID.String()}
			}
		}
		return errDeleting
	})
}

// CreateCluster creates a cluster once, after [Client.CheckNameIsFree], and returns its ID.
func (c *Client) CreateCluster(ctx context.Context, want NewCluster) (id string, err error) {
	name := want.Name.String()
	if !c.claim(name) {
		return "", errors.New("another resource in this run creates a cluster of the same name")
	}
	defer func() { c.settleClaim(name, id) }()
	return client.CreateOnce(ctx, client.Create[string]{
		Send: func(ctx context.Context) (string, error) {
			resp, err := c.send(ctx, request{
				method: http.MethodPost, path: "/clusters", body: want,
				resend: client.ResendIfRefused, secret: want.RegistryPassword.String(),
			})
			if err != nil {
				return "", err
			}
			var reply Cluster
			if resp.Decode(&reply) != nil || reply.UUID.String() == "" {
				return "", client.MarkUncertain(errors.New("the reply holds no cluster ID"))
			}
			return reply.UUID.String(), nil
		},
		Find: func(ctx context.Context) (string, error) { return c.findCreated(ctx, name) },
	})
}

// findCreated gives the list time to catch up, since a second POST could make a second cluster.
func (c *Client) findCreated(ctx context.Context, name string) (id string, err error) {
	until := time.Now().Add(c.Lag)
	errUnlisted := errors.New("the cluster is not listed")
	err = client.Retry(ctx, func(err error) bool { return errors.Is(err, errUnlisted) }, func() error {
		switch namesakes, err := c.Named(ctx, name); {
		case err != nil:
			return errors.New("looking for the cluster: " + err.Error()) // A 404 here must not read as "not created".
		case len(namesakes) > 1:
			return &NameTaken{ID: namesakes[0].UUID.String()}
		case len(namesakes) == 1:
			id = namesakes[0].UUID.String()
			return nil
		case time.Now().Before(until):
			return errUnlisted
		}
		return client.ErrNotFound
	})
	return id, err
}

// claim keeps two creates of one name from both finding it free.
func (c *Client) claim(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.claims[name]; taken {
		return false
	}
	c.claims[name] = ""
	return true
}

// settleClaim records a create's ID, or frees the name if there is none.
func (c *Client) settleClaim(name, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.claims[name] = id
	if id == "" {
		delete(c.claims, name)
	}
}

// UpdateCluster sends the settings that are set.
func (c *Client) UpdateCluster(ctx context.Context, id string, changes Settings) error {
	return c.change(ctx, id, func() error {
		return c.write(ctx, request{method: http.MethodPut, path: client.Path("clusters", id), body: changes, secret: changes.RegistryPassword.String()})
	})
}

// DeleteCluster asks for a delete, unless one is under way. A cluster that is gone is no error.
func (c *Client) DeleteCluster(ctx context.Context, id string) error {
	err := c.change(ctx, id, func() error {
		cluster, err := c.getCluster(ctx, project{}, id)
		if err != nil || cluster.TaskStatus.String() == TaskDeleting {
			return err
		}
		c.settleClaim(cluster.Name.String(), "")
		// The add-ons go with it. Deleting them first would break the nodes.
		return c.write(ctx, request{method: http.MethodDelete, path: client.Path("clusters", id)})
	})
	if errors.Is(err, ErrNoCluster) {
		return nil
	}
	return err
}

// notYet is a reason of our own to try a write again later.
type notYet struct{ error }

// change runs a write to a cluster, which must be safe to run again, and repeats it while
// the cluster is busy. No code or text is known to mean busy, so a refusal is judged by the
// cluster's state. One that is idle gets a second try, as its task may just have ended.
func (c *Client) change(ctx context.Context, id string, write func() error) error {
	defer func() {
		c.clusters.Wrote(project{}, id)
		c.members.Wrote(project{}, id)
		c.addons.Wrote(project{}, id)
	}()
	again, uncertain, idleRefusals := false, false, 0
	err := client.Retry(ctx, func(error) bool { return again }, func() error {
		err := write()
		uncertain = uncertain || client.Uncertain(err)
		if !hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity) {
			again = passing(err)
			return err
		}
		switch busy, readErr := c.busy(ctx, id); {
		case errors.Is(readErr, ErrNoCluster):
			return readErr
		case busy:
			again, idleRefusals = true, 0
		default:
			idleRefusals++
			again = idleRefusals < 2
		}
		return err
	})
	if err != nil && uncertain {
		return client.MarkUncertain(err)
	}
	return err
}

// passing reports whether a write's failure can heal, whatever state the cluster is in.
func passing(err error) bool {
	if failure := (*client.APIError)(nil); errors.As(err, &failure) {
		return failure.Status == http.StatusConflict || failure.Status == http.StatusLocked || (client.Uncertain(err) && client.Transient(failure))
	}
	return client.Uncertain(err) || errors.As(err, new(notYet))
}

func (c *Client) busy(ctx context.Context, id string) (bool, error) {
	cluster, err := c.getCluster(ctx, project{}, id)
	if err != nil || cluster.Busy() {
		return err == nil, err
	}
	members, err := c.getMembers(ctx, project{}, id)
	return slices.ContainsFunc(members, func(n Node) bool { return n.Status.String() == StatusConverging }), err
}
