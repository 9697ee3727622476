package attr

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var spacedUnit = regexp.MustCompile(`\s*(\pL+)\s*`)

// CleanDuration spells a duration such as "1H 30M" as Go does.
func CleanDuration(text string) string {
	return spacedUnit.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "$1")
}

// ParseDurationOrZero reads a duration that is not negative.
func ParseDurationOrZero(text string) (time.Duration, error) {
	d, err := time.ParseDuration(CleanDuration(text))
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`must be a duration with a unit, such as "0s", "90s" or "5m", not %q`, text)
	}
	return d, nil
}

// ParseDuration reads a duration above zero.
func ParseDuration(text string) (time.Duration, error) {
	d, err := ParseDurationOrZero(text)
	if err != nil || d == 0 {
		return 0, fmt.Errorf(`must be a duration above zero with a unit, such as "90s", "10m" or "1h30m", not %q`, text)
	}
	return d, nil
}

// ParseTime reads a time that has its offset, since runners differ in their zone. It keeps whole seconds, as the APIs do.
func ParseTime(text string) (time.Time, error) {
	clean := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	clean = strings.NewReplacer(" ", "", "UTC", "Z").Replace(clean)
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			if at, err := time.Parse(time.DateOnly+"T"+clock+offset, clean); err == nil {
				return at.UTC().Truncate(time.Second), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf(`must be a time with its offset, such as "2027-03-06T02:00:00Z" or "2027-03-06T03:00:00+01:00", not %q`, text)
}
