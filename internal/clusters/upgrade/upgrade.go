// Package upgrade knows which changes of a cluster's Kubernetes version can be carried out.
package upgrade

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// ErrLower marks a change to a lower version.
var ErrLower = errors.New("cannot go back")

// Check refuses a lower version and a skipped minor release. It goes by the numbers alone, and leaves
// a version that it cannot read to the server. The error follows the attribute's name.
func Check(from, to string) error { return check(from, to, true) }

// CheckMinor is [Check] for a platform that is not known to refuse a lower patch release.
func CheckMinor(from, to string) error { return check(from, to, false) }

func check(from, to string, patches bool) error {
	have, errHave := version.ParseGeneric(from)
	want, errWant := version.ParseGeneric(to)
	if errHave != nil || errWant != nil {
		return nil //nolint:nilerr // The server judges a version that is not numbers.
	}
	if !patches {
		have, want = have.WithPatch(0), want.WithPatch(0)
	}
	switch {
	case want.LessThan(have):
		return fmt.Errorf("%w from %s to %s. Put the running version in the configuration; only a new cluster can have a lower one", ErrLower, from, to)
	case want.Major() == have.Major() && want.Minor() > have.Minor()+1:
		return fmt.Errorf("cannot skip a minor release from %s to %s; upgrade to %d.%d first", from, to, have.Major(), have.Minor()+1)
	}
	return nil
}
