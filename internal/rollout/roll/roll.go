package roll

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

const (
	// StaleLimit is how long a read may show a status, a setting or a tag from before a write.
	StaleLimit = 15 * time.Second
	// countLag is how long a fleet may go on counting an instance that has ended.
	countLag = 2 * time.Minute
	// minReuse is how long a read of AWS serves a wait for Nodes at first.
	minReuse = 5 * time.Second
)

var (
	// ErrBusy is a refusal of [Server.Modify] that passes.
	ErrBusy = errors.New("the fleet is still busy with an earlier change")
	// ErrChanged and ErrOverwritten say that the plan and someone else both changed the target.
	ErrChanged     = errors.New("someone else changed its target after the plan")
	ErrOverwritten = errors.New("someone else changed its target during the wait")
)

// Server is one fleet at AWS.
type Server interface {
	// Read leaves out the instances that End was given.
	Read(ctx context.Context, fresh client.Freshness) (Fleet, error)
	// AddNodes lets Kubernetes say which of the instances that were read last are ready. It reports false without a nodes block.
	AddNodes(ctx context.Context, f *Fleet, fresh client.Freshness) (bool, error)
	// Explain says why the fleet launches too little, if AWS tells. An error means that it never will.
	Explain(ctx context.Context) (string, error)
	// Note writes the record, or with nil removes it.
	Note(ctx context.Context, record *Record) error
	// Modify also sends the plan's other changes, the first time.
	Modify(ctx context.Context, setting Setting) error
	End(ctx context.Context, ids []string) error
	// Denied tries the writes of a roll that ends these instances as dry runs, and names the permissions that are missing.
	Denied(ctx context.Context, ending []string) []string
}

// Resize is a target that the plan changes.
type Resize struct{ From, To Target }

// Roll is a [rollout.Strategy]. It ends when no instance is to go and the fleet has the user's setting.
type Roll struct {
	Server Server
	// Resize and KeepsExcess are set if the plan changes them.
	Resize      *Resize
	KeepsExcess *bool
	// Without a BatchSize nothing is replaced, and only spare instances end.
	BatchSize share.Share
	Stage     Stage
	Pause     time.Duration
	Drains    bool
	// Stuck, if set, is [rollout.Runner.Stuck].
	Stuck func(context.Context, []rollout.Machine) map[string]bool

	Outcome Outcome

	// The rest lets it see through stale reads, and not repeat itself.
	claim
	batchSize, batchesEnded int
	pausing, finished       bool
	// begun has the instances that a retirement has been chosen for.
	begun []string
	// read is the last read of AWS, and fleet, goal and last are what was made of it.
	read, fleet Fleet
	readAt      time.Time
	goal        goal
	last        step
	// reuseUntil is how long that read serves, and waitingSince when a wait for Nodes began.
	reuseUntil, waitingSince time.Time
	// before and sent are the settings around the last write.
	before, sent        Setting
	modifiedAt, endedAt time.Time
	// refusals counts the writes in a row that met a busy fleet.
	refusals int
}

// Outcome is how far a roll got.
type Outcome struct {
	// Modified says that the fleet has been sent the plan's changes, and Unfinished that it has a record.
	Modified, Unfinished bool
	// Replaced counts the outdated instances that it ended, and Outdated those that are left.
	Replaced, Outdated int
	// Extra is the capacity that runs above the user's target.
	Extra float64
}

// Next implements [rollout.Strategy].
func (r *Roll) Next(ctx context.Context, fresh client.Freshness) (rollout.Step, error) {
	if r.finished {
		return rollout.Step{}, nil
	}
	next, err := r.decide(ctx, fresh)
	if err != nil {
		return rollout.Step{}, err
	}
	r.last = next
	step := rollout.Step{Stage: r.stage(), Place: r.place(), Back: r.read.Heading == Back}
	switch next.action {
	case finish:
		return rollout.Step{}, nil
	case wait:
		step.Waits, step.Status = true, r.withNumbers(next.status)
	case retire:
		r.begun, step.Retire = next.instances.ids(), r.retirement(next)
	case note, forget, modify:
		step.Status, step.Write = r.describe(next), func(ctx context.Context) error { return failedTo(next.action, r.write(ctx, next)) }
	}
	if next.launching {
		if step.Cause, err = r.Server.Explain(ctx); err != nil {
			return step, fmt.Errorf("%w; last status: %s", err, step.Status)
		}
	}
	return step, nil
}

func failedTo(a action, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", a, err)
	}
	return nil
}

func (r *Roll) stage() string {
	switch {
	case r.BatchSize == share.Share{}:
		return "shrink"
	case r.pausing:
		return "roll, pausing"
	case r.batchesEnded > 0 && len(r.left()) == 0:
		return "roll, finishing"
	}
	return fmt.Sprintf("roll, batch %d", r.batchesEnded+1)
}

func (r *Roll) withNumbers(status string) string {
	if r.batchSize == 0 || r.Outcome.Outdated == 0 {
		return status
	}
	return fmt.Sprintf("%d outdated; %s", r.Outcome.Outdated, status)
}

func (r *Roll) describe(s step) string {
	switch {
	case s.action != modify:
		return "" // Writing a tag is not worth a line.
	case !s.setting.KeepsExcess:
		return "restoring the termination policy"
	}
	return r.withNumbers(fmt.Sprintf("%s to %d", s.action, s.setting.Target.Total))
}

func (r *Roll) decide(ctx context.Context, fresh client.Freshness) (step, error) {
	f, err := r.readFleet(ctx, fresh)
	if err != nil {
		return step{}, err
	}
	r.Outcome.Unfinished = f.Record != nil
	hasNodes := false
	if f.Busy == "" {
		if hasNodes, err = r.Server.AddNodes(ctx, &f, fresh); err != nil {
			return step{}, err
		}
	}
	if f.Busy != "" {
		r.reuseUntil = time.Time{}
		return nextStep(f, goal{}), nil
	}
	own, err := r.ownSetting(f)
	if err != nil {
		return step{}, err
	}

	f.modified, f.mayCountEnded = r.Outcome.Modified, time.Since(r.endedAt) < countLag
	for n, i := range f.Instances {
		f.Instances[n].begun = slices.Contains(r.begun, i.ID) || slices.ContainsFunc(i.Nodes, drain.IsCordonedByUs)
	}
	if r.batchSize == 0 && r.BatchSize != (share.Share{}) {
		r.batchSize = r.BatchSize.RoundedUp(f.ownInstances())
	}
	r.fleet, r.goal = f, goal{own: own, batchSize: r.batchSize, stage: r.Stage, drains: r.Drains, run: r.id, inherited: r.inheritedTargets(f.Record)}
	if r.Resize != nil && r.batchSize > 0 && f.Heading != Back {
		r.goal.resizedFrom = r.Resize.From
	}
	if r.pausing {
		r.goal.batchSize = 0
	}
	if r.Stuck != nil {
		r.goal.stuck = sync.OnceValue(func() map[string]bool { return r.Stuck(ctx, group(f.Instances).machines()) })
	}
	r.Outcome.Outdated, r.Outcome.Extra = len(group(f.Instances).outdated()), group(f.Instances).weight()-float64(r.goal.floor(f).Total)
	next := nextStep(f, r.goal)
	r.planReuse(hasNodes && next.booting)
	return next, nil
}

// planReuse spares AWS the polls of a wait that only the cluster can end.
func (r *Roll) planReuse(waitsForNodes bool) {
	switch {
	case !waitsForNodes:
		r.reuseUntil, r.waitingSince = time.Time{}, time.Time{}
		return
	case r.waitingSince.IsZero():
		r.waitingSince = time.Now()
	}
	r.reuseUntil = r.readAt.Add(max(minReuse, r.readAt.Sub(r.waitingSince)/2))
}

func (r *Roll) readFleet(ctx context.Context, fresh client.Freshness) (f Fleet, err error) {
	if r.id == "" {
		r.id, r.endedAt = strings.ToLower(rand.Text()[:8]), time.Now()
	}
	if client.IsDirect(ctx) || !time.Now().Before(r.reuseUntil) {
		if r.read, err = r.Server.Read(ctx, fresh); err != nil {
			return f, err
		}
		r.readAt = time.Now()
	}
	f = r.read
	f.Instances = slices.Clone(f.Instances)
	if f.Busy == "" && f.Setting == r.before && r.before != r.sent && time.Since(r.modifiedAt) < StaleLimit {
		f.Busy = fmt.Sprintf("not yet showing the target of %d", r.sent.Target.Total)
	}
	return f, r.checkClaim(&f)
}

// ownSetting is the server's, whoever set it, with what the plan changes.
func (r *Roll) ownSetting(f Fleet) (Setting, error) {
	own := f.Record.UserSetting(f.Setting)
	if r.KeepsExcess != nil {
		own.KeepsExcess = *r.KeepsExcess
	}
	switch total := own.Target.Total; {
	case r.Resize == nil:
		return own, nil
	case total != r.Resize.To.Total && r.Outcome.Modified:
		return own, fmt.Errorf("%w, to %d", ErrOverwritten, total)
	case total != r.Resize.To.Total && total != r.Resize.From.Total:
		return own, fmt.Errorf("%w, to %d", ErrChanged, total)
	}
	own.Target = r.Resize.To
	return own, nil
}

func (r *Roll) write(ctx context.Context, s step) error {
	switch s.action {
	case note:
		r.Outcome.Unfinished = true
		return r.Server.Note(ctx, r.noting(s.record, r.read.Record))
	case forget:
		last := r.lastRecord()
		err := r.Server.Note(ctx, last)
		r.finished, r.Outcome.Unfinished = err == nil, err != nil || last != nil
		return err
	default:
		return r.modify(ctx, s.setting)
	}
}

func (r *Roll) modify(ctx context.Context, setting Setting) error {
	err := r.Server.Modify(ctx, setting)
	if errors.Is(err, ErrBusy) { // The next look decides anew, since the other change may be of the target.
		if client.Sleep(ctx, client.Backoff(r.refusals)) != nil {
			return fmt.Errorf("%w: %w", client.Stopped(ctx), err)
		}
		r.refusals++
		return nil
	}
	if err == nil {
		r.before, r.sent, r.modifiedAt, r.refusals, r.Outcome.Modified = r.fleet.Setting, setting, time.Now(), 0, true
	}
	return err
}

func (r *Roll) retirement(s step) *rollout.Retirement {
	others := group(r.fleet.Instances).without(s.instances).without(s.successors)
	later := r.left().without(s.instances)
	retirement := &rollout.Retirement{
		What: "instances", Leaving: s.instances.machines(), Later: later.machines(), Successors: s.successors.machines(), Staying: others.without(later).machines(),
		Doubt: r.fleet.Doubt, Back: r.undoes(s),
	}
	if len(s.successors) > 0 {
		retirement.Soak = r.Pause
	}
	retirement.Remove = func(ctx context.Context) (bool, error) {
		defer progress.Say(ctx, r.withNumbers("ending "+oneline.Count(len(s.instances), "instance", "instances")))()
		if err := r.Server.End(ctx, s.instances.ids()); err != nil {
			return false, failedTo(retire, err)
		}
		replaced := len(s.instances.outdated())
		r.endedAt, r.Outcome.Extra = time.Now(), r.Outcome.Extra-s.instances.weight()
		r.Outcome.Replaced, r.Outcome.Outdated = r.Outcome.Replaced+replaced, r.Outcome.Outdated-replaced
		r.batchesEnded++
		return true, nil
	}
	return retirement
}

// Preview implements [rollout.Strategy].
func (r *Roll) Preview() (left []rollout.Retirement) {
	all := group(r.fleet.Instances)
	var leaving group
	if r.batchSize > 0 {
		leaving = r.left()
		awaits := all.without(leaving).ready().weight()+slack < float64(r.goal.floor(r.fleet).Total)
		for batch := range slices.Chunk(leaving, r.batchSize) {
			left = append(left, rollout.Retirement{What: "instances", Leaving: batch.machines(), AwaitsSuccessors: awaits, Doubt: r.fleet.Doubt})
		}
	}
	if len(leaving) == 0 {
		leaving = shrinkVictims(r.fleet, r.goal)
		if len(leaving) > 0 {
			left = append(left, rollout.Retirement{What: "instances", Leaving: leaving.machines(), Doubt: r.fleet.Doubt})
		}
	}
	return append(left, rollout.Retirement{Staying: all.without(leaving).machines()})
}

// Denied implements [rollout.DryRunner].
func (r *Roll) Denied(ctx context.Context) []string {
	var ending []string
	for _, retirement := range r.Preview() {
		for _, m := range retirement.Leaving {
			ending = append(ending, m.ID)
		}
	}
	if len(ending) == 0 { // What is left harms nothing if it is refused.
		return nil
	}
	return r.Server.Denied(ctx, slices.Compact(ending))
}

// Shortfall is a wait for AWS to launch that ended in vain.
type Shortfall struct{ error }

func (s Shortfall) Unwrap() error { return s.error }

// Failed explains the error that the runner ended with. If new instances did not get ready
// in time, it records that, so that a rerun does not wait for the same ones again.
func (r *Roll) Failed(ctx context.Context, err error) error {
	if r.last.launching {
		return Shortfall{err}
	}
	if r.last.booting && len(r.last.instances) > 0 && r.written != nil && errors.Is(err, context.DeadlineExceeded) {
		record := *r.written
		record.Stalled = slices.MinFunc(r.last.instances, youngestFirst).Launched.Unix()
		_ = r.Server.Note(ctx, &record) // Without it the rerun only waits once more.
	}
	return err
}
