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
	prepare func(*world)
	run     func(ctx context.Context, r *rollout.Runner, s server) error
	// left is how many of the old machines a finished rollout leaves.
	left int
	// ofMasters makes the hosts of a swap masters.
	ofMasters bool
}

// server is a vendor as one job sees it, for a configuration with that image.
type server struct {
	*world
	job   *job
	image string
}

var (
	rotating = kind{name: "rotation", run: func(ctx context.Context, r *rollout.Runner, s server) error {
		return r.Run(ctx, &rotation.Rotation{Pools: &pools{s}, Soak: s.soak, Drains: true})
	}}
	rolling = kind{name: "roll", run: func(ctx context.Context, r *rollout.Runner, s server) error {
		return r.Run(ctx, &roll.Roll{Server: &fleet{s}, BatchSize: share.Share{Count: 1}, Pause: s.soak, Drains: true})
	}}
	shrinking = kind{name: "shrink", left: 1, run: func(ctx context.Context, r *rollout.Runner, s server) error {
		from, to := roll.Target{Total: size}, roll.Target{Total: 1}
		if s.image == oldImage {
			from, to = to, from
		}
		s.image = oldImage
		return r.Run(ctx, &roll.Roll{Server: &fleet{s}, Drains: true, Resize: &roll.Resize{From: from, To: to}})
	}}
	swapping = kind{name: "swap", run: swapHosts}
	// swappingMasters has a move for each host, where workers come and go together.
	swappingMasters = kind{name: "swap of masters", run: swapHosts, ofMasters: true}
	// deleting is the second half of a replacement under create_before_destroy.
	deleting = kind{name: "delete", prepare: func(w *world) { w.addPool(other, newImage) }, run: func(ctx context.Context, r *rollout.Runner, s server) error {
		if s.image == oldImage {
			return r.Run(ctx, rollout.Leftover(s.machines(s.job, ours)))
		}
		return r.Run(ctx, s.deletion(s.job, ours))
	}}

	// soaking have a time for the pods to run on the successors, and adding start the successors themselves.
	soaking   = []kind{rotating, rolling}
	adding    = []kind{rotating, rolling, swapping}
	replacing = []kind{rotating, rolling, swapping, deleting}
	everyKind = []kind{rotating, rolling, swapping, shrinking, deleting}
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
type pools struct{ server }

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
type fleet struct{ server }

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
