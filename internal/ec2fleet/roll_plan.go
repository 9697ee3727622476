package ec2fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

const (
	rollingKey   = "rolling_update"
	batchSizeKey = "batch_size"
	pauseKey     = "pause"

	outdatedKey = "outdated_instances"
	pendingKey  = "roll_pending"
	surveyKey   = "roll_survey"
)

func rollingSchema() *schema.Schema {
	return attr.OptionalBlock("Replaces the outdated instances of a `maintain` fleet in batches. Each batch launches new instances, waits until they are ready, and only then ends old ones. "+
		"Unless `timeouts.update` is set, each batch may take 10 minutes, not counting `pause` and drains.", map[string]*schema.Schema{
		batchSizeKey: {
			Type:             schema.TypeString,
			Description:      "How many instances to replace at a time: a number, or a share such as `25%`, which is rounded up.",
			Optional:         true,
			Default:          "1",
			ValidateDiagFunc: attr.Valid(share.Parse),
		},
		upToKey:    upToSchema(),
		replaceKey: replaceSchema(),
		pauseKey: {
			Type:             schema.TypeString,
			Description:      "How long the old instances of a batch stay, once the new ones are ready and the pods have moved. It is required without `nodes`, where ready means only that they run.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseDurationOrZero),
		},
	})
}

func (r *rules) rolling(config attr.Config) {
	block := config.Block(rollingKey)
	r.onlyFor(aws.Maintain, block, block.IsSet())
	pause := block.Attr(pauseKey)
	r.refuse(block.IsSet() && config.Block(nodes.BlockKey).IsUnset() && pause.Known() && strings.TrimSpace(pause.String()) == "", pause,
		"is required without a %s block, because a running instance may not have booted yet; set how long one takes to be ready, such as \"5m\"", nodes.BlockKey)
}

// plansOutdated says whether some instances are outdated under the planned templates, and whether all certainly are.
func plansOutdated(prior, planned cty.Value) (some answer, all bool) {
	if attr.NewConfig(prior).Block(rollingKey).IsUnset() || !planned.GetAttr(templatesKey).IsWhollyKnown() {
		return maybe, false
	}
	from, to, hadOutdated := rawTemplates(prior), rawTemplates(planned), attr.At(prior, outdatedKey).Float() > 0
	if templatesPrint(from) == templatesPrint(to) {
		return answerIf(hadOutdated), false
	}

	found := parseSurvey(attr.At(prior, surveyKey).String())
	r, worst, best := recipe{configs: to, templates: found.templates}, yes, no
	if len(found.origins) == 0 && attr.At(prior, fulfilledKey).Float() > 0 {
		worst = maybe
	}
	for _, origin := range found.origins {
		fit, _ := r.launches(origin)
		worst, best = min(worst, fit), max(best, fit)
	}
	if worst == maybe && !hadOutdated && onlyAddsPools(from, to) {
		return no, false
	}
	return yes - worst, worst == no && best == no
}

// onlyAddsPools is [keepsEveryPool] for templates that are named in the same way.
func onlyAddsPools(from, to []aws.TemplateConfig) bool {
	return !slices.ContainsFunc(from, func(was aws.TemplateConfig) bool {
		same := slices.DeleteFunc(slices.Clone(to), func(is aws.TemplateConfig) bool { return is.Template != was.Template })
		return !keepsEveryPool([]aws.TemplateConfig{was}, same)
	})
}

// planRoll makes a roll, or the end of an unfinished one, show as a change.
func planRoll(d *schema.ResourceDiff) error {
	if d.Id() == "" {
		return nil
	}
	prior, planned := d.GetRawState(), d.GetRawPlan()
	var errs []error
	if attr.At(prior, pendingKey).Bool() {
		errs = append(errs, d.SetNew(pendingKey, false))
	}
	switch rolls := plansRoll(prior, planned); {
	case rolls == yes && !stageIn(planned).Limited():
		errs = append(errs, d.SetNew(outdatedKey, 0), d.SetNewComputed(surveyKey))
	case rolls != no, changesCounts(prior, planned):
		errs = append(errs, d.SetNewComputed(outdatedKey), d.SetNewComputed(surveyKey))
	}
	return errors.Join(errs...)
}

// causeOfRoll is a [lifecycle.Type.ReplacesNodes].
func causeOfRoll(prior, planned cty.Value) []attr.Config {
	rolls, templates := plansRoll(prior, planned), attr.At(planned, templatesKey)
	switch {
	case rolls == no:
		return nil
	case !templates.Value().IsWhollyKnown(), rolls == yes && templatesPrint(rawTemplates(prior)) != templatesPrint(rawTemplates(planned)):
		return []attr.Config{templates}
	case rolls == yes && stageIn(planned).Limited():
		return []attr.Config{attr.At(planned, rollingKey+"."+upToKey)}
	}
	return []attr.Config{attr.At(planned, outdatedKey)}
}

// warnOfPlan is a [lifecycle.Type.Warn].
func warnOfPlan(prior, planned cty.Value, operation lifecycle.Operation) diag.Diagnostics {
	if operation == lifecycle.Replace || operation == lifecycle.Delete {
		return warnOfInstancesLeft(prior, operation)
	}
	templates := planned.GetAttr(templatesKey)
	unrolled := attr.NewConfig(planned).Block(rollingKey).IsUnset() && attr.At(prior, fulfilledKey).Float() > 0 && fleetTypes.Clean(attr.At(prior, typeKey).String()) == aws.Maintain
	if !unrolled || templates.RawEquals(prior.GetAttr(templatesKey)) || (templates.IsWhollyKnown() && keepsEveryPool(rawTemplates(prior), rawTemplates(planned))) {
		return nil
	}
	return warning(fmt.Sprintf("the running instances of %s stay as they are", fleetObject(attr.At(prior, idKey).String())),
		"A change of "+templatesKey+" reaches only instances that launch later. To replace those that run, add a "+rollingKey+" block.")
}
