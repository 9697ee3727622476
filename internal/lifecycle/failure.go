package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Object words the failures of one remote object: what was being done, the
// cause, and what to do next.
type Object struct {
	// Type is the resource type, for the commands in the advice.
	Type string
	// Noun is what a user calls it, such as "node pool".
	Noun string
	// ID is its import ID, or its name while it has no ID.
	ID string
}

func (o Object) String() string { return o.Noun + " " + o.ID }

// Failed is a failure that needs no advice. The action reads like "reading".
func (o Object) Failed(action string, err error) diag.Diagnostics { return o.fail(action, err, "") }

// ExistsAdvice goes before an [ImportCommand] when a name is taken.
const ExistsAdvice = "Nothing was changed. If a killed job left it, apply once with FLEETPOOL_ADOPT_EXISTING=true. " +
	"Otherwise choose another name, or import it, with this resource's name for NAME:"

// ImportCommand is the command that imports an object, as a paragraph of its own.
func ImportCommand(resourceType, id string) string {
	return fmt.Sprintf("\n\n  terraform import %s.NAME %s", resourceType, ShellQuote(id))
}

// NotCreated is a create that stored no ID.
func (o Object) NotCreated(err error) diag.Diagnostics {
	command := ImportCommand(o.Type, o.ID)
	switch {
	case errors.Is(err, client.ErrExists):
		return o.fail("creating", client.ErrExists, ExistsAdvice+command)
	case client.Uncertain(err):
		return o.fail("creating", err, "The server may have taken the request. The next apply finds the "+o.Noun+" unless its name was generated. If it exists, import it:"+command)
	}
	return o.fail("creating", err, "")
}

// CreateUnsettled is a create whose object is in state but did not get ready.
func (o Object) CreateUnsettled(err error) diag.Diagnostics {
	return o.fail("waiting for", err, fmt.Sprintf(
		"The %s is in state, marked as tainted, so the next apply replaces it.%s To keep it and go on waiting, run this first, with this resource's name for NAME:\n\n  terraform untaint %s.NAME",
		o.Noun, moreTime(err), o.Type))
}

// NotUpdated is an update whose write the server did not take. It keeps the old
// state, where the SDK would store the planned one.
func (o Object) NotUpdated(d *schema.ResourceData, err error) diag.Diagnostics {
	d.Partial(true)
	return o.fail("updating", err, "State keeps the old values, so the next plan shows this change again.")
}

// UpdateUnsettled is an update that may have been written but did not get
// ready. The caller has stored ready as false.
func (o Object) UpdateUnsettled(err error) diag.Diagnostics {
	return o.fail("updating", err, fmt.Sprintf(
		"Apply again to finish: the plan shows an update until the %s is ready.%s If it cannot recover, `terraform taint` has it replaced.", o.Noun, moreTime(err)))
}

// NotDeleted is a delete that was refused or did not finish.
func (o Object) NotDeleted(err error) diag.Diagnostics {
	return o.fail("deleting", err, fmt.Sprintf("The %s may still be running and stays in state. Run the same command again to finish.%s", o.Noun, moreTime(err)))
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
