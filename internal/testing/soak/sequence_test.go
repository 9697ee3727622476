package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/controlplane"
)

// sequence plays a script, as the user.
type sequence struct {
	*stage
	script
	workspace *acctest.Workspace
	tally     *tally
	// converged says that the last command was green, and that nobody has changed anything since its plan.
	converged bool
	// configured and hurried are what main.tf was last made from.
	configured []resource
	hurried    string
	// window is a block of the provider's, or "".
	window string
	// began is when the last command did, and lead how long commands take to write on this host.
	began time.Time
	lead  time.Duration
	// stillborn has the uid of each object that was made under a failure, since the last green command.
	stillborn map[string]bool
	// origins has each kind's object as this step found it, if that was at rest. reverting is the step's reverts.
	origins   map[*kind]object
	reverting bool
	// deployed counts the apps so far.
	deployed int
	// story is what has happened so far, for the report of a failure.
	story []string
}

// outcome is one apply or destroy, with its plan.
type outcome struct {
	*attempt
	acctest.Result
	situations []situation
	green      bool
}

// uncertain says that the command could not learn whether a create was taken, and asked for the same apply again.
func (o outcome) uncertain() bool { return strings.Contains(o.Text, "may have taken the request") }

func (o outcome) failure() string {
	_, failure, _ := strings.Cut(o.Text, "Error: ")
	return fmt.Sprintf("%.900s", failure)
}

func play(t *testing.T, s script, plane *controlplane.Plane, counts *tally) {
	q := &sequence{stage: newStage(t, s.steps[0].resources, plane), script: s, tally: counts, stillborn: map[string]bool{}}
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
		if n == last && q.converged {
			q.makeValuesKnown()
			q.checkPlanIsEmpty()
		}
		q.take(next, n == last)
	}
}

func (q *sequence) tell(format string, args ...any) {
	q.story = append(q.story, fmt.Sprintf(format, args...))
}

// take runs a step's attempts. It ends, because an attempt without trouble may be red only for a refusal that the next one gets past.
func (q *sequence) take(next step, destroys bool) {
	q.tell("step:")
	for _, r := range next.resources {
		q.tell("  %s", r)
	}
	q.countStep(next)
	q.prepare(next)
	way := remedies{forName: next.forewarned, forProtection: next.forewarned}
	for n := 0; ; n++ {
		t := next.troubleAt(n)
		if !destroys {
			q.configure(next.resources, t.hurried)
		}
		q.befall(t)
		situations := q.recover(next, t, way)
		q.impose(t.curfew)
		o := q.try(t, situations, destroys)
		q.checkAlways(o)
		if o.green {
			for _, s := range o.situations {
				q.checkGreen(s)
				q.checkNoMachineIsAstray(s)
				q.checkAppsAreWhole(s, o)
			}
		} else {
			way.learn(q.checkRed(o))
			q.takeWaysOut(next, o, &way)
		}
		q.converged = o.green && o.meddled.kind == nil
		if q.converged || t.hazard != next.troubleAt(n+1).hazard {
			q.passHazard(t)
		}
		q.tidy(o)
		q.catchUp()
		if q.converged || (next.movesOn && !destroys && !o.uncertain() && n+1 >= len(next.troubles)) {
			return
		}
	}
}

func (s step) troubleAt(attempt int) trouble {
	if attempt < len(s.troubles) {
		return s.troubles[attempt]
	}
	return trouble{}
}

// prepare does what comes before a step's first plan.
func (q *sequence) prepare(next step) {
	q.origins, q.reverting = map[*kind]object{}, next.reverts
	for _, r := range next.resources {
		s := q.observe(r)
		q.deployApps(s)
		q.origins[r.kind], _ = s.atRest()
		// Only the revert of a rotation or a roll knows to keep pods off the machines that made them fail.
		if !next.reverts || (r.style != rotating && r.kind != rollingFleet) {
			q.roster.each(func(a *arrival) { a.sickly = a.sickly && a.System != r.system })
		}
		for _, m := range next.drift {
			if victim, found := s.atRest(); found && m.kind == r.kind {
				q.tell("  %s", m)
				q.countMeddling(q.meddle(m, victim))
			}
		}
		if _, inState := s.entries[r.address()]; inState && r.action == taint {
			q.mustRun("taint", r.address())
		}
	}
}

func (q *sequence) configure(resources []resource, hurried string) {
	q.configured, q.hurried = resources, hurried
	var hcl strings.Builder
	blocks := q.checkBlocks(resources) + q.window
	if q.cluster != nil {
		blocks += fmt.Sprintf("workload_cluster {\nname = \"prod\"\nconfig_path = %q\n}\n", q.kubeconfig)
	}
	if blocks != "" {
		fmt.Fprintf(&hcl, "provider \"fleetpool\" {\n%s}\n", blocks)
	}
	for _, r := range resources {
		if r.protected = r.protected && !firstRelease; r.present {
			hcl.WriteString(r.hcl(hurried == r.typeName))
		}
	}
	q.workspace.Config(hcl.String())
}

// makeValuesKnown is needed for an empty plan: uuid() is unknown in every one.
func (q *sequence) makeValuesKnown() {
	resources := slices.Clone(q.configured)
	for i := range resources {
		resources[i].unknown = ""
	}
	q.configure(resources, q.hurried)
}

// try plans and applies once.
func (q *sequence) try(t trouble, situations []situation, destroys bool) outcome {
	o := outcome{situations: situations}
	args, shown := []string{"apply", "-auto-approve"}, ""
	if destroys {
		args[0] = "destroy"
	}
	var early meddled
	// Terraform 0.12 prints no plan in an apply, and a kill can lose the last lines of its progress.
	if t.saved = t.saved || (t.kills() && q.cli == acctest.Terraform012); t.saved {
		planned := q.runQuiet("plan", "-out=saved", fmt.Sprint("-destroy=", destroys))
		if planned.Code != 0 {
			o.attempt, o.Result = &attempt{}, planned
			q.tell("    %s", o.failure())
			return o
		}
		args, shown, early = []string{"apply", "saved"}, planned.Stdout, q.meddleAfterPlan(t.meddling, situations)
	}

	stateBefore := q.stateFile()
	o.attempt, o.Result = q.run(t, func() *acctest.Running { return q.workspace.Start(args...) })
	// Terraform 0.12 exits 0 when it is interrupted.
	o.green = o.Code == 0 && (o.sent == 0 || q.cli != acctest.Terraform012)
	// Terraform rewrites a local state in place, so a kill can cut it short. No remote backend would keep that.
	if o.sent == syscall.SIGKILL && (t.losesState || !json.Valid(q.stateFile())) {
		q.workspace.WriteFile("terraform.tfstate", string(stateBefore))
	}
	if early.kind != nil {
		o.meddled = early
	}
	if !t.saved {
		shown = o.Stdout
	}
	q.tell("  %s with %s: exit %d", args[0], t, o.Code)
	for i := range situations {
		s := &situations[i]
		if s.plan = readPlan(shown, s.typeName); o.meddled.kind == s.kind {
			s.meddled = o.meddled
		}
		s.struck = t.target == s.kind && (t.hazard == nodeBlips || t.hazard == nodeDies)
		q.tell("    %s had %v; planned create %t, update %t, delete %t", s.system, s.objects, s.plan.creates, s.plan.updates, s.plan.deletes)
	}
	q.tell("      %s\n    %s", strings.Join(o.log, "\n      "), o.failure())
	q.countOutcome(o)
	return o
}

func (q *sequence) meddleAfterPlan(m meddling, situations []situation) meddled {
	for _, s := range situations {
		if victim, found := s.atRest(); found && m.kind == s.kind && m.moment == afterPlan {
			q.tell("  %s", m)
			return q.meddle(m, victim)
		}
	}
	return meddled{}
}

// runQuiet runs a command that meets no trouble and must not write.
func (q *sequence) runQuiet(args ...string) acctest.Result {
	a, result := q.run(trouble{}, func() *acctest.Running { return q.workspace.Start(args...) })
	q.tell("  %s: exit %d", strings.Join(args, " "), result.Code)
	q.tally.add("commands", 1)
	q.check(len(a.accepted) == 0 && !a.wroteLease, "a write outside an apply", "%v", a.log)
	return result
}

func (q *sequence) mustRun(args ...string) {
	result := q.runQuiet(args...)
	q.tally.add(args[0]+"s", 1)
	q.check(result.Code == 0, "terraform "+args[0]+" failed", "%s", result.Text)
}

// observe reads a resource's objects and state as they are now.
func (q *sequence) observe(r resource) situation {
	s := situation{resource: r, objects: q.ours(r.kind), entries: q.entriesOf(r.typeName), origin: q.origins[r.kind]}
	for i, o := range s.objects {
		if !o.midRoll() {
			q.restingSize[o.uid] = o.size
		}
		s.objects[i].size = q.restingSize[o.uid]
	}
	return s
}

// entriesOf reads state by address. An address can have several deposed entries, so each has its key added.
func (q *sequence) entriesOf(typeName string) map[string]acctest.Instance {
	var state struct {
		Resources []struct {
			Type, Name string
			Instances  []acctest.Instance
		}
	}
	if text := q.stateFile(); len(text) > 0 {
		require.NoError(q.t, json.Unmarshal(text, &state))
	}
	entries := map[string]acctest.Instance{}
	for _, r := range state.Resources {
		for _, entry := range r.Instances {
			// Terraform 0.12 keeps an empty entry for a deposed object that a refresh found gone.
			if r.Type == typeName && entry.Attributes != nil {
				entries[strings.TrimSpace(r.Type+"."+r.Name+" "+entry.Deposed)] = entry
			}
		}
	}
	return entries
}

func (q *sequence) stateFile() []byte {
	text, err := os.ReadFile(filepath.Join(q.workspace.Dir, "terraform.tfstate"))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(q.t, err)
	}
	return text
}
