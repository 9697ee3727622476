package core

import (
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

const allowDeleteVariable = "FLEETPOOL_ALLOW_DELETE"

// refuseIfProtected refuses to delete an object whose state has deletion_protection. The fate reads like "be destroyed".
func (r *Resource) refuseIfProtected(state cty.Value, fate string) tfvalue.Diags {
	id := r.t.ImportID(state)
	if !attr.At(state, protectionKey).Bool() || r.deleteIsAllowed(id) {
		return nil
	}
	return tfvalue.Errorf("%s would %s, but it has %s", r.subject(state), fate, protectionKey).Advise(
		"Nothing was deleted. To keep the %[1]s, revert the change; if it is tainted, run terraform untaint 'ADDRESS', with its address as the plan prints it.\n\n"+
			"To delete it and all that runs on it, first apply %[2]s = false as the only change. "+
			"That cannot be done for a tainted or deposed entry, or during a rotation; then set this variable for one run:\n\n  %[3]s=%[4]s",
		r.t.Noun, protectionKey, allowDeleteVariable, advice.ShellQuote(id))
}

// deleteIsAllowed reads the variable: one import ID, or several with white space between them.
func (r *Resource) deleteIsAllowed(id string) bool {
	allowed := os.Getenv(allowDeleteVariable)
	return slices.ContainsFunc(append(strings.Fields(allowed), allowed), func(text string) bool {
		parts, err := r.t.ID.Split(text)
		return err == nil && strings.EqualFold(r.t.ID.Join(parts...), id)
	})
}

// refuseToReplace refuses a replacement or a rotation of an object that is protected, or could not be made again.
func (r *Resource) refuseToReplace(state cty.Value, causes tfvalue.Causes) tfvalue.Diags {
	if len(causes) == 0 {
		return r.refuseIfProtected(state, "be rotated")
	}
	if r.t.Irreplaceable != nil {
		if why := r.t.Irreplaceable(state); why != "" {
			return tfvalue.Errorf("changing %s would replace %s", causes, r.subject(state)).Advise("%s", why)
		}
	}
	return r.refuseIfProtected(state, "be replaced for the change of "+causes.String())
}

// refuseToDestroyParts refuses an update that would destroy what a delete of the protected object would.
func (r *Resource) refuseToDestroyParts(plan tfvalue.Change) tfvalue.Diags {
	if r.t.Destroys == nil {
		return nil
	}
	lost := r.t.Destroys(plan.Prior, plan.Planned)
	if len(lost) == 0 {
		return nil
	}
	return r.refuseIfProtected(plan.Prior, "lose "+strings.Join(lost, ", "))
}
