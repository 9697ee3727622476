package ec2fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/roll"
)

const starting = "is starting"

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
	// outdatesAll is for a plan whose templates are not known yet.
	outdatesAll bool
	scales      scales
	past        history
	stage       stage

	// fleet is the last that was read, and weights has those of its outdated instances by type.
	fleet   *aws.Fleet
	weights map[string]float64
	// sentAt is when the plan's changes were sent.
	sentAt      time.Time
	seen, ended map[string]bool
	// members is the last list, and listedAt the fleet's capacity then. wroteIdly says that a write has followed which cannot change it.
	members   []aws.Member
	listedAt  float64
	wroteIdly bool
	// tags has the user's, until they have been written.
	tags *settle
	// addedTags is how many the user's change adds, at most.
	addedTags int
	origin    origin
}

// Read implements [roll.Server].
func (s *rollServer) Read(ctx context.Context, fresh client.Freshness) (roll.Fleet, error) {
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

	members, err := s.readMembers(ctx, fresh)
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
	if !s.origin.found {
		if err := s.findOrigin(ctx, staying); err != nil {
			return f, err
		}
	}
	f.Heading = s.origin.heading
	return f, s.addInstances(ctx, &f, staying)
}

// readMembers spares a list after a write that starts and ends nothing, if the fleet counts what it did before.
func (s *rollServer) readMembers(ctx context.Context, fresh client.Freshness) (_ []aws.Member, err error) {
	unchanged := s.wroteIdly && s.listedAt == s.fleet.FulfilledCapacity && !client.IsDirect(ctx)
	s.wroteIdly = false
	if !unchanged {
		s.members, err = s.c.Members(ctx, s.ref, fresh)
		s.listedAt = s.fleet.FulfilledCapacity
	}
	return s.members, err
}

func (s *rollServer) isOutdated(m aws.Member) bool {
	return s.outdatesAll || s.findsOutdated && (s.stage.names(m.ID) || s.scales.planned.outdates(m.Origin))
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
		i := roll.Instance{ID: m.ID, Zone: m.Zone, Kind: kindOf(m, s.fleet.Target), Launched: m.Launched, Outdated: s.isOutdated(m), Named: s.stage.names(m.ID)}
		weight, err := s.scales.weigh(ctx, m, s.fleet.Target.UnitType)
		if err != nil {
			return err
		}
		if i.Outdated && weight > 0 {
			s.weights[m.Type] = weight
		}
		weight = cmp.Or(weight, s.scales.guessed[m.ID])
		switch {
		case m.Stopped:
			i.Trouble = "is stopped"
		case weight == 0:
			unweighed[i.Kind] = append(unweighed[i.Kind], m)
		default:
			i.Weight = weight
		}
		if m.Pending {
			i.Trouble = starting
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

// AddNodes implements [roll.Server]. The list that the instances are chosen from also matches them to their Nodes.
func (s *rollServer) AddNodes(ctx context.Context, f *roll.Fleet, fresh client.Freshness) (bool, error) {
	if s.call.Nodes == nil || len(f.Instances) == 0 {
		return false, nil
	}
	ids := make([]string, len(f.Instances))
	for n, i := range f.Instances {
		ids[n] = i.ID
	}
	census, err := s.call.Nodes(ctx, groupOf(ids, len(ids)), fresh)
	if err != nil {
		return false, s.withoutNodes(ctx, f, err)
	}
	if s.replaces || s.call.Rollout.Drains() {
		f.Busy = census.Untied // A cloud controller may be about to set it.
	}
	f.Doubt = census.Unmatched
	byInstance := map[string][]*nodes.Member{}
	for n, m := range census.Members {
		byInstance[m.Machine] = append(byInstance[m.Machine], &census.Members[n])
	}
	for n := range f.Instances {
		judgeByNodes(&f.Instances[n], byInstance[ids[n]])
	}
	return true, nil
}

// judgeByNodes takes an instance with a usable Node for running, whatever an older read of AWS said.
func judgeByNodes(i *roll.Instance, own []*nodes.Member) {
	trouble := cmp.Or(i.Trouble, "has not joined the cluster")
	for _, m := range own {
		i.Nodes = append(i.Nodes, &m.Node)
		if m.Unusable == "" {
			trouble = ""
		} else if trouble != "" {
			trouble = "has a Node that " + m.Unusable
		}
	}
	if i.Trouble == "" || i.Trouble == starting {
		i.Trouble = trouble
	}
}

// withoutNodes says what comes of a cluster that cannot be read.
func (s *rollServer) withoutNodes(ctx context.Context, f *roll.Fleet, cause error) error {
	switch {
	case !s.replaces && !s.call.Rollout.Drains():
	case nodes.IsTransient(cause) && ctx.Err() == nil:
		f.Busy = "its Nodes cannot be read: " + cause.Error()
	default:
		return rollout.Undrainable(fmt.Errorf("reading its Nodes: %w", cause))
	}
	return nil
}

// Explain implements [roll.Server].
func (s *rollServer) Explain(ctx context.Context) (string, error) {
	if s.past.readIfDue(ctx, s.fleet) && s.past.hopeless() {
		return "", errors.New("it cannot launch")
	}
	return s.past.latest(), nil
}

// retag writes the user's tags, once.
func (s *rollServer) retag(ctx context.Context) error {
	tags := s.tags
	if tags == nil {
		return nil
	}
	s.tags, s.addedTags = nil, len(tags.set)
	return s.c.Retag(ctx, s.ref, tags.removed, tags.set)
}

// Note implements [roll.Server].
func (s *rollServer) Note(ctx context.Context, record *roll.Record) error {
	// The user's tags go first: removing one may make room for the roll's under AWS's limit.
	if err := s.retag(ctx); err != nil {
		return err
	}
	if record == nil {
		return s.noteWithOrigin(ctx, nil)
	}
	s.wroteIdly = !s.sentAt.IsZero()
	noted := *record
	noted.Weights = s.weights
	return s.noteWithOrigin(ctx, &noted)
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
		s.wroteIdly = !s.sentAt.IsZero() && setting.KeepsExcess && setting.Target.Total < s.fleet.Target.Total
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

// End implements [roll.Server].
func (s *rollServer) End(ctx context.Context, ids []string) error {
	if err := s.c.Terminate(ctx, s.ref, ids); err != nil {
		return err
	}
	for _, id := range ids {
		s.ended[id] = true
	}
	return nil
}
