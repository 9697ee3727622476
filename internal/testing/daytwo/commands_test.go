package daytwo_test

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	// allAtOnce keeps one resource's wait from holding up another.
	allAtOnce = "-parallelism=100"
	planFile  = "saved.plan"
)

// outcome is how a command ended.
type outcome struct {
	acctest.Result
	e *estate
}

// job is a command that is running.
type job struct {
	running *acctest.Running
	e       *estate
}

// start runs a command on the configuration as it is now, with an empty request log.
func (e *estate) start(args ...string) job {
	e.t.Helper()
	e.writeConfiguration()
	e.learnNames()
	e.ForgetRequests()
	return job{e.workspace.Start(args...), e}
}

func (e *estate) apply(args ...string) job {
	e.t.Helper()
	return e.start(append([]string{"apply", "-auto-approve", allAtOnce}, args...)...)
}

func (e *estate) destroy(args ...string) job {
	e.t.Helper()
	return e.start(append([]string{"destroy", "-auto-approve", allAtOnce}, args...)...)
}

func (e *estate) plan(args ...string) job {
	e.t.Helper()
	return e.start(append([]string{"plan", "-out=" + planFile}, args...)...)
}

func (e *estate) targets(g group) (args []string) {
	for _, r := range g {
		args = append(args, "-target="+e.address(r))
	}
	return args
}

func (j job) green() outcome {
	j.e.t.Helper()
	return outcome{j.running.Succeeds(), j.e}
}

func (j job) red() outcome {
	j.e.t.Helper()
	return outcome{j.running.Fails(), j.e}
}

// killAfter kills the job once the server has taken such a write for each resource.
func (j job) killAfter(g group, w write) {
	j.e.t.Helper()
	j.e.awaitWrite(g, w)
	j.running.Signal(syscall.SIGKILL)
	j.running.Wait()
}

// actionLine is a resource's heading in a plan, or the line with which an apply begins work on it.
var actionLine = regexp.MustCompile(`(?m)^\s*# (\S+) (?:is tainted, so )?(?:will|must) be (created|updated|replaced|destroyed)|^(\S+)(?: \(deposed object \w+\))?: (Creating|Modifying|Destroying)\.\.\.`)

// actions are what a plan shows or an apply began. An apply of Terraform 0.12 prints no plan.
func (o outcome) actions() acctest.Actions {
	words := map[string]acctest.Action{
		"created": acctest.Create, "updated": acctest.Update, "replaced": acctest.Replace, "destroyed": acctest.Delete,
		"Creating": acctest.Create, "Modifying": acctest.Update, "Destroying": acctest.Delete,
	}
	actions := acctest.Actions{}
	for _, m := range actionLine.FindAllStringSubmatch(o.Stdout, -1) {
		address, action := m[1]+m[3], words[m[2]+m[4]]
		if earlier := actions[address]; earlier != "" && earlier != action {
			action = acctest.Replace
		}
		actions[address] = action
	}
	return actions
}

const nothing acctest.Action = ""

// does checks the action on each resource.
func (o outcome) does(action acctest.Action, g group) outcome {
	o.e.t.Helper()
	actions := o.actions()
	for _, r := range g {
		assert.Equal(o.e.t, action, actions[o.e.address(r)], "the action on %s", r)
	}
	return o
}

func (e *estate) plansNothing() {
	e.t.Helper()
	result := e.plan().green()
	assert.Empty(e.t, result.actions(), result.Stdout)
}

var diagnosticStart = regexp.MustCompile(`\b(Error|Warning): `)

// about gives the errors or warnings that name the resource before any other.
func (o outcome) about(r *resource, severity string) (found []string) {
	o.e.learnNames()
	starts := diagnosticStart.FindAllStringIndex(o.Text, -1)
	for i, at := range starts {
		text := o.Text[at[0]:]
		if i+1 < len(starts) {
			text = o.Text[at[0]:starts[i+1][0]]
		}
		if owner, _ := o.e.firstNamed(text, ""); owner == r && strings.HasPrefix(text, severity) {
			found = append(found, text)
		}
	}
	return found
}

func (o outcome) reports(severity string, g group, texts []string) outcome {
	o.e.t.Helper()
	for _, r := range g {
		found := o.about(r, severity)
		assert.True(o.e.t, slices.ContainsFunc(found, func(diagnostic string) bool {
			return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(diagnostic, text) })
		}), "no %s about %s says %q; it has %q", severity, r, texts, slices.Concat(o.about(r, "Error"), o.about(r, "Warning")))
	}
	return o
}

// fails checks that each resource has an error with all the texts.
func (o outcome) fails(g group, texts ...string) outcome {
	o.e.t.Helper()
	return o.reports("Error", g, texts)
}

func (o outcome) warns(g group, texts ...string) outcome {
	o.e.t.Helper()
	return o.reports("Warning", g, texts)
}

// warnsAtPlan is for the CLIs that show a plan's warnings.
func (o outcome) warnsAtPlan(g group, texts ...string) outcome {
	o.e.t.Helper()
	if o.e.cli == acctest.Terraform012 {
		return o
	}
	return o.warns(g, texts...)
}

func (o outcome) spares(g group) outcome {
	o.e.t.Helper()
	for _, r := range g {
		assert.Empty(o.e.t, o.about(r, "Error"), r)
	}
	return o
}

// advised is the terraform command with that verb in the resource's error, as a shell
// splits it once the reader has put in the address.
func (o outcome) advised(r *resource, verb string) []string {
	o.e.t.Helper()
	form := map[string]string{"import": `terraform (import 'ADDRESS' \S+)`, "untaint": `terraform (untaint 'ADDRESS')`, "destroy": `terraform (destroy -target='ADDRESS')`}[verb]
	found := regexp.MustCompile(form).FindStringSubmatch(strings.Join(o.about(r, "Error"), " "))
	require.NotNil(o.e.t, found, "no error about %s advises %s: %q", r, verb, o.about(r, "Error"))
	words, err := exec.CommandContext(o.e.t.Context(), "sh", "-c", `printf '%s\n' `+strings.Replace(found[1], "ADDRESS", o.e.address(r), 1)).Output()
	require.NoError(o.e.t, err)
	return strings.Split(strings.TrimSuffix(string(words), "\n"), "\n")
}

// follow runs the advised command for each resource.
func (o outcome) follow(verb string, g group) {
	o.e.t.Helper()
	for _, r := range g {
		o.e.start(o.advised(r, verb)...).green()
	}
}

// rollouts is what a policy check reads from a saved plan, by address.
type rollouts struct {
	e       *estate
	planned map[string]string
}

func (e *estate) savedRollouts() rollouts {
	e.t.Helper()
	type values struct {
		Rollouts json.RawMessage `json:"rollouts"`
	}
	var plan struct {
		Changes []struct {
			Address string
			Change  struct {
				Before, After values
				Unknown       values `json:"after_unknown"`
			}
		} `json:"resource_changes"`
	}
	require.NoError(e.t, json.Unmarshal([]byte(e.workspace.Must("show", "-json", planFile).Stdout), &plan))
	planned := map[string]string{}
	for _, c := range plan.Changes {
		after := string(c.Change.After.Rollouts)
		if string(c.Change.Unknown.Rollouts) == "true" {
			after = "unknown"
		}
		planned[c.Address] = strings.TrimSpace(string(c.Change.Before.Rollouts) + " to " + after)
	}
	return rollouts{e, planned}
}

// move checks a change such as "0 to 1", "0 to unknown", or "to 0" for a create.
func (p rollouts) move(g group, change string) rollouts {
	p.e.t.Helper()
	for _, r := range g {
		assert.Equal(p.e.t, change, p.planned[p.e.address(r)], "rollouts of %s", r)
	}
	return p
}
