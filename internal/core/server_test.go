package core_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

// pool is the server's copy of a made-up kind of pool.
type pool struct {
	uid, replicas, running   int
	revision                 string
	class, version, image    string
	labels                   map[string]string
	deleting, stale, working bool
}

func (p pool) health() health.Health {
	if p.deleting {
		return health.Health{State: health.Deleting}
	}
	if p.working {
		return health.Health{State: health.Working}
	}
	h := health.Of(health.Size{Wanted: float64(p.replicas), Running: float64(p.running), Unit: "nodes"}, "")
	h.MayBeStale = p.stale
	return h
}

// server is an API in memory. Nodes come, and pools go, a second into a wait.
type server struct {
	// freesRefusedName has a pool go just after a create was refused for its name.
	freesRefusedName bool

	mu    sync.Mutex
	pools map[string]*pool
	uids  int
	// writes read like "create web 3".
	writes []string
	// noCapacity is the class that gets no new nodes.
	noCapacity string
	// hangs keeps every read from answering.
	hangs bool
	// batches, if set, is rolled by an update, and gives the type a nodes block.
	batches *slowBatches
	// afterWrite runs, with the lock held, after each write.
	afterWrite func()
}

func (s *server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *server) wrote(format string, args ...any) {
	if s.writes = append(s.writes, fmt.Sprintf(format, args...)); s.afterWrite != nil {
		s.afterWrite()
	}
}

func (s *server) add(name string, p pool) {
	s.uids++
	p.uid, p.version = s.uids, cmp.Or(p.version, "newest")
	s.pools[name] = &p
}

func (s *server) poolType() lifecycle.Type {
	return lifecycle.Type{
		Name: "test_pool", Noun: "pool", Resource: s.resource,
		ID: importid.Form{Parts: []string{"NAME"}}, IDFrom: []string{"name"}, Marks: []string{"labels"}, Status: []string{"running"},
		List:          func(context.Context, any, listing.Scope) ([]listing.Object, error) { return nil, errors.ErrUnsupported },
		DefaultLimit:  timeouts.Fixed(time.Hour),
		ReplacesNodes: lifecycle.ChangeOf("image"),
		Size:          &lifecycle.Size{Count: "replicas"},
		Pool: &lifecycle.Pool{MaxName: 15, StandIns: func(_ context.Context, _ any, _, mark string) (names []string, _ error) {
			s.locked(func() {
				for name, p := range s.pools {
					if p.labels[marks.StandInFor] == mark {
						names = append(names, name)
					}
				}
			})
			return names, nil
		}},
	}
}

func (s *server) resource() *schema.Resource {
	attributes := map[string]*schema.Schema{
		"name":     {Type: schema.TypeString, Required: true, ForceNew: true},
		"class":    {Type: schema.TypeString, Required: true, ForceNew: true},
		"replicas": {Type: schema.TypeInt, Required: true},
		"image":    {Type: schema.TypeString, Optional: true},
		"labels":   {Type: schema.TypeMap, Optional: true, Elem: attr.StringElem()},
		"version":  {Type: schema.TypeString, Optional: true, Computed: true},
		"running":  {Type: schema.TypeInt, Computed: true},

		lifecycle.WaitForReadyKey: lifecycle.WaitForReadySchema(), lifecycle.ReadyKey: lifecycle.ReadySchema(),
	}
	return &schema.Resource{
		Schema: attributes, Timeouts: timeouts.Block(), Importer: importid.Importer(importid.Form{Parts: []string{"NAME"}}, attributes),
		CreateWithoutTimeout: lifecycle.WithCall(s.create), ReadWithoutTimeout: lifecycle.WithCall(s.read), UpdateWithoutTimeout: lifecycle.WithCall(s.update), DeleteWithoutTimeout: lifecycle.WithCall(s.delete),
	}
}

var arguments = []string{"name", "class", "replicas", "image", "labels", "version"}

func (s *server) create(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	want := attr.Values(d, arguments...)
	name, err := want.String("name"), ctx.Err()
	s.locked(func() {
		if s.pools[name] != nil {
			err = client.ErrExists
			call.NameWasTaken = true
			if s.freesRefusedName {
				delete(s.pools, name)
			}
		} else if err == nil {
			s.add(name, pool{class: want.String("class"), replicas: want.Int("replicas"), image: want.String("image"), labels: want.StringMap("labels"), version: want.String("version")})
			s.wrote("create %s %d", name, want.Int("replicas"))
		}
	})
	if err != nil {
		return advice.Object{Noun: "pool", ID: name}.NotCreated(err)
	}
	d.SetId(name)
	return s.wait(ctx, call, d, call.Goal(true))
}

func (s *server) read(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) (diags diag.Diagnostics) {
	if s.hangs {
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		return diag.FromErr(client.Stopped(ctx))
	}
	s.locked(func() {
		if p := s.pools[d.Id()]; p == nil {
			d.SetId("")
		} else {
			diags = store(call, d, *p)
		}
	})
	return diags
}

func store(call *lifecycle.Call, d *schema.ResourceData, p pool) diag.Diagnostics {
	call.Report(p.health(), fmt.Sprint(p.uid))
	call.Revision = p.revision
	return diag.FromErr(attr.Block{
		"name": d.Id(), "class": p.class, "replicas": p.replicas, "image": p.image, "labels": attr.Map(p.labels), "version": p.version, "running": p.running,
	}.Store(d))
}

// update sends the whole object, as the least forgiving API would have it.
func (s *server) update(ctx context.Context, d *schema.ResourceData, call *lifecycle.Call) diag.Diagnostics {
	if ctx.Err() != nil {
		return advice.Object{Noun: "pool", ID: d.Id()}.NotUpdated(d, ctx.Err())
	}
	if want := attr.Values(d, arguments...); d.HasChanges(arguments...) {
		s.locked(func() {
			p := s.pools[d.Id()]
			p.replicas, p.image, p.labels = want.Int("replicas"), want.String("image"), maps.Clone(want.StringMap("labels"))
			s.wrote("update %s %d", d.Id(), p.replicas)
		})
	}
	if s.batches != nil {
		if err := call.Rollout.Run(ctx, s.batches); err != nil {
			return diag.FromErr(err)
		}
	}
	return s.wait(ctx, call, d, call.Goal(d.HasChanges("replicas", "image")))
}

// slowBatches is a rollout of which each batch takes most of the default limit.
type slowBatches struct{ left int }

func (b *slowBatches) Next(context.Context, client.Freshness) (rollout.Step, error) {
	if b.left == 0 {
		return rollout.Step{}, nil
	}
	return rollout.Step{Stage: fmt.Sprint(b.left), Write: func(ctx context.Context) error {
		b.left--
		return client.Sleep(ctx, 50*time.Minute)
	}}, nil
}

func (*slowBatches) Preview() []rollout.Retirement { return nil }

func (s *server) wait(ctx context.Context, call *lifecycle.Call, d *schema.ResourceData, goal health.Goal) diag.Diagnostics {
	for {
		var seen pool
		s.locked(func() { seen = *cmp.Or(s.pools[d.Id()], &pool{deleting: true}) })
		diags := store(call, d, seen)
		switch {
		case seen.deleting:
			return diag.FromErr(client.ErrDeletedMeanwhile)
		case goal.Met(seen.health()):
			return diags
		case client.Sleep(ctx, time.Second) != nil:
			return advice.Object{Noun: "pool", ID: d.Id()}.UpdateUnsettled(client.Stopped(ctx))
		}
		s.locked(func() {
			if p := s.pools[d.Id()]; p != nil && p.class != s.noCapacity {
				p.running = p.replicas
			}
		})
	}
}

func (s *server) delete(ctx context.Context, d *schema.ResourceData, _ *lifecycle.Call) diag.Diagnostics {
	s.locked(func() {
		if p := s.pools[d.Id()]; p != nil && !p.deleting && ctx.Err() == nil {
			p.deleting = true
			s.wrote("delete %s", d.Id())
		}
	})
	if client.Sleep(ctx, time.Second) != nil {
		return diag.FromErr(client.Stopped(ctx))
	}
	s.locked(func() { delete(s.pools, d.Id()) })
	return nil
}
