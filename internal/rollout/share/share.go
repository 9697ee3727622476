// Package share reads an amount that is given as a number or as a percentage.
package share

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Share is a count, or a percentage of a whole. The zero value is none.
type Share struct{ Count, Percent int }

// Parse reads "3" or "25%".
func Parse(text string) (Share, error) {
	digits, isPercentage := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case err != nil, n < 1, isPercentage && n > 100:
		return Share{}, fmt.Errorf(`must be a number from 1, or a share from "1%%" to "100%%", not %q`, text)
	case isPercentage:
		return Share{Percent: n}, nil
	}
	return Share{Count: n}, nil
}

// ParseOrNone also reads "0" and "0%".
func ParseOrNone(text string) (Share, error) {
	if n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%"))); err == nil && n == 0 {
		return Share{}, nil
	}
	s, err := Parse(text)
	if err != nil {
		return s, fmt.Errorf(`must be a whole number, or a share from "0%%" to "100%%", not %q`, text)
	}
	return s, nil
}

// RoundedDown is the share of a whole, and at least one.
func (s Share) RoundedDown(whole int) int { return max(s.Count, whole*s.Percent/100, 1) }

// RoundedUp is the share of a whole, and at least one. It allows for the error in a whole that is a sum of fractions.
func (s Share) RoundedUp(whole float64) int {
	return max(s.Count, int(math.Ceil(whole*float64(s.Percent)/100-1e-6)), 1)
}
