package rollout_test

import (
	"context"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/rotation"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

// size is how many machines the object has. ours is its name, and other that of its stand-in or its successor.
const (
	size        = 3
	ours, other = "ours", "other"
)

// kind is one kind of rollout. Each takes the old machines away, or with the old image goes back to them.
type kind struct {
	name string
	// prepare, if set, adds what is there before the apply.
	prepare  func(*world)
	strategy func(w *world, j *job, image string) rollout.Strategy
	// left is how many of the old machines a finished rollout leaves.
	left int
}

var (
	rotating = kind{name: "rotation", strategy: func(w *world, j *job, image string) rollout.Strategy {
		return &rotation.Rotation{Pools: &pools{w, j, image}, Soak: w.soak, Drains: true}
	}}
	rolling = kind{name: "roll", strategy: func(w *world, j *job, image string) rollout.Strategy {
		return &roll.Roll{Server: &fleet{w, j, image}, BatchSize: share.Share{Count: 1}, Pause: w.soak, Drains: true}
	}}
	shrinking = kind{name: "shrink", left: 1, strategy: func(w *world, j *job, image string) rollout.Strategy {
		r := &roll.Roll{Server: &fleet{w, j, oldImage}, Drains: true}
		from, to := roll.Target{Total: size}, roll.Target{Total: 1}
		if image == oldImage {
			from, to = to, from
		}
		r.Resize = &roll.Resize{From: from, To: to}
		return r
	}}
	// deleting is the second half of a replacement under create_before_destroy.
	deleting = kind{name: "delete", prepare: func(w *world) { w.addPool(other, newImage) }, strategy: func(w *world, j *job, image string) rollout.Strategy {
		if image == oldImage {
			return rollout.Leftover(w.machines(j, ours))
		}
		return w.deletion(j, ours)
	}}

	replacing = []kind{rotating, rolling, deleting}
	everyKind = []kind{rotating, rolling, shrinking, deleting}
)

// machines are those of a pool, with their Nodes as the job's view shows them.
func (w *world) machines(j *job, pool string) (machines []rollout.Machine) {
	w.do(func() {
		for _, n := range w.machinesOf(pool) {
			machines = append(machines, rollout.Machine{ID: n.name, Node: j.view.Node(n.name)})
		}
	})
	return machines
}

func (w *world) endPool(j *job, pool string) (bool, error) {
	err := j.write(func() error {
		for _, n := range w.machinesOf(pool) {
			w.end(n)
		}
		return nil
	})
	return err == nil, err
}

func (w *world) deletion(j *job, pool string) rollout.Strategy {
	return &rollout.Single{Stage: "delete", Read: func(context.Context, client.Freshness) (rollout.Retirement, error) {
		return rollout.Retirement{Leaving: w.machines(j, pool), Doubt: w.doubt, Remove: func(context.Context) (bool, error) { return w.endPool(j, pool) }}, nil
	}}
}

// pools is a [rotation.Pools].
type pools struct {
	*world
	job   *job
	image string
}

var poolNames = map[rotation.Role]string{rotation.Pool: ours, rotation.StandIn: other}

func (p *pools) observe(role rotation.Role) (o rotation.Observed) {
	for _, m := range p.machines(p.job, poolNames[role]) {
		o.Exists, o.Current, o.Doubt = true, m.ID[:3] == p.image, p.doubt
		if m.Node != nil && m.Node.Unfit(nil) == "" {
			o.Usable = append(o.Usable, m)
		} else {
			o.Unusable = append(o.Unusable, m)
		}
	}
	o.Health = health.Of(health.Size{Wanted: size, Running: float64(len(o.Usable))}, "")
	return o
}

func (p *pools) Read(context.Context) (pool, standIn rotation.Observed, err error) {
	pool, standIn = p.observe(rotation.Pool), p.observe(rotation.StandIn)
	standIn.Undone = standIn.Exists && p.image == oldImage
	return pool, standIn, nil
}

func (p *pools) Create(ctx context.Context, role rotation.Role) error {
	err := p.job.write(func() error {
		for range size {
			p.launch(poolNames[role], p.image)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.Settle(ctx, role)
}

func (p *pools) Settle(ctx context.Context, role rotation.Role) error {
	for p.observe(role).Health.State != health.Ready {
		if client.Sleep(ctx, tick) != nil {
			return client.Stopped(ctx)
		}
	}
	return nil
}

func (p *pools) Delete(_ context.Context, role rotation.Role) (bool, error) {
	return p.endPool(p.job, poolNames[role])
}

// fleet is a [roll.Server].
type fleet struct {
	*world
	job   *job
	image string
}

// fill is AWS's part.
func (w *world) fill() {
	for len(w.machinesOf(ours)) < w.setting.Target.Total {
		w.launch(ours, w.template)
	}
	if !w.setting.KeepsExcess && len(w.machinesOf(ours)) > w.setting.Target.Total {
		w.offences = append(w.offences, "AWS is left to end an instance, undrained")
	}
}

func (f *fleet) Read(context.Context, client.Freshness) (seen roll.Fleet, _ error) {
	f.do(func() {
		f.fill()
		seen.Setting, seen.Doubt = f.setting, f.doubt
		if f.tag != "" {
			seen.Record = roll.ParseRecord(f.tag)
		}
		for _, n := range f.machinesOf(ours) {
			seen.Instances = append(seen.Instances, roll.Instance{ID: n.name, Weight: 1, Launched: n.launched, Outdated: n.image != f.image})
			seen.Counted[roll.Default]++
		}
	})
	return seen, nil
}

func (f *fleet) AddNodes(ctx context.Context, seen *roll.Fleet, _ client.Freshness) (bool, error) {
	_, err := f.job.Look(ctx, func(view *workload.View) {
		for n, i := range seen.Instances {
			seen.Instances[n].Trouble = "has not joined the cluster"
			if node := view.Node(i.ID); node != nil {
				seen.Instances[n].Trouble, seen.Instances[n].Nodes = node.Unfit(nil), []*workload.Node{node}
			}
		}
	})
	return true, err
}

func (f *fleet) Explain(context.Context) (string, error) { return "", nil }

func (f *fleet) Denied(context.Context, []string) []string { return nil }

func (f *fleet) Note(_ context.Context, record *roll.Record) error {
	return f.job.write(func() error {
		f.tag = ""
		if record != nil {
			f.tag = record.String()
		}
		return nil
	})
}

func (f *fleet) Modify(_ context.Context, setting roll.Setting) error {
	time.Sleep(time.Millisecond) // So that no two launches have one time.
	return f.job.write(func() error {
		f.setting, f.template = setting, f.image
		f.fill()
		return nil
	})
}

func (f *fleet) End(_ context.Context, ids []string) error {
	return f.job.write(func() error {
		for _, n := range f.machinesOf(ours) {
			if slices.Contains(ids, n.name) {
				f.end(n)
			}
		}
		return nil
	})
}
