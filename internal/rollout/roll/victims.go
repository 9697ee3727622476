package roll

import (
	"cmp"
	"slices"
)

func (g goal) isStuck(i Instance) bool { return g.stuck != nil && !i.begun && g.stuck()[i.ID] }

// inZonesOfSuccessors swaps the instances of a batch for equal ones in the zones where its successors have landed,
// since a pod may be bound to its zone. Where no old instance is left in such a zone, it prefers one whose pods can leave.
func inZonesOfSuccessors(batch, successors, outdated group, g goal) group {
	landed := map[string]int{}
	for _, i := range successors {
		landed[i.Zone]++
	}
	batch = slices.Clone(batch)
	var open []int
	for _, begun := range []bool{true, false} {
		for n, i := range batch {
			switch {
			case i.begun != begun:
			case landed[i.Zone] > 0, begun:
				landed[i.Zone]--
			case i.ready() && (!i.Named || !g.stage.limited):
				open = append(open, n)
			}
		}
	}

	others := outdated.without(batch).ready()
	slices.SortFunc(others, youngestFirst)
	swap := func(n int, suits func(Instance) bool) bool {
		at := slices.IndexFunc(others, func(i Instance) bool { return i.Kind == batch[n].Kind && i.Weight == batch[n].Weight && suits(i) })
		if at >= 0 {
			batch[n], others[at] = others[at], batch[n]
			landed[batch[n].Zone]--
		}
		return at >= 0
	}
	for _, n := range open {
		if !swap(n, func(i Instance) bool { return landed[i.Zone] > 0 }) && len(successors) > 0 && len(others) > 0 && g.isStuck(batch[n]) {
			swap(n, func(i Instance) bool { return !g.isStuck(i) })
		}
	}
	return batch
}

// shrinkVictims are as many spare instances as leave the target ready. They come from the fullest zones, and one that a pod cannot leave goes last.
func shrinkVictims(f Fleet, g goal) (victims group) {
	room, readyRoom := spareCapacity(f, g), [2]float64{}
	for _, kind := range kinds {
		readyRoom[kind] = group(f.Instances).of(kind).ready().weight() - g.own.Target.of(kind)
	}
	inZone := map[string]float64{}
	for _, i := range f.Instances {
		inZone[i.Zone] += i.Weight
	}
	isNeeded := func(i Instance) bool {
		return i.Weight > room[i.Kind]+slack || i.ready() && i.Weight > min(readyRoom[i.Kind], readyRoom[Default]+readyRoom[Other])+slack
	}
	for spare := spareInstances(f, g); ; {
		spare = slices.DeleteFunc(spare, isNeeded)
		if len(spare) == 0 {
			return victims
		}
		i := slices.MinFunc(spare, func(a, b Instance) int {
			if a.begun != b.begun {
				return trueFirst(a.begun, b.begun)
			}
			return cmp.Or(trueFirst(!g.isStuck(a), !g.isStuck(b)), trueFirst(a.Outdated, b.Outdated), trueFirst(!a.ready(), !b.ready()),
				cmp.Compare(inZone[b.Zone], inZone[a.Zone]), youngestFirst(a, b))
		})
		victims, spare = append(victims, i), slices.DeleteFunc(spare, func(other Instance) bool { return other.ID == i.ID })
		room[i.Kind] -= i.Weight
		inZone[i.Zone] -= i.Weight
		if i.ready() {
			readyRoom[i.Kind] -= i.Weight
		}
	}
}
