// Package progress says what an operation is waiting for, in the log and in the file that FLEETPOOL_PROGRESS_FILE names.
package progress

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

const (
	repeatEvery = time.Minute

	// The limits are in bytes. The status gets what the others leave.
	maxLine   = 200
	maxObject = 64
	maxStep   = 40
	// forNumbers is what the start of a long status keeps.
	forNumbers = 36
)

type (
	objectKey struct{}
	stepKey   struct{}
)

// WithObject names the object of the lines under ctx, such as "node pool a/b".
func WithObject(ctx context.Context, object string) context.Context {
	return context.WithValue(ctx, objectKey{}, object)
}

// WithStep names their step, such as "create" or "roll, batch 2 of 4", in place of any outer step.
func WithStep(ctx context.Context, step string) context.Context {
	return context.WithValue(ctx, stepKey{}, step)
}

// Reporter follows one wait. It is safe for concurrent use.
type Reporter struct {
	ctx          context.Context
	object, step string

	mu      sync.Mutex
	status  string
	repeat  *time.Timer
	stopped bool
}

// Start returns a reporter, which is silent until its first report and must be stopped.
// An object other than "" replaces the one in ctx. The time left is that of ctx's deadline.
func Start(ctx context.Context, object string) *Reporter {
	outer, _ := ctx.Value(objectKey{}).(string)
	step, _ := ctx.Value(stepKey{}).(string)
	return &Reporter{ctx: ctx, object: cmp.Or(object, outer), step: step}
}

// Say reports one status until stop is called, as for a pause.
func Say(ctx context.Context, status string) (stop func()) {
	r := Start(ctx, "")
	r.Report(status)
	return r.Stop
}

// Report writes a line if the status has changed, and repeats it once a minute.
// A long status loses its middle: the numbers go first, and a server's text tends to end with the cause.
func (r *Reporter) Report(status string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if status == "" || status == r.status || r.stopped {
		return
	}
	r.status = status
	r.write()
}

// Stop ends the repeats.
func (r *Reporter) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	if r.repeat != nil {
		r.repeat.Stop()
	}
}

func (r *Reporter) writeAgain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.write()
	}
}

func (r *Reporter) write() {
	line := r.line(time.Now())
	tflog.Info(r.ctx, line)
	file.append(line)
	if r.repeat == nil {
		r.repeat = time.AfterFunc(repeatEvery, r.writeAgain)
	} else {
		r.repeat.Reset(repeatEvery)
	}
}

func (r *Reporter) line(now time.Time) string {
	start := now.UTC().Format(time.RFC3339) + " "
	for _, part := range []string{oneline.Ends(oneline.Clean(r.object), maxObject, maxObject/3), oneline.Head(oneline.Clean(r.step), maxStep)} {
		if part != "" {
			start += part + ": "
		}
	}
	end := ""
	if deadline, ok := r.ctx.Deadline(); ok {
		end = " (" + rounded(deadline.Sub(now)) + " left)"
	}
	return start + oneline.Ends(oneline.Clean(r.status), maxLine-len(start)-len(end), forNumbers) + end
}

// rounded reads like "45s", "12m" or "1h30m".
func rounded(d time.Duration) string {
	if d = max(d, 0).Round(time.Second); d < 2*time.Minute {
		return d.String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
