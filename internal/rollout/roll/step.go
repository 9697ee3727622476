package roll

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxNamed is how many instances a status names.
const maxNamed = 3

type action string

const (
	// note writes the record, and forget removes it.
	note   action = "noting the roll in a tag"
	forget action = "removing the roll's tag"
	modify action = "setting the target"
	retire action = "ending instances"
	wait   action = "waiting"
	finish action = "finished"
)

type step struct {
	action  action
	record  Record
	setting Setting
	// instances are those to retire, or to wait for. successors take over from them.
	instances, successors group
	// back says that the instances are younger than the ones that stay, and so were a roll's.
	back bool
	// status says what a wait is for: launching if for AWS to find capacity, and booting if for instances to get ready.
	status             string
	launching, booting bool
}

// goal is what the fleet is to become, and how.
type goal struct {
	own Setting
	// batchSize is how many outdated instances are replaced at a time. With 0 they only go first if some are spare.
	batchSize int
	stage     Stage
	drains    bool
	// run is this run's ID, and inherited has the raised targets of the run before it.
	run       string
	inherited []Target
	// resizedFrom is zero unless this run's change both rolls and resizes.
	resizedFrom Target
	// stuck, if set, gives the instances that a pod cannot leave.
	stuck func() map[string]bool
}

// floor is the capacity that must go on running: the target or, under the user's own no-termination, what ran above it.
func (g goal) floor(f Fleet) Target {
	var floor Target
	for _, kind := range kinds {
		floor = floor.raisedBy(kind, max(g.own.Target.of(kind), g.kept(f).of(kind)))
	}
	return floor
}

func (g goal) kept(f Fleet) (kept Target) {
	switch {
	case !g.own.KeepsExcess:
		return Target{}
	case f.Record.holds():
		return f.Record.Kept
	}
	for _, kind := range kinds {
		kept = kept.raisedBy(kind, math.Floor(group(f.Instances).of(kind).weight()+slack))
	}
	if kept.Total <= g.own.Target.Total {
		return Target{}
	}
	return kept
}

// nextStep decides from what the server shows now. While instances are to go, the fleet keeps its
// excess: AWS then neither picks victims of its own, nor replaces those that end above the target.
func nextStep(f Fleet, g goal) step {
	if f.Busy != "" {
		return step{action: wait, status: f.Busy}
	}
	batch, spare := nextBatch(f, g), spareInstances(f, g)
	hasWork := len(batch)+len(spare) > 0
	if !hasWork && f.Record == nil {
		return step{action: finish}
	}

	held := Setting{Target: targetFor(f, g, batch), KeepsExcess: true}
	switch record := recordFor(f, g, held.Target); {
	case !f.Record.says(record):
		return step{action: note, record: record}
	case f.Target != held.Target, hasWork && (!f.KeepsExcess || !f.modified):
		return step{action: modify, setting: held}
	case len(batch) > 0 && len(stalled(f)) > 0:
		return step{action: retire, instances: stalled(f), back: true}
	case len(batch) > 0:
		return stepToReplace(f, g, batch)
	case len(spare) > 0:
		return stepToShrink(f, g)
	}
	return stepToRestore(f, g)
}

// inTurn gives the outdated instances in the order in which they go: a batch that has begun, those that the user has named,
// those that are not ready, and then the youngest, so that a revert ends what the roll has added before anything else.
func inTurn(f Fleet, g goal) group {
	all := group(f.Instances)
	outdated := all.outdated()
	// Finish first with the kind, spot or on demand, whose target is already raised.
	var extra [2]float64
	for _, kind := range kinds {
		extra[kind] = max(all.of(kind).weight(), f.Target.of(kind)) - g.floor(f).of(kind)
	}
	slices.SortFunc(outdated, func(a, b Instance) int {
		return cmp.Or(trueFirst(a.begun, b.begun), trueFirst(a.Named, b.Named), trueFirst(!a.ready(), !b.ready()), cmp.Compare(extra[b.Kind], extra[a.Kind]), youngestFirst(a, b))
	})
	return outdated
}

// nextBatch picks instances of one kind. Those that are not ready go by themselves.
func nextBatch(f Fleet, g goal) group {
	outdated := nextInStage(f, g, inTurn(f, g))
	if g.batchSize == 0 || len(outdated) == 0 {
		return nil
	}
	first := outdated[0]
	batch := outdated.where(func(i Instance) bool {
		return i.Kind == first.Kind && (i.ready() == first.ready() || (i.begun && first.begun))
	})
	return batch[:min(len(batch), g.batchSize)]
}

// spareInstances are those that AWS itself might end, undrained, under the user's policy.
func spareInstances(f Fleet, g goal) group {
	if g.own.KeepsExcess {
		return nil
	}
	room := spareCapacity(f, g)
	return group(f.Instances).where(func(i Instance) bool { return i.Weight <= room[i.Kind]+slack })
}

// spareCapacity also uses AWS's own count, which leaves out spot instances at risk. Ending more than that would make AWS launch replacements.
func spareCapacity(f Fleet, g goal) (room [2]float64) {
	for _, kind := range kinds {
		room[kind] = min(group(f.Instances).of(kind).weight(), f.Counted[kind]) - g.own.Target.of(kind)
	}
	return room
}

// isCovered reports whether the user's target would be filled without the batch.
func isCovered(f Fleet, g goal, batch group) bool {
	kind := batch[0].Kind
	return group(f.Instances).of(kind).weight()-batch.weight()+slack >= g.floor(f).of(kind)
}

// targetFor is raised only until the batch's successors have launched, so that a lost instance is not replaced in vain.
func targetFor(f Fleet, g goal, batch group) Target {
	if len(batch) == 0 || isCovered(f, g, batch) {
		return g.own.Target
	}
	return g.floor(f).raisedBy(batch[0].Kind, batch.weight())
}

func recordFor(f Fleet, g goal, next Target) Record {
	record := Record{Own: g.own, Drains: g.drains || (f.Record != nil && f.Record.Drains), Run: g.run, Kept: g.kept(f), Raised: slices.Clone(g.inherited)}
	record.Was = cmp.Or(f.Record.formerTarget(f.Setting), g.resizedFrom)
	if len(stalled(f)) > 0 {
		record.Stalled = f.Record.Stalled
	}
	if f.Record.UserSetting(f.Setting).Target != f.Target && !slices.Contains(record.Raised, f.Target) {
		record.Raised = append(record.Raised, f.Target)
	}
	if next != g.own.Target && !slices.Contains(record.Raised, next) {
		record.Raised = append(record.Raised, next)
	}
	return record
}

// stalled are the new instances that an earlier run has waited for in vain, and that are still not ready.
func stalled(f Fleet) group {
	return group(f.Instances).current().unready().where(func(i Instance) bool {
		return f.Record != nil && f.Record.Stalled != 0 && i.Launched.Unix() <= f.Record.Stalled
	})
}

func stepToReplace(f Fleet, g goal, batch group) step {
	current := group(f.Instances).current()
	successors := successorsOf(batch, current)
	covered := isCovered(f, g, batch)
	launching, isShort := waitForLaunch(f)
	retiring := step{action: retire, instances: batch, successors: successors, back: len(successors) == 0 && len(current) > 0}
	switch {
	case covered && !batch[0].ready() && len(successors) == 0: // These came from a bad image, and nothing needs to replace them.
		return retiring
	case isShort || !covered:
		return launching
	case len(current.unready()) > 0:
		return waitUntilReady(current)
	}
	retiring.instances = inZonesOfSuccessors(batch, successors, group(f.Instances).outdated(), g)
	return retiring
}

// successorsOf gives the youngest current instances, as many as make up for the batch.
func successorsOf(batch, current group) (successors group) {
	oldest := slices.MaxFunc(batch, youngestFirst).Launched
	for _, i := range slices.SortedFunc(slices.Values(current), youngestFirst) {
		if i.Launched.Before(oldest) || successors.weight()+slack >= max(batch.weight(), 2*slack) {
			break
		}
		successors = append(successors, i)
	}
	return successors
}

func stepToShrink(f Fleet, g goal) step {
	if victims := shrinkVictims(f, g); len(victims) > 0 {
		return step{action: retire, instances: victims}
	}
	if launching, isShort := waitForLaunch(f); isShort {
		return launching
	}
	return waitUntilReady(f.Instances)
}

// stepToRestore restores the user's termination policy, once AWS would end no instance under it.
func stepToRestore(f Fleet, g goal) step {
	running, counted := group(f.Instances).weight(), f.Counted[Default]+f.Counted[Other]
	switch {
	case f.Setting != g.own && (f.mayCountEnded || f.Ending > 0) && counted > running+slack:
		return step{action: wait, status: fmt.Sprintf("AWS still counts a capacity of %s, where %s runs", number(counted), number(running))}
	case f.Setting != g.own, !f.modified:
		return step{action: modify, setting: g.own}
	}
	return step{action: forget}
}

func waitForLaunch(f Fleet) (_ step, isShort bool) {
	var launched float64
	for _, kind := range kinds {
		launched += min(group(f.Instances).of(kind).weight(), f.Target.of(kind))
	}
	status := fmt.Sprintf("launched %s of %d", number(launched), f.Target.Total)
	return step{action: wait, status: status, launching: true}, launched+slack < float64(f.Target.Total)
}

func waitUntilReady(instances group) step {
	unready := instances.unready()
	var troubles []string
	for _, i := range unready[:min(len(unready), maxNamed)] {
		troubles = append(troubles, i.ID+" "+i.Trouble)
	}
	return step{action: wait, status: fmt.Sprintf("%d not ready: %s", len(unready), strings.Join(troubles, ", ")), instances: unready, booting: true}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func youngestFirst(a, b Instance) int {
	return cmp.Or(b.Launched.Compare(a.Launched), strings.Compare(b.ID, a.ID))
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 32) }
