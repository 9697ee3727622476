package lifecycle

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// Labelled is a listed object with a name that is fit for a Terraform address.
type Labelled struct {
	Listed
	Label string
}

// Label gives the objects of one type readable, unique labels, and sorts by
// them. The result does not depend on the order of the list: objects that would
// share a label each get a hash of their ID.
func Label(objects []Listed) []Labelled {
	labelled, uses := make([]Labelled, len(objects)), map[string]int{}
	for i, object := range objects {
		text := cmp.Or(object.Name, object.ID)
		if object.Cluster != "" && object.Cluster != object.Name {
			text = object.Cluster + "_" + text
		}
		label := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(text), "_"), "_")
		if label == "" || label[0] <= '9' {
			label = "_" + label
		}
		labelled[i] = Labelled{Listed: object, Label: label}
		uses[label]++
	}
	for i, object := range labelled {
		if uses[object.Label] > 1 || object.Label == "_" {
			// No plain label holds a hyphen, so this one cannot meet another.
			labelled[i].Label += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(object.ID)))
		}
	}
	slices.SortFunc(labelled, func(a, b Labelled) int { return cmp.Compare(a.Label, b.Label) })
	return labelled
}
