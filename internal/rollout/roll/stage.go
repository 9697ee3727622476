package roll

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

// Stage is how far a roll goes. The zero value is all the way.
type Stage struct {
	upTo    share.Share
	limited bool
}

// ParseStage reads how many instances are to be current: "3", "25%", or "" for all. With "0" none need be.
func ParseStage(text string) (Stage, error) {
	if text == "" {
		return Stage{}, nil
	}
	upTo, err := share.ParseOrNone(text)
	if err != nil || upTo.Percent == 100 {
		return Stage{}, err
	}
	return Stage{upTo: upTo, limited: true}, nil
}

// Limited reports whether it may leave outdated instances.
func (s Stage) Limited() bool { return s.limited }

// Due is how many instances of a fleet at rest are still to be replaced. Those that the user has named are among the outdated.
func (s Stage) Due(instances, outdated, named int) int {
	switch {
	case !s.limited:
		return outdated
	case s.upTo == share.Share{}:
		return named
	}
	return min(outdated, max(named, s.upTo.RoundedUp(float64(instances))-(instances-outdated)))
}

// due gives the outdated instances that the stage is still to replace, given all of them in their order.
// UnderWay are those of them that have successors already, or are about to.
func due(f Fleet, g goal, outdated group) (_, underWay group) {
	if !g.stage.limited || len(outdated) == 0 {
		return outdated, nil
	}
	all := group(f.Instances)
	var extra [2]float64
	for _, kind := range kinds {
		extra[kind] = max(all.of(kind).weight(), f.Target.of(kind)) - g.floor(f).of(kind)
	}
	var covered group
	for _, i := range outdated {
		if i.Weight > 0 && i.Weight <= extra[i.Kind]+slack {
			covered, extra[i.Kind] = append(covered, i), extra[i.Kind]-i.Weight
		}
	}
	rest := outdated.without(covered)
	named := rest.where(func(i Instance) bool { return i.Named })
	// What a higher target adds is current too.
	growth := max(0, float64(g.own.Target.Total)-max(float64(f.Target.Total), all.weight())) * float64(len(all)) / max(all.weight(), 1)
	more := g.stage.Due(len(all)-len(covered)+int(growth), len(rest), len(named)) - len(named)
	return outdated.without(rest.without(named)[more:]), covered
}

// nextInStage narrows the outdated instances to those that the next batch may have. One that is under way does not grow.
func nextInStage(f Fleet, g goal, outdated group) group {
	left, underWay := due(f, g, outdated)
	if len(underWay) > 0 {
		return underWay
	}
	return left
}

// left gives the instances that this roll is still to replace.
func (r *Roll) left() group {
	if r.batchSize == 0 {
		return nil
	}
	left, _ := due(r.fleet, r.goal, inTurn(r.fleet, r.goal))
	return left
}

// WindDown implements [rollout.Pauser].
func (r *Roll) WindDown() { r.pausing = true }

// lastRecord is nil unless the roll pauses. It then tells a later run that the roll is unfinished, and claims nothing else.
func (r *Roll) lastRecord() *Record {
	if !r.pausing {
		return nil
	}
	record := *r.fleet.Record
	record.Paused, record.Drains, record.Raised, record.Kept = true, false, nil, Target{}
	return &record
}

// place tells the runner where it may pause.
func (r *Roll) place() rollout.Place {
	batch, spare := nextBatch(r.fleet, r.goal), spareInstances(r.fleet, r.goal)
	switch {
	case len(batch)+len(spare) == 0:
		return rollout.AfterBatches
	case len(spare) > 0, isCovered(r.fleet, r.goal, batch), r.fleet.Target != r.goal.own.Target:
		return rollout.InBatch
	}
	return rollout.BeforeBatch
}
