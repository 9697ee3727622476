package roll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

const (
	// maxSteps is several times what one batch takes when nobody else interferes.
	maxSteps = 60
	// staleLimit is how long a read may show a setting from before a write.
	staleLimit = 15 * time.Second
	// countLag is how long a fleet may go on counting an instance that has ended.
	countLag = 2 * time.Minute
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
	// Look reads past every cache, and leaves out the instances that End was given.
	Look(ctx context.Context, fresh client.Freshness) (Fleet, error)
	// Explain says why the fleet launches too little, if AWS tells. An error means that it never will.
	Explain(ctx context.Context) (string, error)
	// Note writes the record, or with nil removes it.
	Note(ctx context.Context, record *Record) error
	// Modify also sends the plan's other changes, the first time.
	Modify(ctx context.Context, setting Setting) error
	// Drain empties the victims' Nodes, and keeps their pods off those that are leaving later.
	Drain(ctx context.Context, victims, leaving []string) error
	End(ctx context.Context, ids []string) error
}

// Resize is a target that the plan changes.
type Resize struct{ From, To Target }

// Roll is one apply's part of a roll.
type Roll struct {
	// Subject reads like "fleet fleet-0a1b".
	Subject string
	Server  Server
	// Resize and KeepsExcess are set if the plan changes them.
	Resize      *Resize
	KeepsExcess *bool
	// Without a BatchSize nothing is replaced, and only spare instances end.
	BatchSize BatchSize
	Pause     time.Duration
	Drains    bool
	// Limit bounds one batch.
	Limit func(context.Context) (context.Context, context.CancelFunc)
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

// run is what a roll remembers in order to see through stale reads and not to repeat itself.
type run struct {
	Roll
	outcome         Outcome
	batchSize       int
	soaked, drained map[string]bool

	// record is the last that was written, which no one else writes.
	record *Record
	// before and sent are the settings around the last write.
	before, sent        Setting
	modifiedAt, endedAt time.Time
	// refusals counts the writes in a row that met a busy fleet.
	refusals int
}

// Run looks, decides, acts and repeats, until no instance is to go and the fleet has the user's setting.
func (r Roll) Run(ctx context.Context) (Outcome, error) {
	state := &run{Roll: r, soaked: map[string]bool{}, drained: map[string]bool{}, endedAt: time.Now()}
	for batch := 1; ; batch++ {
		name := fmt.Sprintf("roll, batch %d", batch)
		if r.BatchSize == (BatchSize{}) {
			name = "shrink"
		} else if batch > 1 && state.outcome.Outdated == 0 {
			name = "roll, finishing"
		}
		if finished, err := state.batch(progress.WithStep(progress.WithObject(ctx, r.Subject), name)); finished || err != nil {
			return state.outcome, err
		}
	}
}

// batch goes on until instances have been ended, or the roll is finished.
func (r *run) batch(ctx context.Context) (finished bool, _ error) {
	ctx, cancel := r.Limit(ctx)
	defer cancel()
	for range maxSteps {
		f, next, err := r.awaitStep(ctx)
		if err != nil && next.launching {
			return false, Shortfall{err}
		}
		if err == nil && ctx.Err() != nil {
			err = client.Stopped(ctx)
		}
		if err == nil {
			err = r.act(ctx, f, next)
		}
		if err != nil || next.action == end {
			return false, err
		}
		if next.action == finish || next.action == forget {
			return true, nil
		}
	}
	return false, fmt.Errorf("no instance could be ended in %d steps; something else keeps changing the fleet", maxSteps)
}

// awaitStep looks until there is something to do.
func (r *run) awaitStep(ctx context.Context) (f Fleet, next step, err error) {
	poll := func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		seen, decided, err := r.decide(ctx, fresh)
		if err != nil && ctx.Err() != nil { // Keep the previous step, for the timeout's message.
			return client.Progress{}, err
		}
		if f, next = seen, decided; err != nil || next.action != wait {
			return client.Progress{Done: true}, err
		}
		status := client.Progress{Status: r.withNumbers(next.status)}
		if next.launching {
			if status.Cause, err = r.Server.Explain(ctx); err != nil {
				return status, fmt.Errorf("%w; last status: %s", err, status.Status)
			}
		}
		return status, nil
	}
	status, err := poll(ctx, client.Freshness{})
	if err != nil || status.Done {
		return f, next, err
	}
	err = client.Wait(ctx, r.Subject, status, func(ctx context.Context, fresh client.Freshness) (client.Progress, error) {
		now, err := poll(ctx, fresh)
		if now.Done { // Keep the old status: the next step reports its own.
			now.Status, now.Cause = status.Status, status.Cause
		}
		status = now
		return now, err
	})
	return f, next, err
}

// Shortfall is a wait for AWS to launch that ended in vain.
type Shortfall struct{ error }

func (s Shortfall) Unwrap() error { return s.error }

func (r *run) withNumbers(status string) string {
	if r.batchSize == 0 || r.outcome.Outdated == 0 {
		return status
	}
	return fmt.Sprintf("%d outdated; %s", r.outcome.Outdated, status)
}

func (r *run) decide(ctx context.Context, fresh client.Freshness) (Fleet, step, error) {
	f, err := r.Server.Look(ctx, fresh)
	if err != nil {
		return f, step{}, err
	}
	if r.record != nil {
		f.Record = r.record
	}
	if f.Busy == "" && f.Setting == r.before && r.before != r.sent && time.Since(r.modifiedAt) < staleLimit {
		f.Busy = fmt.Sprintf("not yet showing the target of %d", r.sent.Target.Total)
	}
	r.outcome.Unfinished = f.Record != nil
	if f.Busy != "" {
		return f, nextStep(f, goal{}), nil
	}

	own, err := r.ownSetting(f)
	if err != nil {
		return f, step{}, err
	}
	f.modified, f.mayCountEnded = r.outcome.Modified, time.Since(r.endedAt) < countLag
	for n, i := range f.Instances {
		f.Instances[n].soaked, f.Instances[n].drained = r.soaked[i.ID], r.drained[i.ID]
	}
	if r.batchSize == 0 {
		r.batchSize = r.BatchSize.in(f)
	}
	r.outcome.Outdated, r.outcome.Extra = len(group(f.Instances).outdated()), group(f.Instances).weight()-float64(own.Target.Total)
	return f, nextStep(f, goal{own: own, batchSize: r.batchSize, pauses: r.Pause > 0, drains: r.Drains}), nil
}

// ownSetting is the server's, whoever set it, with what the plan changes.
func (r *run) ownSetting(f Fleet) (Setting, error) {
	own := f.Record.Behind(f.Setting)
	if r.KeepsExcess != nil {
		own.KeepsExcess = *r.KeepsExcess
	}
	switch total := own.Target.Total; {
	case r.Resize == nil:
		return own, nil
	case total != r.Resize.To.Total && r.outcome.Modified:
		return own, fmt.Errorf("%w, to %d", ErrOverwritten, total)
	case total != r.Resize.To.Total && total != r.Resize.From.Total:
		return own, fmt.Errorf("%w, to %d", ErrChanged, total)
	}
	own.Target = r.Resize.To
	return own, nil
}

func (r *run) act(ctx context.Context, f Fleet, s step) error {
	if status := r.describe(s); status != "" {
		defer progress.Say(ctx, r.withNumbers(status))()
	}
	var err error
	switch s.action {
	case note:
		r.record, r.outcome.Unfinished = &s.record, true
		err = r.Server.Note(ctx, r.record)
	case forget:
		err = r.Server.Note(ctx, nil)
		r.outcome.Unfinished = err != nil
	case modify:
		err = r.modify(ctx, f.Setting, s.setting)
	case pause:
		err = r.pause(ctx, s.instances)
	case drain:
		err = r.drain(ctx, f, s.instances)
	case end:
		if err = r.Server.End(ctx, s.instances.ids()); err == nil {
			replaced := len(s.instances.outdated())
			r.endedAt, r.outcome.Extra = time.Now(), r.outcome.Extra-s.instances.weight()
			r.outcome.Replaced, r.outcome.Outdated = r.outcome.Replaced+replaced, r.outcome.Outdated-replaced
		}
	default:
	}
	if err != nil && s.action != drain { // A drain's error already starts with "draining".
		return fmt.Errorf("%s: %w", s.action, err)
	}
	return err
}

func (r *run) describe(s step) string {
	switch s.action {
	case modify:
		if !s.setting.KeepsExcess {
			return "restoring the termination policy"
		}
		return fmt.Sprintf("%s to %d", s.action, s.setting.Target.Total)
	case pause:
		return fmt.Sprintf("%s for %s", s.action, r.Pause)
	case end:
		return "ending " + Count(len(s.instances), "instance", "instances")
	default:
		return "" // A drain reports its own progress, and writing a tag is not worth a line.
	}
}

func (r *run) modify(ctx context.Context, before, setting Setting) error {
	err := r.Server.Modify(ctx, setting)
	if errors.Is(err, ErrBusy) { // The next look decides anew, since the other change may be of the target.
		if client.Sleep(ctx, client.Backoff(r.refusals)) != nil {
			return fmt.Errorf("%w: %w", client.Stopped(ctx), err)
		}
		r.refusals++
		return nil
	}
	if err == nil {
		r.before, r.sent, r.modifiedAt, r.refusals, r.outcome.Modified = before, setting, time.Now(), 0, true
	}
	return err
}

func (r *run) pause(ctx context.Context, instances group) error {
	defer deadline.Pause(ctx)()
	if client.Sleep(ctx, r.Pause) != nil {
		return client.Stopped(ctx)
	}
	for _, i := range instances {
		r.soaked[i.ID] = true
	}
	return nil
}

func (r *run) drain(ctx context.Context, f Fleet, victims group) error {
	for _, i := range victims {
		r.drained[i.ID] = true
	}
	leaving := group(f.Instances).where(func(i Instance) bool { return r.drained[i.ID] || (i.Outdated && r.batchSize > 0) })
	return r.Server.Drain(ctx, victims.ids(), leaving.ids())
}
