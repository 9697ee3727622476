package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

// launchLag is how long after a change of its templates a fleet may still launch from the former ones.
const launchLag = time.Minute

var errLaunchesOutdated = errors.New("it has launched an instance that is already outdated")

// rollServer is a [roll.Server]: one fleet at AWS, and its Nodes.
type rollServer struct {
	call *lifecycle.Call
	c    *aws.Client
	ref  aws.Ref
	edit edit
	// replaces says that outdated instances are replaced. findsOutdated is also set for a shrink that ends them first.
	replaces, findsOutdated bool
	scales                  scales
	past                    history

	// fleet is the last that was read, and weights has those of its outdated instances by type.
	fleet   *aws.Fleet
	weights map[string]float64
	// sentAt is when the plan's changes were sent.
	sentAt                time.Time
	seen, ended, cordoned map[string]bool
}

// Look implements [roll.Server].
func (s *rollServer) Look(ctx context.Context, fresh client.Freshness) (roll.Fleet, error) {
	fleet, err := s.c.GetFleet(ctx, s.ref, fresh)
	if errors.Is(err, client.ErrNotFound) {
		err = fmt.Errorf("%w: %w", client.ErrDeletedMeanwhile, err)
	}
	if err != nil {
		return roll.Fleet{}, err
	}
	s.fleet = fleet
	f := roll.Fleet{Setting: settingOf(fleet.Spec), Record: recordOf(fleet), Counted: countedBy(fleet)}
	switch {
	case fleet.State.Deleted(), fleet.State == aws.StateFailed:
		return f, fmt.Errorf("its state became %s", fleet.State)
	case isBusy(fleet):
		f.Busy = "the fleet is " + string(fleet.State)
		return f, nil
	}

	members, err := s.c.Members(ctx, s.ref, fresh)
	if err != nil {
		return f, fmt.Errorf("listing its instances: %w", err)
	}
	var staying []aws.Member
	for _, m := range members {
		switch outdated := s.isOutdated(m); {
		case m.Ending, s.ended[m.ID]:
			f.Ending++
		case outdated && s.isNewlyLaunched(m):
			return f, fmt.Errorf("%w: %s is a %s from version %s of %s", errLaunchesOutdated, m.ID, m.Type, m.Version, m.TemplateID)
		case !m.Stopped || (outdated && s.replaces): // A stopped instance is replaced too, since it would restart with its old image.
			staying, s.seen[m.ID] = append(staying, m), true
		}
	}
	if err := s.addInstances(ctx, &f, staying); err != nil || f.Busy != "" {
		return f, err
	}
	return f, s.addNodes(ctx, &f, fresh)
}

func (s *rollServer) isOutdated(m aws.Member) bool {
	return s.findsOutdated && s.scales.planned.outdates(m.Origin)
}

// isNewlyLaunched reports whether an instance came after the fleet had the planned templates. If it is outdated, the roll would never end.
func (s *rollServer) isNewlyLaunched(m aws.Member) bool {
	since := s.sentAt
	if !s.scales.former.outdates(m.Origin) {
		since = since.Add(launchLag)
	}
	return s.replaces && !s.sentAt.IsZero() && !s.seen[m.ID] && m.Launched.After(since)
}

func (s *rollServer) addInstances(ctx context.Context, f *roll.Fleet, members []aws.Member) error {
	var unweighed [2][]aws.Member
	unexplained := f.Counted
	for _, m := range members {
		i := roll.Instance{ID: m.ID, Kind: kindOf(m, s.fleet.Target), Launched: m.Launched, Outdated: s.isOutdated(m)}
		weight, err := s.scales.weigh(ctx, m, s.fleet.Target.UnitType)
		if err != nil {
			return err
		}
		if i.Outdated && weight > 0 {
			s.weights[m.Type] = weight
		}
		switch weight = cmp.Or(weight, s.scales.guessed[m.ID]); {
		case m.Stopped:
			i.Trouble = "is stopped"
		case weight == 0:
			unweighed[i.Kind] = append(unweighed[i.Kind], m)
		default:
			i.Weight = weight
		}
		if m.Pending {
			i.Trouble = "is starting"
		}
		f.Instances, unexplained[i.Kind] = append(f.Instances, i), unexplained[i.Kind]-i.Weight
	}

	if len(unweighed[roll.Default])+len(unweighed[roll.Other]) == 0 {
		return nil
	}
	if activity := s.fleet.ActivityStatus; f.Ending > 0 || activity == aws.ActivityLaunching || activity == aws.ActivityTerminating {
		f.Busy = "the weights of its older instances show only once it is at rest"
		return nil
	}
	for kind, members := range unweighed {
		s.scales.guess(members, unexplained[kind])
	}
	for n, i := range f.Instances {
		f.Instances[n].Weight = cmp.Or(i.Weight, s.scales.guessed[i.ID])
	}
	return nil
}

// addNodes lets Kubernetes say which instances are ready.
func (s *rollServer) addNodes(ctx context.Context, f *roll.Fleet, fresh client.Freshness) error {
	if !s.call.HasNodes() || len(f.Instances) == 0 {
		return nil
	}
	byInstance, err := s.call.ListNodes(ctx, nil, fresh)
	if err != nil {
		return s.withoutNodes(ctx, f, err)
	}
	if name := untiedNode(byInstance, f.Instances); name != "" && (s.replaces || !s.call.SkipsDrains) {
		f.Busy = "Node " + name + " has no spec.providerID, so nothing tells which instance it is on"
	}
	for n, i := range f.Instances {
		switch node, joined := byInstance[i.ID]; {
		case i.Trouble != "":
		case !joined:
			f.Instances[n].Trouble = "has not joined the cluster"
		case !node.Ready:
			f.Instances[n].Trouble = fmt.Sprintf("has a Node that is not Ready (%s)", node.Trouble)
		}
	}
	return nil
}

// withoutNodes says what comes of a cluster that cannot be read.
func (s *rollServer) withoutNodes(ctx context.Context, f *roll.Fleet, cause error) error {
	switch {
	case !s.replaces: // A mere shrink goes on: its drain will report the error, unless drains are skipped.
	case nodes.IsTransient(cause) && ctx.Err() == nil:
		f.Busy = "its Nodes cannot be read: " + cause.Error()
	default:
		return fmt.Errorf("reading its Nodes: %w", cause)
	}
	return nil
}

// untiedNode names a Ready Node that only a selector has found, if it may be that of an instance which seems to have none.
// Such an instance would end undrained.
func untiedNode(byInstance map[string]workload.Node, instances []roll.Instance) string {
	if !slices.ContainsFunc(instances, func(i roll.Instance) bool { _, joined := byInstance[i.ID]; return !joined }) {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(byInstance)) {
		if node := byInstance[key]; node.Ready && node.ProviderID == "" {
			return node.Name
		}
	}
	return ""
}

// Explain implements [roll.Server].
func (s *rollServer) Explain(ctx context.Context) (string, error) {
	if s.past.readIfDue(ctx, s.fleet) && s.past.hopeless() {
		return "", errors.New("it cannot launch")
	}
	return s.past.latest(), nil
}

// Note implements [roll.Server].
func (s *rollServer) Note(ctx context.Context, record *roll.Record) error {
	if record == nil {
		return s.c.Retag(ctx, s.ref, []string{marks.FleetRoll}, nil)
	}
	noted := *record
	noted.Weights = s.weights
	return s.c.Retag(ctx, s.ref, nil, map[string]string{marks.FleetRoll: noted.String()})
}

// Modify implements [roll.Server].
func (s *rollServer) Modify(ctx context.Context, setting roll.Setting) error {
	change, began := s.change(setting), time.Now()
	err := s.c.ModifyFleet(ctx, s.ref, change)
	if aws.HasCode(err, "InvalidTargetCapacitySpecification") && setting.Target.Other == settingOf(s.fleet.Spec).Target.Other {
		change.Target = aws.Target{Total: setting.Target.Total} // AWS may refuse the on-demand and spot parts; the total alone is enough here.
		err = s.c.ModifyFleet(ctx, s.ref, change)
	}
	switch {
	case err == nil:
		s.sentAt, s.past.wroteAt = cmp.Or(s.sentAt, time.Now()), began
	case aws.HasCode(err, busyCodes...):
		return fmt.Errorf("%w: %w", roll.ErrBusy, err)
	case aws.Refused(err):
		if now, readErr := s.c.GetFleet(ctx, s.ref, client.Freshness{}); readErr == nil && isBusy(now) {
			return fmt.Errorf("%w: %w", roll.ErrBusy, err)
		}
	}
	return err
}

func (s *rollServer) change(setting roll.Setting) (change aws.Change) {
	target := aws.Spec{Target: resized(s.edit.to.Target, setting.Target)}
	resize := edit{from: target, to: target}
	if s.sentAt.IsZero() {
		change = s.edit.change(s.fleet.Spec)
		if s.replaces { // A fleet may keep the number that an alias stood for until it is sent the alias again.
			change.LaunchTemplateConfigs = s.edit.to.LaunchTemplateConfigs
		}
		if s.edit.editsParts() {
			resize.from = s.edit.from
		}
	}
	change.Target, change.ExcessCapacityTerminationPolicy = resize.target(s.fleet.Target), policyOf(setting)
	return change
}

// Drain implements [roll.Server].
func (s *rollServer) Drain(ctx context.Context, victims, leaving []string) error {
	if slices.ContainsFunc(leaving, func(id string) bool { return !s.cordoned[id] }) {
		if err := s.call.Cordon(ctx, leaving); err != nil {
			return err
		}
		for _, id := range leaving {
			s.cordoned[id] = true
		}
	}
	return s.call.Drain(ctx, victims)
}

// End implements [roll.Server].
func (s *rollServer) End(ctx context.Context, ids []string) error {
	if err := s.c.Terminate(ctx, s.ref, ids); err != nil {
		return err
	}
	s.call.Removed(ids)
	for _, id := range ids {
		s.ended[id] = true
	}
	return nil
}
