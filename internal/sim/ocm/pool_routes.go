package ocm

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

var errFixed = errors.New("the request changes an attribute that is fixed at creation")

func (c *cluster) noun() string {
	if c.Hosted {
		return "Node pool"
	}
	return "Machine pool"
}

func (c *cluster) missing(name string) reply {
	return fail(http.StatusNotFound, "%s with id '%s' not found.", c.noun(), name)
}

func (a *API) inPool(hosted bool, handle func(*http.Request, *cluster, *pool) reply) handler {
	return a.inKind(hosted, func(r *http.Request, c *cluster) reply {
		p := c.pools[r.PathValue("pool")]
		if p == nil {
			return c.missing(r.PathValue("pool"))
		}
		if refusal, refused := a.notReady(c); refused && r.Method != http.MethodGet {
			return refusal
		}
		return handle(r, c, p)
	})
}

func wantsSystemTags(r *http.Request) bool { return r.URL.Query().Get("fetchUserTagsOnly") != "true" }

func (c *cluster) decodePool(r *http.Request) (object, error) {
	o, kind := object{Classic: &MachinePool{}}, "MachinePool"
	if c.Hosted {
		o, kind = object{Hosted: &NodePool{}}, "NodePool"
	}
	if err := decode(r, o.json()); err != nil {
		return o, err
	}
	_, _, autoscaled := o.bounds()
	return o, cmp.Or(
		rule(o.common().Kind == kind, "Attribute 'kind' must be '%s'", kind),
		rule(!autoscaled || o.common().Replicas == nil, "Only one of 'replicas' and 'autoscaling' can be provided"),
		rule(o.Hosted == nil || o.Hosted.Status == nil, "Attribute 'status' is read-only"),
	)
}

func (a *API) listPools(r *http.Request, c *cluster) reply {
	var all []object
	for _, name := range slices.Sorted(maps.Keys(c.pools)) {
		if o, visible := a.visible(c.pools[name]); visible {
			all = append(all, o)
		}
	}
	shown := make([]any, len(all))
	for i, o := range all {
		shown[i] = a.show(c, o, wantsSystemTags(r) || a.switches.ListsShowSystemTags)
	}
	if !c.Hosted {
		return page(a, r, "MachinePoolList", shown)
	}
	return searched(a, r, "NodePoolList", shown, func(item any) map[string]string {
		p, _ := item.(*NodePool)
		return map[string]string{"id": p.ID}
	})
}

func (a *API) getPool(r *http.Request, c *cluster, p *pool) reply {
	o, visible := a.visible(p)
	if !visible {
		return c.missing(p.common().ID)
	}
	return ok(a.show(c, o, wantsSystemTags(r)))
}

func (a *API) createPool(r *http.Request, c *cluster) reply {
	if refusal, refused := a.notReady(c); refused {
		return refusal
	}
	o, err := c.decodePool(r)
	if err != nil {
		return refuse(err)
	}
	name := o.common().ID
	if c.pools[name] != nil {
		return fail(a.switches.ConflictStatus, "%s with id '%s' already exists", c.noun(), name)
	}
	if err := c.checkNew(o); err != nil {
		return refuse(err)
	}
	if c.Hosted {
		o.Hosted.Drain = cmp.Or(o.Hosted.Drain, &Value{Value: float64(a.switches.DefaultDrain)})
	}
	c.complete(o)
	if err := c.checkChangeable(o); err != nil {
		return refuse(err)
	}
	p := &pool{object: o}
	c.pools[name] = p
	a.wrote(p)

	created := sim.Clone(o)
	if n := created.Hosted; n != nil {
		n.Status, n.Version.AvailableUpgrades, n.TuningConfigs, n.KubeletConfigs = &Status{}, nil, nil, nil
	}
	return reply{http.StatusCreated, a.show(c, created, wantsSystemTags(r))}
}

// wrote starts the clock. A hosted pool has no failure state, so a failure is a message that stays.
func (a *API) wrote(p *pool) {
	p.writtenAt, p.stuck = time.Now(), ""
	if p.Hosted == nil {
		return
	}
	if reason, fails := a.server.TakeFailure(System, p.Hosted.ID); fails {
		p.stuck = reason
	}
}

func (a *API) patchPool(r *http.Request, c *cluster, p *pool) reply {
	patch, err := c.decodePool(r)
	if err != nil {
		return refuse(err)
	}
	next := sim.Clone(p.object)
	if err := cmp.Or(
		rule(p.deletedAt.IsZero(), "%s '%s' is being deleted", c.noun(), p.common().ID),
		rule(!c.Hosted || !a.switches.PatchNeedsInstanceType || patch.Hosted.AWS.InstanceType != "", "'aws_node_pool.instance_type' cannot be empty."),
		merge(next, patch),
		c.checkChangeable(next),
		c.checkStaysViable(p, &next),
		c.checkKeepsUntainted(p, untainted(next)),
	); err != nil {
		return refuse(err)
	}
	before := a.current(p)
	p.fromNodes = a.status(p).Nodes
	p.object, p.before = next, &before
	a.wrote(p)
	return ok(a.show(c, a.current(p), wantsSystemTags(r)))
}

// merge applies a PATCH: what is absent stays, and a map or list is replaced whole.
func merge(into, patch object) error {
	to, from := into.common(), patch.common()
	if from.Labels != nil {
		to.Labels = from.Labels
	}
	if from.Taints != nil {
		to.Taints = from.Taints
	}
	_, _, resized := patch.bounds()
	if resized = resized || from.Replicas != nil; resized {
		to.Replicas = from.Replicas
	}
	if from.ID != "" && from.ID != to.ID {
		return errFixed
	}

	if p := patch.Classic; p != nil {
		if resized {
			into.Classic.Autoscaling = p.Autoscaling
		}
		if !reflect.DeepEqual(*p, MachinePool{Common: p.Common, Autoscaling: p.Autoscaling}) {
			return errFixed
		}
		return nil
	}

	n, p := into.Hosted, patch.Hosted
	if resized {
		n.Autoscaling = p.Autoscaling
	}
	if p.TuningConfigs != nil {
		n.TuningConfigs = p.TuningConfigs
	}
	if p.KubeletConfigs != nil {
		n.KubeletConfigs = p.KubeletConfigs
	}
	n.AutoRepair, n.Drain.Value = cmp.Or(p.AutoRepair, n.AutoRepair), cmp.Or(p.Drain, n.Drain).Value
	n.Rollout.MaxSurge = cmp.Or(p.Rollout.MaxSurge, n.Rollout.MaxSurge)
	n.Rollout.MaxUnavailable = cmp.Or(p.Rollout.MaxUnavailable, n.Rollout.MaxUnavailable)
	if p.Subnet+p.Zone+p.ImageType+p.Version.ID != "" || cmp.Or(p.AWS.InstanceType, n.AWS.InstanceType) != n.AWS.InstanceType ||
		!reflect.DeepEqual(p.AWS, NodeAWS{Kind: p.AWS.Kind, InstanceType: p.AWS.InstanceType}) {
		return errFixed
	}
	return nil
}

func (a *API) deletePool(_ *http.Request, c *cluster, p *pool) reply {
	if !p.deletedAt.IsZero() {
		return reply{status: http.StatusNoContent}
	}
	err := cmp.Or(c.checkStaysViable(p, nil), rule(len(c.others(p.common().ID)) > 0, "The last node pool can not be deleted from a cluster."))
	if !a.switches.DeleteIgnoresMinimum {
		err = cmp.Or(err, c.checkKeepsUntainted(p, 0))
	}
	if err != nil {
		return fail(a.switches.ConflictStatus, "%s", err)
	}
	p.deletedAt = time.Now()
	if !c.Hosted {
		delete(c.pools, p.Classic.ID)
	}
	return reply{status: http.StatusNoContent}
}

// others are the pools that stay, but for the named one.
func (c *cluster) others(name string) []object {
	var all []object
	for id, p := range c.pools {
		if id != name && p.deletedAt.IsZero() {
			all = append(all, p.object)
		}
	}
	return all
}
