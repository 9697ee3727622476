package sim

import (
	"fmt"
	"slices"
	"strings"
)

// CheckUpgrade refuses what Cluster API's webhook and KubeOne refuse: a lower version, or a skipped minor release.
// It compares that many of the numbers, and passes a version that it cannot read.
func CheckUpgrade(from, to string, numbers int) error {
	read := func(text string) ([]int, bool) {
		v := make([]int, 3)
		_, err := fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d.%d", &v[0], &v[1], &v[2])
		return v[:numbers], err == nil
	}
	have, okHave := read(from)
	want, okWant := read(to)
	switch {
	case !okHave || !okWant:
		return nil
	case slices.Compare(want, have) < 0:
		return fmt.Errorf("version cannot be decreased from %q to %q", from, to)
	case want[0] > have[0] || want[1] > have[1]+1:
		return fmt.Errorf("version cannot be increased from %q to %q", from, to)
	}
	return nil
}
