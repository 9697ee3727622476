package acctest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// Action is what a plan does to a resource.
type Action string

// The planned actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Actions maps addresses to what is planned for them. An empty plan has none.
type Actions map[string]Action

// plannedLine reads the plan as a user does, which takes one command where JSON takes two.
var plannedLine = regexp.MustCompile(`(?m)^\s*# (\S+)( \(deposed object \w+\))? (?:is tainted, so )?(?:will|must) be (created|updated in-place|replaced|destroyed)`)

// Plan returns the actions that a plan proposes.
func (w *Workspace) Plan(args ...string) Actions {
	w.tb.Helper()
	result := w.Start(append([]string{"plan", "-detailed-exitcode"}, args...)...).Wait()
	require.Contains(w.tb, []int{0, 2}, result.Code, result.Text)
	actions := Actions{}
	for _, m := range plannedLine.FindAllStringSubmatch(result.Stdout, -1) {
		actions[m[1]+m[2]] = map[string]Action{"created": Create, "updated in-place": Update, "replaced": Replace, "destroyed": Delete}[m[3]]
	}
	require.Equal(w.tb, result.Code == 2, len(actions) > 0, "the exit code and the text disagree:\n%s", result.Stdout)
	return actions
}

// Plans requires that the plan holds this one action and no other.
func (w *Workspace) Plans(address string, action Action, args ...string) {
	w.tb.Helper()
	require.Equal(w.tb, Actions{address: action}, w.Plan(args...))
}

// PlansNothing requires an empty plan.
func (w *Workspace) PlansNothing(args ...string) {
	w.tb.Helper()
	result := w.Start(append([]string{"plan", "-detailed-exitcode"}, args...)...).Wait()
	require.Zero(w.tb, result.Code, "the plan is not empty:\n%s\n%s", result.Stdout, result.Text)
}

// Instance is one resource in state.
type Instance struct {
	Status     string         `json:"status"`
	Index      any            `json:"index_key"`
	Deposed    string         `json:"deposed"`
	Attributes map[string]any `json:"attributes"`
}

// Tainted reports whether the next apply would replace it.
func (i Instance) Tainted() bool { return i.Status == "tainted" }

// Get returns the value at a dotted path such as spec.0.class, or nil.
func (i Instance) Get(path string) any {
	var value any = i.Attributes
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		if n, err := strconv.Atoi(step); err == nil && n < len(list) {
			value = list[n]
			continue
		}
		object, _ := value.(map[string]any)
		value = object[step]
	}
	return value
}

type stateFile struct {
	Outputs   map[string]struct{ Value any }
	Resources []struct {
		Mode, Type, Name string
		Instances        []Instance
	}
}

func (w *Workspace) readState() stateFile {
	w.tb.Helper()
	var state stateFile
	text, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		return state
	}
	require.NoError(w.tb, err)
	require.NoError(w.tb, json.Unmarshal(text, &state))
	return state
}

// State returns the instances in state by address.
func (w *Workspace) State() map[string]Instance {
	w.tb.Helper()
	instances := map[string]Instance{}
	for _, r := range w.readState().Resources {
		for _, instance := range r.Instances {
			address := r.Type + "." + r.Name
			if r.Mode == "data" {
				address = "data." + address
			}
			if instance.Index != nil {
				address += fmt.Sprintf("[%#v]", instance.Index)
			}
			if instance.Deposed != "" {
				address += " (deposed)"
			}
			instances[address] = instance
		}
	}
	return instances
}

// Output returns the value of a root output in state.
func (w *Workspace) Output(name string) any {
	w.tb.Helper()
	return w.readState().Outputs[name].Value
}

// Forget deletes the state, as a killed job or a new workspace would lack it.
func (w *Workspace) Forget() {
	w.tb.Helper()
	require.NoError(w.tb, os.Remove(filepath.Join(w.Dir, "terraform.tfstate")))
}
