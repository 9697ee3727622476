package schedule

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A runner may have no zone files.
)

// MaxDuration is that of a window which never closes.
const MaxDuration = week

// ParseDay reads a day's name, or at least its first two letters.
func ParseDay(text string) (time.Weekday, error) {
	typed := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), ".")
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(typed) >= 2 && strings.HasPrefix(strings.ToLower(d.String())+"s", typed) {
			return d, nil
		}
	}
	return 0, fmt.Errorf(`must be one day of the week, such as "Sat" or "Saturday", not %q`, text)
}

// ParseStart reads a time of day, and gives the time since 00:00.
func ParseStart(text string) (time.Duration, error) {
	typed := strings.ToUpper(strings.Join(strings.Fields(text), ""))
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3PM"} {
		if at, err := time.Parse(layout, typed); err == nil {
			return at.Sub(at.Truncate(day)), nil
		}
	}
	return 0, fmt.Errorf(`must be a time of day from "00:00" to "23:59", with no offset, such as "2:00" or "10:30pm", not %q`, text)
}

var word = regexp.MustCompile(`[a-z]+`)

// ParseZone reads the name of a zone in the IANA database. "" is UTC.
func ParseZone(text string) (*time.Location, error) {
	typed := strings.ReplaceAll(strings.TrimSpace(text), " ", "_")
	capitalised := word.ReplaceAllStringFunc(strings.ToLower(typed), func(w string) string { return strings.ToUpper(w[:1]) + w[1:] })
	// These two name the runner's own zone, and runners differ.
	if capitalised != "Local" && capitalised != "Localtime" {
		for _, name := range []string{typed, capitalised, strings.ToUpper(typed)} {
			if zone, err := time.LoadLocation(name); err == nil {
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf(`must be a name from the time zone database, such as "Europe/Berlin" or "UTC", not %q`, text)
}
