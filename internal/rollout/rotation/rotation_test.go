package rotation

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
)

type spec string

const before, after, third spec = "old", "new", "third"

// served is a pool on the model's server. The zero value is no pool.
type served struct {
	spec    spec
	health  health.Health
	small   bool
	foreign bool
}

func nodes(running float64) health.Health {
	return health.Of(health.Size{Wanted: 4, Running: running}, "")
}

var healths = []health.Health{
	nodes(4), nodes(3), nodes(1), nodes(0),
	{State: health.Ready, MayBeStale: true}, {State: health.Degraded}, {State: health.Working}, {State: health.Deleting},
	health.Failure("broken"),
}

func (s served) ready() bool { return s.health.State == health.Ready && !s.foreign }

// server plays both pools, and checks each delete as it comes.
type server struct {
	pools map[Role]served
	want  spec
	// noCapacity is the spec whose pools never get a node.
	noCapacity spec
	// beforeLook runs ahead of each read; an error from it kills the job.
	beforeLook func(looks int) error

	looks   int
	log     []string
	offence string
}

var errKilled, errTimedOut = errors.New("killed"), errors.New("timed out")

func (s *server) Read(context.Context) (pool, standIn Observed, err error) {
	if s.looks++; s.beforeLook != nil {
		err = s.beforeLook(s.looks)
	}
	observe := func(p served) Observed {
		return Observed{Exists: p.spec != "", Foreign: p.foreign, Current: p.spec == s.want, WrongSize: p.small, Health: p.health}
	}
	return observe(s.pools[Pool]), observe(s.pools[StandIn]), err
}

func (s *server) Create(ctx context.Context, role Role) error {
	if s.pools[role].spec != "" {
		s.offence = "created a " + string(role) + " that exists"
	}
	s.log, s.pools[role] = append(s.log, "create "+string(role)), served{spec: s.want, health: nodes(0)}
	return s.Settle(ctx, role)
}

func (s *server) Settle(_ context.Context, role Role) error {
	p := s.pools[role]
	if p.foreign || p.health.State == health.Deleting {
		s.offence = "wrote to a " + string(role) + " that is foreign or leaving"
	}
	if p.spec == s.noCapacity && (!p.ready() || p.small) {
		return errTimedOut
	}
	s.pools[role] = served{spec: p.spec, health: nodes(4)}
	return nil
}

func (s *server) Delete(_ context.Context, role Role) (bool, error) {
	victim, other := s.pools[role], s.pools[map[Role]Role{Pool: StandIn, StandIn: Pool}[role]]
	running := victim.health.State != health.Deleting && (victim.health.Size == nil || victim.health.Size.Running > 0)
	switch {
	case victim.foreign:
		s.offence = "deleted someone else's pool"
	case victim.ready() && !other.ready():
		s.offence = "deleted the last ready capacity"
	case role == Pool && running && (!other.ready() || other.small):
		s.offence = "deleted a pool with nodes under no cover"
	}
	s.log, s.pools[role] = append(s.log, "delete "+string(role)), served{}
	return true, nil
}

func (s *server) rotate(ctx context.Context) error {
	runner := rollout.Runner{Limit: deadline.Limit{Duration: time.Second}}
	return runner.Run(ctx, &Rotation{Pools: s, Soak: time.Minute})
}

// recover ends the faults: capacity is back, and what was broken mends.
func (s *server) recover() {
	s.noCapacity, s.beforeLook = "", nil
	for role, p := range s.pools {
		if p.spec != "" && p.health.State != health.Deleting {
			p.health = nodes(4)
			s.pools[role] = p
		}
	}
}

func everyPool() []served {
	all := []served{{}}
	for _, s := range []spec{before, after, third} {
		for _, h := range healths {
			all = append(all, served{spec: s, health: h})
		}
	}
	return all
}

func everyStandIn() []served {
	return append(everyPool(), served{spec: before, health: nodes(4), foreign: true}, served{spec: after, health: nodes(4), small: true}, served{spec: third, health: nodes(4), small: true})
}

// events are what can happen between two steps.
var events = map[string]func(*server) error{
	"a kill":                   func(*server) error { return errKilled },
	"a kill and a revert":      func(s *server) error { s.want = before; return errKilled },
	"a kill and a third spec":  func(s *server) error { s.want = third; return errKilled },
	"the pool is deleted":      deleted(Pool),
	"the stand-in is deleted":  deleted(StandIn),
	"the pool fails":           func(s *server) error { return s.sicken(Pool, health.Failure("broken")) },
	"the stand-in fails":       func(s *server) error { return s.sicken(StandIn, health.Failure("broken")) },
	"the stand-in is leaving":  func(s *server) error { return s.sicken(StandIn, health.Health{State: health.Deleting}) },
	"the pool is leaving":      func(s *server) error { return s.sicken(Pool, health.Health{State: health.Deleting}) },
	"the stand-in loses nodes": func(s *server) error { return s.sicken(StandIn, nodes(1)) },
}

func deleted(role Role) func(*server) error {
	return func(s *server) error {
		s.pools[role] = served{}
		return nil
	}
}

func (s *server) sicken(role Role, h health.Health) error {
	if p := s.pools[role]; p.spec != "" {
		p.health = h
		s.pools[role] = p
	}
	return nil
}

// play runs an apply with an event before one of its reads, a rerun, and a last one once the faults have stopped.
func play(ctx context.Context, s *server, event func(*server) error, at int) (happened bool, fault string) {
	s.beforeLook = func(looks int) error {
		if looks != at {
			return nil
		}
		happened = true
		return event(s)
	}
	for attempt := range 3 {
		if attempt == 2 {
			s.recover()
		}
		err := s.rotate(ctx)
		s.beforeLook = nil
		pool, standIn := s.pools[Pool], s.pools[StandIn]
		switch {
		case s.offence != "":
			return happened, s.offence
		case err == nil && (pool.spec != s.want || !pool.ready() || (standIn.spec != "" && !standIn.foreign)):
			return happened, fmt.Sprintf("green with %+v", s.pools)
		case err == nil:
			return happened, ""
		case attempt == 2 && (!standIn.foreign || !errors.Is(err, ErrNameTaken)):
			return happened, "still red after the faults stopped: " + err.Error()
		}
	}
	return happened, ""
}

func TestNoSequenceLosesCapacityAndEachFinishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sequences := 0
		for _, pool := range everyPool() {
			for _, standIn := range everyStandIn() {
				for _, noCapacity := range []spec{"", before, after} {
					for name, event := range events {
						for at, happened := 1, true; happened; at++ {
							s := &server{pools: map[Role]served{Pool: pool, StandIn: standIn}, want: after, noCapacity: noCapacity}
							var fault string
							if happened, fault = play(t.Context(), s, event, at); fault != "" {
								require.Fail(t, fault, "pool %+v, stand-in %+v, no capacity for %q, %s before read %d: %v", pool, standIn, noCapacity, name, at, s.log)
							}
							sequences++
						}
					}
				}
			}
		}
		t.Logf("%d sequences", sequences)
	})
}

func TestStepsTaken(t *testing.T) {
	up := func(s spec) served { return served{spec: s, health: nodes(4)} }
	empty := served{spec: after, health: nodes(0)}
	for name, c := range map[string]struct {
		pool, standIn served
		want          spec
		steps         []string
		soaks         time.Duration
	}{
		"a whole rotation":                          {up(before), served{}, after, []string{"create stand-in", "delete pool", "create pool", "delete stand-in"}, 2},
		"a revert before the delete":                {up(before), up(after), before, []string{"delete stand-in"}, 1},
		"a revert during the delete":                {served{spec: before, health: health.Health{State: health.Deleting}}, up(before), before, []string{"delete pool", "create pool", "delete stand-in"}, 2},
		"a revert of a successor that has no nodes": {empty, up(after), before, []string{"delete pool", "create pool", "delete stand-in"}, 2},
		"a third spec beside an empty stand-in":     {up(before), empty, third, []string{"delete stand-in", "create stand-in", "delete pool", "create pool", "delete stand-in"}, 2},
		"nothing left to do":                        {up(after), served{}, after, nil, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, began := &server{pools: map[Role]served{Pool: c.pool, StandIn: c.standIn}, want: c.want, noCapacity: "none"}, time.Now()
			require.NoError(t, s.rotate(t.Context()), name)
			assert.Equal(t, c.steps, s.log, name)
			assert.Equal(t, c.soaks*time.Minute, time.Since(began), name)
		})
	}
}

func TestRotationThatIsUndoneAgainAndAgainEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{pools: map[Role]served{Pool: {spec: before, health: nodes(4)}}, want: after}
		s.beforeLook = func(int) error { return events["the stand-in is deleted"](s) }
		require.ErrorContains(t, s.rotate(t.Context()), "something else keeps changing")
		assert.NotContains(t, s.log, "delete pool")
	})
}
