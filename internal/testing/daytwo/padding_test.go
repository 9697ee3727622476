package daytwo_test

import (
	"regexp"
	"slices"
	"testing"
)

var assignedText = regexp.MustCompile(`(?m)^ *\w+ += "[^"]+"$`)

// pad ends the name, the shape, the version and each other text of a resource with a space and a newline.
func pad(r *resource) {
	for _, line := range assignedText.FindAllString(r.body, -1) {
		edit(line, line[:len(line)-1]+` \n"`)(r)
	}
	for _, value := range []string{"$name", "$shape", "$version"} {
		if value != "$shape" || !slices.Contains(numbered, r.kind) { // Their shape is a bool.
			edit(value, `format("%s \n", `+value+`)`)(r)
		}
	}
}

func TestWhiteSpaceAroundAnIdentifierChangesNothing(t *testing.T) {
	onBothEnds(t, func(_ *testing.T, e *estate) {
		clean, padded := e.add("clean", everyKind...), e.add("padded", everyKind...).set(pad)
		e.apply().green()
		e.serves(e.resources)

		clean.set(pad)
		padded.set(func(r *resource) { r.edits = nil })
		e.plansNothing()

		e.resources.set(relabel)
		e.apply().green()
		e.wrote(e.resources, updated)
		e.serves(e.resources)
	})
}
