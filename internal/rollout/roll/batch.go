package roll

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// BatchSize is a number of instances, or a share of them. The zero value is none.
type BatchSize struct{ Instances, Percent int }

// ParseBatchSize reads "3" or "25%".
func ParseBatchSize(text string) (BatchSize, error) {
	digits, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case err != nil, n < 1, isShare && n > 100:
		return BatchSize{}, fmt.Errorf(`must be a number of instances from 1, or a share of them from "1%%" to "100%%", not %q`, text)
	case isShare:
		return BatchSize{Percent: n}, nil
	}
	return BatchSize{Instances: n}, nil
}

// in rounds a share up. It does not count the extra instances of an unfinished roll.
func (b BatchSize) in(f Fleet) int {
	if b.Percent == 0 {
		return b.Instances
	}
	instances := float64(len(f.Instances))
	if own, running := float64(f.Record.Behind(f.Setting).Target.Total), group(f.Instances).weight(); f.Record != nil && running > own {
		instances *= own / running
	}
	return max(int(math.Ceil(instances*float64(b.Percent)/100-slack)), 1)
}
