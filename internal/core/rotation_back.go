package core

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/rotation"
)

// maxOriginParts keeps a stand-in's labels, which reach its Nodes, within reason.
const maxOriginParts = 32

// undo has, by path, the values that make some arguments those of the pool before its rotation began.
type undo map[string]cty.Value

// way is what a rotation knows of where it came from.
type way struct {
	// found says that the first read has been judged, and resumes that it showed a stand-in.
	found, resumes bool
	// undo applies to the wanted arguments, and is nil if they are not known.
	undo undo
	// reverts says that the goal is to be there again, and poolIsCurrent that the pool was last seen to meet the goal.
	reverts, poolIsCurrent bool
	// contested says that someone else has changed the pool.
	contested bool
	// forwardDiags is how many diagnostics there were when it turned back, if it has.
	forwardDiags *int
}

func (u undo) applyTo(object cty.Value) cty.Value {
	for path, value := range u {
		object = attr.With(object, path, value)
	}
	return object
}

// undoOf leaves out the name, and the arguments that only say how the provider works.
func (r *Resource) undoOf(before, after cty.Value) undo {
	attributes := maps.Clone(r.attributes)
	for _, key := range slices.Concat(rotationSettings, ownSettings, []string{nodepools.NameKey, nodepools.PrefixKey}) {
		delete(attributes, key)
	}
	u := undo{}
	u.add(before, after, attributes, "")
	return u
}

func (u undo) add(before, after cty.Value, attributes map[string]*schema.Schema, prefix string) {
	for key, s := range attributes {
		was, is := before.GetAttr(key), after.GetAttr(key)
		nested, hasBlocks := s.Elem.(*schema.Resource)
		switch {
		case !attr.IsArgument(s):
		case hasBlocks && s.Type == schema.TypeList && is.IsKnown() && length(was) == 1 && length(is) == 1:
			u.add(was.AsValueSlice()[0], is.AsValueSlice()[0], nested.Schema, prefix+key+".")
		case !attr.SameArgument(was, is, s):
			u[prefix+key] = was
		}
	}
}

func (u undo) pack() marks.Origin {
	byPath := map[string]json.RawMessage{}
	for path, value := range u {
		var err error
		if byPath[path], err = ctyjson.Marshal(value, value.Type()); err != nil {
			return ""
		}
	}
	packed := marks.PackOrigin(byPath)
	if len(packed) > maxOriginParts*marks.LabelWidth {
		return ""
	}
	return packed
}

// unpackUndo gives nil for a mark that is missing, or does not fit the object.
func unpackUndo(mark marks.Origin, object cty.Value) undo {
	var byPath map[string]json.RawMessage
	if !mark.Unpack(&byPath) {
		return nil
	}
	u := undo{}
	for path, text := range byPath {
		t, declared := typeAt(object.Type(), path)
		if !declared {
			return nil
		}
		var err error
		if u[path], err = ctyjson.Unmarshal(text, t); err != nil {
			return nil
		}
	}
	return u
}

// typeAt follows a path that [attr.With] can set, which leads only through lists of blocks.
func typeAt(t cty.Type, path string) (_ cty.Type, declared bool) {
	name, rest, nested := strings.Cut(path, ".")
	if !t.IsObjectType() || !t.HasAttribute(name) {
		return t, false
	}
	t = t.AttributeType(name)
	if nested && t.IsListType() {
		return typeAt(t.ElementType(), rest)
	}
	return t, !nested
}

// argumentsOf is the configuration that would make such a pool again. State holds a zero for what is unset.
func (r *Resource) argumentsOf(state cty.Value) cty.Value {
	arguments, _ := cty.Transform(attr.Arguments(state, r.attributes), func(path cty.Path, value cty.Value) (cty.Value, error) { // The callback returns no error.
		if (value.Type() != cty.String && value.Type() != cty.Number) || !attr.IsZero(value) || r.isRealZero(path) {
			return value, nil
		}
		_, isAttribute := path[len(path)-1].(cty.GetAttrStep)
		top, _, _ := strings.Cut(dotted(path), ".")
		if !isAttribute || !r.has(top) { // The schema has neither id nor timeouts.
			return value, nil
		}
		if s := attr.SchemaAt(r.attributes, dotted(path)); s.Optional && s.Default == nil {
			return cty.NullVal(value.Type()), nil
		}
		return value, nil
	})
	return r.withSizeSet(arguments)
}

// withSizeSet spells out a size of zero.
func (r *Resource) withSizeSet(arguments cty.Value) cty.Value {
	path := r.t.Size.Count
	if r.size().Autoscales(arguments) {
		path = r.t.Size.Min
	}
	if attr.At(arguments, path).IsUnset() && attr.At(arguments, path).Value().Type() == cty.Number {
		return attr.With(arguments, path, cty.Zero)
	}
	return arguments
}

// noteWay follows each read. At the first, a stand-in tells what the pool was; without one, the pool still is that.
func (p *poolPair) noteWay(ctx context.Context, pool, standIn rotation.Observed) (reverts bool) {
	w := &p.way
	w.poolIsCurrent = pool.Current
	if w.found {
		return w.reverts
	}
	w.found = true
	if !standIn.Exists || standIn.Foreign {
		if pool.Exists {
			w.undo = p.undoOfWanted(p.pool.Value)
		}
		return false
	}
	w.resumes = true
	stored := unpackUndo(p.standIn.marks.origin, p.standIn.Value)
	if stored == nil {
		w.reverts = pool.Current && !standIn.Current
		return w.reverts
	}
	origin := stored.applyTo(p.standIn.Value)
	w.undo = p.undoOfWanted(origin)
	plan, diags := p.r.sdk.Plan(ctx, proposal(origin, p.asStandIn(p.want)))
	w.reverts = p.marks.trigger == "" && (p.wantsNothingNew() || (!diags.Failed() && len(plan.Causes()) == 0))
	return w.reverts
}

func (p *poolPair) undoOfWanted(origin cty.Value) undo {
	u := p.r.undoOf(p.r.argumentsOf(origin), p.want)
	if attr.At(p.want, nodepools.ExternallyScaledKey).Bool() {
		delete(u, p.r.t.Size.Count)
	}
	return u
}

// wantsNothingNew reports whether every argument that the plan sets is as it was before the rotation began.
func (p *poolPair) wantsNothingNew() bool {
	for path := range p.way.undo {
		if !attr.At(p.want, path).IsUnset() {
			return false
		}
	}
	return true
}

// originMark is for a stand-in that is written with these arguments.
func (p *poolPair) originMark(arguments cty.Value) marks.Origin {
	if p.way.undo == nil {
		return ""
	}
	return p.r.undoOf(p.way.undo.applyTo(p.want), arguments).pack()
}

// contest reports that someone else has changed the pool.
func (p *poolPair) contest(diags tfvalue.Diags) error {
	p.way.contested = true
	return p.report(diags)
}

// TurnBack implements [rotation.Reversible].
func (p *poolPair) TurnBack() (bool, error) {
	hasBegun := p.way.resumes || p.made[rotation.StandIn] || p.touchedPool
	originalIsGone := !p.pool.Exists() || p.way.poolIsCurrent
	switch {
	case !p.way.found, p.way.contested, !hasBegun:
		return false, nil
	case p.way.undo == nil:
		return false, errors.New("what the pool was before its rotation began is not known, because its stand-in does not say")
	case p.marks.trigger != "" && originalIsGone && p.wantsNothingNew():
		return false, errors.New("the former nodes are gone, and had the same configuration as the new ones")
	}
	p.want, p.base, p.marks.trigger = p.r.withSizeSet(p.way.undo.applyTo(p.want)), p.last.Value, ""
	p.way.undo, p.way.reverts, p.way.forwardDiags = undo{}, true, new(len(p.diags))
	return true, nil
}

// tellWayBackApart marks the errors that came after it turned back.
func (p *poolPair) tellWayBackApart() {
	if p.way.forwardDiags == nil {
		return
	}
	for _, one := range p.diags[*p.way.forwardDiags:] {
		if (tfvalue.Diags{one}).Failed() {
			one.Summary = "could not go back either: " + one.Summary
		}
	}
}
