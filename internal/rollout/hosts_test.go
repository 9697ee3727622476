package rollout_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/swap"
)

// releaseTime is how long a host is still listed after its pods have ended.
const releaseTime = 20 * time.Second

// hosts is a [swap.Server]. The configuration names three hosts of its image.
type hosts struct {
	server
	seen swap.Cluster
}

// swapHosts plans once the cluster is at rest, and ends as the resource and the core do.
func swapHosts(ctx context.Context, r *rollout.Runner, s server) error {
	h := &hosts{server: s}
	if err := h.Settle(ctx, nil); err != nil {
		return err
	}
	return h.swap(ctx, r)
}

func (h *hosts) swap(ctx context.Context, r *rollout.Runner) error {
	var wanted []string
	for i := range size {
		wanted = append(wanted, machineName(h.image, map[string]int{oldImage: 1, newImage: size + 1}[h.image]+i))
	}
	err := swap.Run(ctx, r, h, swap.Goal{From: h.seen.Roles, To: h.roles(wanted), Unfinished: h.seen.Origin != ""})
	if err == nil {
		err = h.Settle(ctx, nil)
	}
	if err == nil {
		h.DropNote(ctx)
	}
	if err != nil || r.Ran {
		return err
	}
	return r.Run(ctx, rollout.Leftover(h.machines(h.job, ours)))
}

func (h *hosts) roles(ids []string) swap.Roles {
	if h.kind.ofMasters {
		return swap.Roles{Masters: ids}
	}
	return swap.Roles{Workers: ids}
}

func (h *hosts) Seen() swap.Cluster { return h.seen }

func (h *hosts) Read(context.Context, client.Freshness) error {
	h.do(func() {
		h.seen = swap.Cluster{Origin: marks.Origin(h.tag), Ailments: map[string]string{}}
		var listed []string
		for _, n := range h.machinesOf(ours) {
			listed = append(listed, n.name)
			if !n.joined() {
				h.seen.Ailments[n.name] = n.name + " is converging"
			}
		}
		for name, until := range h.listedUntil {
			if time.Now().Before(until) {
				listed, h.seen.Ailments[name] = append(listed, name), name+" is converging"
			}
		}
		slices.Sort(listed)
		h.seen.Roles = h.roles(listed)
	})
	return nil
}

func (h *hosts) ReadNodes(ctx context.Context, _ client.Freshness) (swap.Nodes, error) {
	nodes, usable := swap.Nodes{Doubt: h.doubt}, map[string]bool{}
	nodes.HealthOf = func(ids []string) health.Health {
		troubled := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return usable[id] })
		return health.Of(health.Size{Wanted: float64(len(ids)), Running: float64(len(ids) - len(troubled))}, strings.Join(troubled, ", "))
	}
	_, err := h.job.Look(ctx, func(view *workload.View) {
		for _, id := range h.seen.All() {
			if node := view.Node(id); node != nil {
				nodes.Machines, usable[id] = append(nodes.Machines, rollout.Machine{ID: id, Node: node}), node.Unfit(nil) == ""
			}
		}
	})
	return nodes, err
}

func (h *hosts) Send(_ context.Context, m swap.Move, _ []string) error {
	return h.job.write(func() error {
		isAttached := func(id string) bool { return h.node(id) != nil }
		if slices.ContainsFunc(m.Attach.All(), isAttached) || slices.ContainsFunc(m.Detach, func(id string) bool { return !isAttached(id) }) {
			return errors.New("400: a host is not where the call expects it")
		}
		isChanging := func(n *node) bool { return !n.joined() }
		if h.kind.ofMasters && (len(m.Attach.Masters)+len(m.Detach) > 1 || slices.ContainsFunc(h.machinesOf(ours), isChanging)) {
			h.offences = append(h.offences, "two members of etcd change at once")
		}
		for _, id := range m.Attach.All() {
			h.boot(id, ours, id[:3])
		}
		for _, id := range m.Detach {
			h.end(h.node(id))
			h.listedUntil[id] = time.Now().Add(releaseTime)
		}
		return nil
	})
}

func (h *hosts) Settle(ctx context.Context, _ []string) error {
	for h.Read(ctx, client.Freshness{}) == nil && len(h.seen.Ailments) > 0 {
		if client.Sleep(ctx, tick) != nil {
			return client.Stopped(ctx)
		}
	}
	return nil
}

func (h *hosts) Note(_ context.Context, origin marks.Origin) error {
	return h.job.write(func() error {
		h.tag, h.seen.Origin = string(origin), origin
		return nil
	})
}

func (h *hosts) DropNote(ctx context.Context) {
	if h.seen.Origin != "" {
		_ = h.Note(ctx, "") // Only a killed job fails.
	}
}

func (h *hosts) GiveUp(error) bool { return !h.neverTurns }

func (*hosts) HeadFor(context.Context, swap.Roles, swap.Roles) error { return nil }

// The plan of such a revert shows the old hosts as attached, so it has no step that brings them back.
func TestRevertOfADetachThatIsUnderWayKeepsTheNewHosts(t *testing.T) {
	inWorld(t, swapping, func(w *world) {
		web := w.deploy(app{name: "web", replicas: 3})
		w.applyImage(newImage, when(w.hasLostAnOldMachine, (*job).kill))
		r := w.applyWith(ours, func(ctx context.Context, r *rollout.Runner, j *job) error {
			h := &hosts{server: server{w, j, oldImage}}
			require.NoError(t, h.Read(ctx, client.Freshness{}))
			return h.swap(ctx, r)
		}, nil)
		require.ErrorContains(t, r.Err, "before detaching new-04, new-05, new-06, because the cluster no longer has old-01, old-02, old-03")
		assert.Len(t, w.machines(&job{cluster: w.cluster}, ours), size)

		w.green(w.revert())
		w.isBack()
		w.kept(web, 2)
	})
}
