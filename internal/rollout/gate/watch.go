package gate

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

const (
	// strikes is how many bad answers in a row fail a rollout.
	strikes = 3
	// askLimit is how long one answer may take, and patience how long the last stands for one that is overdue.
	askLimit, patience = 30 * time.Second, 3 * time.Second
)

var unanswered = Answer{CannotTell, "it has not answered"}

// Error ends a rollout at a check.
type Error struct {
	Check  string
	Answer Answer
	// Cause is the limit that ran out while the check held the rollout, if one did.
	Cause error
}

// IsBad tells an app that is unwell from a check that cannot be asked.
func (e *Error) IsBad() bool { return e.Answer.Verdict == Bad }

func (e *Error) Error() string {
	switch {
	case e.Cause != nil:
		return fmt.Sprintf("%s, because %s", e.Cause, holdupOf(e.Check, e.Answer))
	case e.IsBad():
		return fmt.Sprintf("health check %q has failed %d times in a row: %s", e.Check, strikes, e.Answer.Reason)
	}
	return holdupOf(e.Check, e.Answer)
}

func (e *Error) Unwrap() error { return e.Cause }

func holdupOf(check string, a Answer) string {
	if a.Verdict == Bad {
		return fmt.Sprintf("health check %q is bad: %s", check, a.Reason)
	}
	return fmt.Sprintf("health check %q cannot tell: %s", check, a.Reason)
}

// Watch asks checks, each at its interval, until it is stopped.
type Watch struct {
	stop    context.CancelFunc
	running sync.WaitGroup
	// answered has a token whenever an answer has come that [Watch.Await] has not seen.
	answered chan struct{}
	failed   chan struct{}

	mu      sync.Mutex
	checks  []*watched
	failure *Error
}

type watched struct {
	Check
	// hurry asks now, ahead of the interval.
	hurry chan struct{}
	last  Answer
	// inRow counts the answers with the last one's verdict.
	inRow int
	// asked and answers count the questions, of which the latest was put at askedAt.
	asked, answers int
	askedAt        time.Time
}

// Start asks each check at once.
func Start(ctx context.Context, checks []Check) *Watch {
	ctx, stop := context.WithCancel(ctx)
	w := &Watch{stop: stop, answered: make(chan struct{}, 1), failed: make(chan struct{})}
	for _, check := range checks {
		w.checks = append(w.checks, &watched{Check: check, hurry: make(chan struct{}, 1)})
	}
	for _, c := range w.checks {
		w.running.Go(func() { w.follow(ctx, c) })
	}
	return w
}

// Stop returns when nothing is being asked.
func (w *Watch) Stop() {
	w.stop()
	w.running.Wait()
}

func (w *Watch) follow(ctx context.Context, c *watched) {
	for ctx.Err() == nil {
		next := time.After(c.Interval)
		w.ask(ctx, c)
		select {
		case <-next:
		case <-c.hurry:
		case <-ctx.Done():
		}
	}
}

func (w *Watch) ask(ctx context.Context, c *watched) {
	w.mu.Lock()
	c.asked, c.askedAt = c.asked+1, time.Now()
	w.mu.Unlock()

	limited, cancel := context.WithTimeoutCause(ctx, askLimit, &client.TimeoutError{Limit: askLimit})
	defer cancel()
	answer := c.Ask(limited)
	if ctx.Err() != nil {
		return
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if answer.Verdict != c.last.Verdict {
		c.inRow = 0
	}
	c.last, c.inRow, c.answers = answer, c.inRow+1, c.answers+1
	if answer.Verdict == Bad && c.inRow >= strikes && w.failure == nil {
		w.failure = &Error{Check: c.Name, Answer: answer}
		close(w.failed)
	}
	signal(w.answered)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// standing is the last answer, if that was to a question after the given number of them.
func (c *watched) standing(after int) Answer {
	overdue := c.asked > c.answers && time.Since(c.askedAt) > patience
	if c.answers == 0 || (c.last.Verdict == Good && (overdue || c.answers <= after)) {
		return unanswered
	}
	return c.last
}

// holder gives the check that keeps the rollout from going on, a bad one first, or nil. Final says that it has failed the rollout.
func (w *Watch) holder(after map[*watched]int) (holder *Error, final bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil {
		return w.failure, true
	}
	for _, c := range w.checks {
		answer := c.standing(after[c])
		if answer.Verdict != Good && (holder == nil || answer.Verdict > holder.Answer.Verdict) {
			holder = &Error{Check: c.Name, Answer: answer}
		}
	}
	return holder, false
}

// Look asks nothing. It gives a holdup unless each last answer is good, and an error once a check has failed.
func (w *Watch) Look() (holdup string, _ error) {
	switch holder, final := w.holder(nil); {
	case holder == nil:
		return "", nil
	case final:
		return holder.Error(), holder
	default:
		return holdupOf(holder.Check, holder.Answer), nil
	}
}

// Failed is closed once a check has failed.
func (w *Watch) Failed() <-chan struct{} { return w.failed }

// Blame gives the error of a check that holds the rollout when a limit runs out, or nil if none does.
func (w *Watch) Blame(limit error) *Error {
	holder, final := w.holder(nil)
	if holder != nil && !final {
		holder.Cause = limit
	}
	return holder
}

// Await returns once every check has given a good answer to a question that is put from now on.
func (w *Watch) Await(ctx context.Context) error {
	after := map[*watched]int{}
	w.mu.Lock()
	for _, c := range w.checks {
		after[c] = c.asked
		if c.answers > 0 && c.last.Verdict == Good { // Hurrying a bad one would bring its three answers closer than the user allows.
			signal(c.hurry)
		}
	}
	w.mu.Unlock()
	return w.await(ctx, after, false)
}

// Pass asks checks until each is good. It is for a moment at which nothing is under way, so a refusal ends it too.
func Pass(ctx context.Context, checks []Check) error {
	w := Start(ctx, checks)
	defer w.Stop()
	return w.await(ctx, nil, true)
}

// AwaitFirst is [Watch.Await] for a watch that has just been started.
func (w *Watch) AwaitFirst(ctx context.Context) error { return w.await(ctx, nil, false) }

func (w *Watch) await(ctx context.Context, after map[*watched]int, refusalEnds bool) error {
	reporter := progress.Start(ctx, "")
	defer reporter.Stop()
	for {
		holder, final := w.holder(after)
		switch {
		case holder == nil:
			return nil
		case final, refusalEnds && holder.Answer.Verdict == Refused:
			return holder
		case holder.Answer != unanswered:
			reporter.Report(holdupOf(holder.Check, holder.Answer))
		}
		select {
		case <-w.answered:
		case <-ctx.Done():
			holder.Cause = client.Stopped(ctx)
			return holder
		}
	}
}
