package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
)

// deposedCrash is Terraform 0.12's own, when a create_before_destroy is interrupted before anything was created.
const deposedCrash = "panic: EvalApplyPre for "

// sequence plays a script.
type sequence struct {
	*stage
	script
	workspace *acctest.Workspace
	tally     *tally
	// unfinished says that the last command was not green.
	unfinished bool
	// uncertain says that it could not learn whether a create was taken, and asked for the same apply again.
	uncertain bool
	// story is what has happened so far, for the report of a failure.
	story []string
}

func play(t *testing.T, s script, counts *tally) {
	q := &sequence{stage: newStage(t, s.steps[0].resources), script: s, tally: counts}
	q.workspace = acctest.NewWorkspace(t, s.cli, q.front.Env())
	defer func() {
		if t.Failed() {
			counts.add("failures", 1)
			t.Logf("%s on %s:\n%s", t.Name(), s.cli, strings.Join(q.story, "\n"))
		}
		if done := counts.add("sequences", 1); done%25 == 0 {
			t.Logf("%d sequences done", done)
		}
	}()

	last := len(s.steps) - 1
	for n, next := range s.steps {
		if n == last {
			q.checkPlanIsEmpty()
		}
		q.take(next, n == last)
	}
}

func (q *sequence) tell(format string, args ...any) {
	q.story = append(q.story, fmt.Sprintf(format, args...))
}

func (q *sequence) take(next step, destroys bool) {
	q.tell("step:")
	for _, r := range next.resources {
		q.tell("  %s", r)
		if r.action == replace {
			q.tally.add("replacements, "+string(r.style), 1)
		}
	}
	q.lowerFloors(next.resources)
	for _, t := range append(next.troubles, trouble{}) {
		q.workspace.Env["FLEETPOOL_ADOPT_EXISTING"] = fmt.Sprint(q.unfinished)
		start := q.workspace.StartDestroy
		if !destroys {
			q.configure(next.resources, t)
			start = func() *acctest.Running { return q.workspace.StartApply() }
		}
		if q.unfinished = !q.try(t, start, next.resources); !q.unfinished {
			q.checkGreen(next.resources)
			return
		}
		if next.movesOn && !q.uncertain {
			return
		}
	}
}

func (q *sequence) configure(resources []resource, t trouble) {
	var hcl strings.Builder
	for _, r := range resources {
		if r.present {
			hcl.WriteString(r.hcl(t.hurried == r.typeName))
		}
	}
	q.workspace.Config(hcl.String())
}

// try runs one command and reports whether it was green.
func (q *sequence) try(t trouble, start func() *acctest.Running, resources []resource) bool {
	before := q.stateFile()
	a, result := q.run(t, start)
	q.tell("  command with %s: exit %d after\n      %s", t, result.Code, strings.Join(a.log, "\n      "))
	if _, failure, failed := strings.Cut(result.Text, "Error: "); failed {
		q.tell("    %.700s", failure)
	}
	// Terraform 0.12 exits 0 when it is interrupted.
	green := result.Code == 0 && (!a.signalled || q.cli != acctest.Terraform012)
	q.count(t, a, result, green)
	q.uncertain = strings.Contains(result.Text, "The server may have taken the request")

	// Terraform rewrites a local state in place, so a kill can cut it short. No remote backend would keep that.
	if a.signalled && t.signal == syscall.SIGKILL && (t.losesState || !json.Valid(q.stateFile())) {
		q.workspace.WriteFile("terraform.tfstate", string(before))
	}
	q.checkAlways(resources)
	require.NotContains(q.t, result.Text, "bug in the provider")
	if a.signalled && q.cli == acctest.Terraform012 && strings.Contains(result.Text, deposedCrash) {
		q.tally.add("crashes of Terraform 0.12", 1)
	} else {
		require.NotContains(q.t, result.Text, "panic:")
	}
	mayFail := a.signalled || (t.fatal && t.signal == 0)
	require.True(q.t, green || mayFail, "a command failed with no lasting fault to explain it")
	return green
}

func (q *sequence) count(t trouble, a *attempt, result acctest.Result, green bool) {
	q.tally.add("commands", 1)
	q.tally.add("faults set", len(t.faults))
	q.tally.add("objects adopted", strings.Count(result.Text, "Warning: adopted"))
	switch {
	case a.signalled && t.signal == syscall.SIGKILL:
		q.tally.add("kills", 1)
	case a.signalled:
		q.tally.add("interrupts", 1)
	case !green:
		q.tally.add("commands failed by a fault", 1)
	}
}

func (q *sequence) stateFile() []byte {
	text, err := os.ReadFile(filepath.Join(q.workspace.Dir, "terraform.tfstate"))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(q.t, err)
	}
	return text
}
