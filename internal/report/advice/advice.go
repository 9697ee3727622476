// Package advice words a failure: what was being done, the cause, and what to
// do next. Advice is safe to follow, or says what it destroys.
package advice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

// Object words the failures of one remote object.
type Object struct {
	// Noun is what a user calls it, such as "node pool".
	Noun string
	// ID is its import ID, or its name while it has no ID.
	ID string
	// Holds is what a delete takes with it, if that is more than "its nodes".
	Holds string
	// IsCluster says that the next apply keeps it after a create that ran out of time.
	IsCluster bool
}

func (o Object) String() string { return o.Noun + " " + o.ID }

// Failed is a failure that needs no advice. The action reads like "reading".
func (o Object) Failed(action string, err error) diag.Diagnostics { return o.fail(action, err, "") }

// PlanAgain follows an error about an object that someone changed after the plan.
const PlanAgain = "Plan again, and review the new plan before you apply it."

// CordonsOutOfReach follows an error about a drain that a killed job may have left, where the nodes block has since been removed.
const CordonsOutOfReach = "Nothing was changed. Put the nodes block back for this apply, which then lifts the cordons; you can remove it afterwards.\n\n" +
	"Or run kubectl uncordon on each Node that has the annotation " + marks.NodeDrain + ", and apply with FLEETPOOL_SKIP_DRAIN=true. Machines are then removed with no drain."

// Command is a terraform command on this resource, as a paragraph of its own.
// A provider is never told a resource's address, so the reader fills it in.
func Command(verb string, arguments ...string) string {
	command := "terraform " + verb + " 'ADDRESS'"
	for _, argument := range arguments {
		command += " " + ShellQuote(argument)
	}
	return "\n\n  " + command + "\n\nADDRESS is this resource's address as the plan prints it, with its module and its index or key."
}

// ImportCommand is the [Command] that imports an object.
func ImportCommand(id string) string { return Command("import", id) }

// NameIsTaken gives the ways out of a create whose name another object has.
func NameIsTaken(id string) string {
	return "Nothing was changed. What to do depends on why the name is taken.\n\n" +
		"If a killed job left the object, apply once with FLEETPOOL_ADOPT_EXISTING=true.\n\n" +
		"If the resource only has a new address, and this apply has deleted the old object, apply again.\n\n" +
		"If this resource is being replaced, the old object still has the name, because this resource or one that refers to it has create_before_destroy. " +
		"To keep a tainted object, run terraform untaint 'ADDRESS'. To replace it, give the new one another name, " +
		"or first run terraform destroy -target='ADDRESS', which destroys it and all that refers to it.\n\n" +
		"Otherwise choose another name, or import it:" + ImportCommand(id)
}

// NamesakeIsLeaving gives the ways out of a create that waited in vain for its name.
func NamesakeIsLeaving(id string) string {
	return "Nothing was created. Apply again once it is gone. If its delete was cut short or is stuck, import it; the next apply then takes up that delete, and creates it again:" + ImportCommand(id)
}

// NotCreated is a create that stored no ID.
func (o Object) NotCreated(err error) diag.Diagnostics {
	switch {
	case errors.Is(err, client.ErrExists):
		return o.fail("creating", client.ErrExists, NameIsTaken(o.ID))
	case errors.Is(err, client.ErrNamesakeIsLeaving):
		return o.fail("creating", err, NamesakeIsLeaving(o.ID))
	case client.Uncertain(err):
		return o.fail("creating", err, "The server may have taken the request. The next apply finds the "+o.Noun+" unless its name was generated. If it exists, import it:"+ImportCommand(o.ID))
	}
	return o.fail("creating", err, "")
}

// CreateUnsettled is a create whose object is in state but did not get ready.
func (o Object) CreateUnsettled(err error) diag.Diagnostics {
	if o.IsCluster {
		return o.fail("waiting for", err, fmt.Sprintf(
			"The %s is in state, marked as tainted. If it has failed, the next apply destroys it with %s and creates it again. "+
				"Otherwise the next apply keeps it and goes on waiting, although the plan shows a replacement.%s To keep it in any case, run this first:%s",
			o.Noun, o.Holds, moreTime(err), Command("untaint")))
	}
	return o.fail("waiting for", err, fmt.Sprintf(
		"The %s is in state, marked as tainted, so the next apply destroys it with %s and creates it again.%s To keep it and go on waiting, run this first:%s",
		o.Noun, cmp.Or(o.Holds, "its nodes"), moreTime(err), Command("untaint")))
}

// NotUpdated is an update whose write the server did not take. It keeps the old
// state, where the SDK would store the planned one.
func (o Object) NotUpdated(d *schema.ResourceData, err error) diag.Diagnostics {
	d.Partial(true)
	return o.fail("updating", err, "Fix the cause and apply again, or revert the change. State keeps the old values, so the next plan shows this change again.")
}

// UpdateUnsettled is an update that may have been written but did not get ready.
func (o Object) UpdateUnsettled(err error) diag.Diagnostics {
	return o.fail("updating", err, fmt.Sprintf(
		"Fix the cause and apply again, or revert the change and apply that. The %s stays in state, and plans show an update until it is ready.%s", o.Noun, moreTime(err)))
}

// NotDeleted is a delete that was refused or did not finish.
func (o Object) NotDeleted(err error) diag.Diagnostics {
	return o.fail("deleting", err, fmt.Sprintf("The %s may still be running and stays in state. Fix the cause, if one is named, and run the same command again.%s", o.Noun, moreTime(err)))
}

func (o Object) fail(action string, err error, advice string) diag.Diagnostics {
	return diag.Diagnostics{{Severity: diag.Error, Summary: fmt.Sprintf("%s %s: %s", action, o, err), Detail: advice}}
}

func moreTime(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return " If it only needs longer, raise the limit in the timeouts block."
	}
	return ""
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellQuote makes text one word of a POSIX shell command.
func ShellQuote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
