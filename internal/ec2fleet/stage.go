package ec2fleet

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

const (
	upToKey    = "up_to"
	replaceKey = "replace_instances"
)

func upToSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeString,
		Description: "The roll ends once this many instances are current: a number, or a share such as `10%`, which is rounded up. " +
			"With `0` it replaces only `" + replaceKey + "`. Lowering it undoes nothing. Unset, it is `100%`.",
		Optional:         true,
		ValidateDiagFunc: attr.Valid(roll.ParseStage),
	}
}

func replaceSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "IDs of instances that count as outdated, whatever they run and whatever `" + upToKey + "` says. One that is gone is ignored.",
		Optional:    true,
		Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(parseInstanceID)},
	}
}

var instanceID = regexp.MustCompile(`^i-[0-9a-f]{1,17}$`)

func parseInstanceID(text string) (string, error) {
	if id := lower(text); instanceID.MatchString(id) {
		return id, nil
	}
	return "", fmt.Errorf(`must be an instance's ID, such as "i-0123456789abcdef0", not %q`, text)
}

// stage is which instances a rolling_update block asks to have replaced.
type stage struct {
	roll.Stage
	named []string
}

// expandStage takes a rolling_update block, which the schema has validated.
func expandStage(block attr.Block) (s stage) {
	s.Stage, _ = roll.ParseStage(block.String(upToKey))
	s.named = cleanSet(block.Strings(replaceKey), lower)
	return s
}

func stageOf(d attr.Getter) stage { return expandStage(attr.Values(d, rollingKey).Block(rollingKey)) }

func stageIn(fleet cty.Value) stage {
	return expandStage(attr.Block{rollingKey: rawValue(fleet.GetAttr(rollingKey))}.Block(rollingKey))
}

func stageIsKnown(fleet cty.Value) bool {
	block := attr.NewConfig(fleet).Block(rollingKey)
	return block.Attr(upToKey).Known() && block.Attr(replaceKey).Value().IsWhollyKnown()
}

func (s stage) names(id string) bool { return slices.Contains(s.named, id) }

func (s stage) equals(other stage) bool {
	return s.Stage == other.Stage && slices.Equal(s.named, other.named)
}

// plansRoll says whether the planned stage has instances to replace. It goes by state alone.
func plansRoll(prior, planned cty.Value) answer {
	if attr.NewConfig(planned).Block(rollingKey).IsUnset() {
		return no
	}
	if !stageIsKnown(planned) {
		return maybe
	}
	was, is, found := stageIn(prior), stageIn(planned), parseSurvey(attr.At(prior, surveyKey).String())
	switch {
	case found.named > 0 && !hasOtherThan(was.named, is.named):
		return yes
	case found.named > 0, hasOtherThan(is.named, was.named): // State does not list the instances.
		return maybe
	}

	some, all := plansOutdated(prior, planned)
	switch {
	case some == no, !is.Limited():
		return some
	case attr.At(prior, pendingKey).Bool(): // The counts include the extra instances.
		return maybe
	case is.Due(1, 1, 0) == 0:
		return no
	case all:
		return yes
	case some == yes && found.instances > 0 && !changesTemplates(prior, planned):
		return answerIf(is.Due(found.instances, int(attr.At(prior, outdatedKey).Float()), 0) > 0)
	}
	return maybe
}

func changesTemplates(prior, planned cty.Value) bool {
	return !planned.GetAttr(templatesKey).IsWhollyKnown() || templatesPrint(rawTemplates(prior)) != templatesPrint(rawTemplates(planned))
}

// changesCounts reports whether a plan that starts no roll may still change what a survey finds.
func changesCounts(prior, planned cty.Value) bool {
	if attr.NewConfig(planned).Block(rollingKey).IsUnset() {
		return false
	}
	is := stageIn(planned)
	resizes := !attr.Same(prior.GetAttr(targetKey), planned.GetAttr(targetKey))
	return !is.equals(stageIn(prior)) || (is.Limited() && (resizes || changesTemplates(prior, planned)))
}

func hasOtherThan(ids, others []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(others, id) })
}

// hasDueAfterUpdate is for values that an update has just stored.
func hasDueAfterUpdate(d attr.Getter) bool {
	values := attr.Values(d, outdatedKey, surveyKey)
	found := parseSurvey(values.String(surveyKey))
	return stageOf(d).Due(found.instances, values.Int(outdatedKey), found.named) > 0
}

// warnOfStrangers names the instances that an update newly lists and the fleet does not have, since that may be a slip.
func warnOfStrangers(d *schema.ResourceData, members map[string]bool) diag.Diagnostics {
	was := expandStage(attr.Prior(d, rollingKey).Block(rollingKey))
	strangers := slices.DeleteFunc(stageOf(d).named, func(id string) bool {
		return was.names(id) || members[id]
	})
	if len(strangers) == 0 {
		return nil
	}
	return warning(fmt.Sprintf("%s has no instance %s", fleetObject(d.Id()), some(strangers, 5)), replaceKey+" ignores an instance that is gone, or is another fleet's.")
}

// warnOfPartialRevert is for a change that is reverted while its stage is not, so that the instances which it was tried on stay.
func warnOfPartialRevert(s *rollServer, outcome roll.Outcome) diag.Diagnostics {
	if !s.stage.Limited() || s.origin.heading != roll.Back || outcome.Outdated == 0 {
		return nil
	}
	return warning(fmt.Sprintf("%s leaves %s of the reverted configuration in %s", upToKey, oneline.Count(outcome.Outdated, "instance", "instances"), fleetObject(s.ref.ID)),
		"Enough of the others are current. To go all the way back, remove "+upToKey+" and apply.")
}

// removesInstances is a [lifecycle.Type.RemovesNodes]. Whether an unfinished roll ends any is for its runner to say.
func removesInstances(prior, planned cty.Value) bool {
	if planned.IsNull() {
		return attr.At(prior, terminateKey).Bool()
	}
	spec := func(fleet cty.Value) aws.Spec {
		target := attr.NewConfig(fleet).Block(targetKey)
		part := func(key string) *int { return new(int(target.Attr(key).Float())) }
		return aws.Spec{
			ExcessCapacityTerminationPolicy: excessPolicies.Clean(attr.At(fleet, excessPolicyKey).String()),
			Target: aws.Target{
				DefaultType: capacityTypes.Clean(target.Attr(defaultTypeKey).String()),
				Total:       *part(totalKey), OnDemand: part(onDemandTargetKey), Spot: part(spotTargetKey),
			},
		}
	}
	return !attr.At(prior, pendingKey).Bool() && attr.At(prior, fulfilledKey).Float() > 0 && edit{from: spec(prior), to: spec(planned)}.makesSpare()
}
