package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

var (
	errPlanIsOld         = errors.New("since the plan was made")
	errCordonsOutOfReach = errors.New("its unfinished roll may have left Nodes cordoned, and there is no nodes block to reach them")
)

// mayEndInstances reports whether an update may have to pick instances and end them itself.
func mayEndInstances(call *lifecycle.Call, d *schema.ResourceData, e edit) bool {
	return e.to.Type == aws.Maintain && (call.PlanReplacesNodes || attr.Prior(d, pendingKey).Bool(pendingKey) || (call.Rollout.Drain != nil && e.makesSpare()))
}

// rollFleet carries out a roll, the end of an unfinished one, or a shrink with a drain.
// If it finds no instance to end, it writes only the tags, and leaves the other changes to its caller.
func rollFleet(ctx context.Context, call *lifecycle.Call, d *schema.ResourceData, c *aws.Client, ref aws.Ref, e edit, rule *settle) (roll.Outcome, diag.Diagnostics) {
	block := attr.Values(d, rollingKey)
	replaces := call.PlanReplacesNodes && block.Has(rollingKey)
	server, err := prepareRoll(ctx, call, c, ref, e, replaces, rule)
	if err != nil {
		return roll.Outcome{}, notUpdated(d, err)
	}

	server.stage = stageOf(d)
	run := newRoll(server, block)
	atStart := server.fleet
	strategy := &reversibleRoll{Roll: run, server: server, priorTags: rule.undoing}
	err = call.Rollout.Run(ctx, strategy)
	if strategy.turned {
		return strategy.Outcome, append(storeUnfinished(d, server, strategy.Outcome, rule), fleetObject(ref.ID).Failed("updating", err)...)
	}
	if err == nil {
		err = server.retag(ctx)
	}
	outcome := run.Outcome
	if outcome.Replaced > 0 && replaces {
		call.ReportNodesReplaced()
	}
	if err == nil {
		return outcome, append(warnOfStrangers(d, server.seen), warnOfPartialRevert(server, outcome)...)
	}
	lookCtx, cancel := client.LastLook(ctx)
	defer cancel()
	err = run.Failed(lookCtx, err)
	if !outcome.Modified {
		neverBegan := recordOf(atStart) == nil && settingOf(atStart.Spec) == settingOf(server.fleet.Spec) && aws.Refused(err) && !client.Uncertain(err) && !errors.Is(err, roll.ErrBusy)
		if outcome.Unfinished && neverBegan {
			_ = server.Note(lookCtx, nil) // If the tag stays, the next plan removes it.
		}
		return outcome, notUpdated(d, err)
	}
	if errors.As(err, new(roll.Shortfall)) && !errors.Is(err, client.ErrInterrupted) {
		server.past.read(lookCtx)
		err = fmt.Errorf("%w; %s", err, server.past.cause())
	}
	diags := storeUnfinished(d, server, outcome, rule)
	return outcome, append(diags, rollUnfinished(ref, outcome, replaces, err)...)
}

// newRoll takes its settings from a block that has rolling_update.
func newRoll(s *rollServer, block attr.Block) *roll.Roll {
	run := &roll.Roll{Server: s, Stage: s.stage.Stage, Drains: s.call.Rollout.Drains(), Stuck: s.call.Rollout.Stuck}
	if s.replaces { // The schema has validated both.
		run.BatchSize, _ = share.Parse(block.Block(rollingKey).String(batchSizeKey))
		run.Pause, _ = attr.ParseDurationOrZero(block.Block(rollingKey).String(pauseKey))
	}
	from, to := settingOf(s.edit.from), settingOf(s.edit.to)
	if from.Target != to.Target {
		run.Resize = &roll.Resize{From: from.Target, To: to.Target}
	}
	if from.KeepsExcess != to.KeepsExcess {
		run.KeepsExcess = &to.KeepsExcess
	}
	return run
}

// prepareRoll resolves the templates once, and checks the plan against them.
func prepareRoll(ctx context.Context, call *lifecycle.Call, c *aws.Client, ref aws.Ref, e edit, replaces bool, rule *settle) (*rollServer, error) {
	live, err := c.GetFleet(ctx, ref, client.Freshness{})
	if err != nil {
		return nil, err
	}
	if deref(recordOf(live)).Drains && !reachesCordons(call) {
		return nil, errCordonsOutOfReach
	}
	s := &rollServer{
		call: call, c: c, ref: ref, edit: e, tags: rule, replaces: replaces, findsOutdated: replaces || call.Rollout.Drain != nil, fleet: live, past: history{c: c, ref: ref, readAt: time.Now().Add(-historyEvery)},
		weights: map[string]float64{}, seen: map[string]bool{}, ended: map[string]bool{},
		scales: scales{
			recorded: deref(recordOf(live)).Weights, sizes: map[string]aws.Size{}, guessed: map[string]float64{},
			sizeOf: func(ctx context.Context, name string) (aws.Size, error) { return c.SizeOf(ctx, ref.Region, name) },
		},
	}
	if s.scales.planned, err = resolveRecipe(ctx, c, ref.Region, e.to.LaunchTemplateConfigs, client.Freshness{}); err != nil {
		return nil, err
	}
	s.scales.former = s.scales.planned
	if e.changesTemplates() {
		if s.scales.former, err = resolveTemplates(ctx, c, ref.Region, e.from.LaunchTemplateConfigs, client.Freshness{}); err != nil {
			return nil, err
		}
	}
	if replaces {
		if err := checkPlanStands(call.PlannedFrom, e, s.scales.planned); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// reachesCordons reports whether this update can lift a killed job's cordons, or has been told not to care.
// A nodes block that this update removes can still be used to lift them.
func reachesCordons(call *lifecycle.Call) bool {
	return call.Nodes != nil || attr.NewConfig(call.PlannedFrom).Block(nodes.BlockKey).IsSet() || call.SkipsDrains
}

// checkPlanStands refuses to roll onto anything that the plan did not show.
func checkPlanStands(plannedFrom cty.Value, e edit, now recipe) error {
	if templatesPrint(rawTemplates(plannedFrom)) != templatesPrint(e.from.LaunchTemplateConfigs) {
		return fmt.Errorf("someone else has changed its %s %w", templatesKey, errPlanIsOld)
	}
	then := recipe{templates: parseSurvey(attr.At(plannedFrom, surveyKey).String()).templates}
	for _, config := range now.configs {
		spec := config.Template
		was, surveyed := then.template(spec)
		is, exists := now.template(spec)
		switch {
		case !exists:
			return fmt.Errorf("launch template %s does not exist", cmp.Or(spec.ID, spec.Name))
		case surveyed && strings.HasPrefix(spec.Version, "$") && (was.ID != is.ID || was.Number(spec.Version) != is.Number(spec.Version)):
			return fmt.Errorf("%s of launch template %s has moved from version %s to %s %w", spec.Version, is.Name, was.Number(spec.Version), is.Number(spec.Version), errPlanIsOld)
		}
	}
	return nil
}

// storeUnfinished stores what a roll that stopped has left. The last read may be from before its last write.
func storeUnfinished(d *schema.ResourceData, s *rollServer, outcome roll.Outcome, rule *settle) diag.Diagnostics {
	diags := storeFleet(s.call, d, s.c, s.ref, s.fleet, rule.health(s.fleet))
	values := attr.Block{pendingKey: outcome.Unfinished}
	if attr.Values(d, rollingKey).Has(rollingKey) {
		values[outdatedKey] = outcome.Outdated
	}
	return append(diags, diag.FromErr(values.Store(d))...)
}

func rollUnfinished(ref aws.Ref, outcome roll.Outcome, replaces bool, err error) diag.Diagnostics {
	diags := fleetObject(ref.ID).Failed("updating", err)
	detail := "The fleet ends no instance by itself until an apply has finished this change."
	if replaces {
		detail = fmt.Sprintf("The roll has replaced %s, and %s left. No old instance is ended before its successor is ready.",
			oneline.Count(outcome.Replaced, "instance", "instances"), oneline.Count(outcome.Outdated, "outdated one is", "outdated ones are"))
	}
	if outcome.Extra > 0.001 {
		detail += fmt.Sprintf(" The extra instances still run and are billed (capacity %s above the target).", strconv.FormatFloat(outcome.Extra, 'f', -1, 32))
	}
	if errors.As(err, new(roll.Shortfall)) {
		detail += " The fleet goes on trying to launch, and the extra instances that it gets still run after this apply."
	}
	detail += "\n\n"
	switch {
	case errors.As(err, new(*schedule.Hold)):
		detail += "The fleet has its own target and policy, and no Node is cordoned."
	case errors.Is(err, rollout.ErrTakenOver):
		detail += "That job goes on from here. Let it end before you apply again, and keep one job for each fleet."
	case errors.Is(err, errOverwritten):
		detail += "Their target stands. " + advice.PlanAgain
	case errors.Is(err, errLaunchesOutdated):
		detail += "$Latest or $Default has moved during the roll, or someone else has changed the fleet's templates. " + advice.PlanAgain
	default:
		detail += "Fix the cause and apply again to go on. To go back, revert the change and apply that: it ends only instances that the reverted configuration does not describe."
	}
	if errors.Is(err, context.DeadlineExceeded) {
		detail += " If it only needs longer, set timeouts.update, which limits the whole update. To have a roll pause between batches before a job ends, set " + schedule.LimitVariable + "."
	}
	diags[0].Detail = detail
	return diags
}
