package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// window reads "DAYS START DURATION ZONE".
func window(t *testing.T, text string) (w Window) {
	fields := strings.Fields(text)
	for name := range strings.SplitSeq(fields[0], ",") {
		d, err := ParseDay(name)
		require.NoError(t, err)
		w.Days = append(w.Days, d)
	}
	var errs [3]error
	w.Start, errs[0] = ParseStart(fields[1])
	w.Duration, errs[1] = time.ParseDuration(fields[2])
	w.Zone, errs[2] = ParseZone(fields[3])
	require.Equal(t, [3]error{}, errs)
	return w
}

func TestWhenWindowsOpenAndClose(t *testing.T) {
	const layout = "2006-01-02 15:04Z07:00"
	for name, c := range map[string]struct{ windows, now, closes, next string }{
		"just before":            {"sat 2:00 4h UTC", "2027-01-02 01:59Z", "", "2027-01-02 02:00Z"},
		"as it opens":            {"sat 2:00 4h UTC", "2027-01-02 02:00Z", "2027-01-02 06:00Z", "2027-01-09 02:00Z"},
		"as it closes":           {"sat 2:00 4h UTC", "2027-01-02 06:00Z", "", "2027-01-09 02:00Z"},
		"past midnight":          {"sun 22:00 4h UTC", "2027-01-04 01:00Z", "2027-01-04 02:00Z", "2027-01-10 22:00Z"},
		"the night before":       {"sun 22:00 4h UTC", "2027-01-03 01:00Z", "", "2027-01-03 22:00Z"},
		"another day in UTC":     {"sat 2:00 4h Pacific/Auckland", "2027-01-01 14:00Z", "2027-01-02 06:00+13:00", "2027-01-09 02:00+13:00"},
		"in summer":              {"sat 2:00 4h Europe/Berlin", "2027-03-27 12:00Z", "", "2027-04-03 02:00+02:00"},
		"a start that is missed": {"sun 2:30 1h Europe/Berlin", "2027-03-28 00:59Z", "", "2027-03-28 03:00+02:00"},
		"the same, in the west":  {"sun 2:30 1h America/New_York", "2027-03-14 06:45Z", "", "2027-03-14 03:00-04:00"},
		"a missed midnight":      {"sun 0:00 1h America/Havana", "2027-03-14 04:30Z", "", "2027-03-14 01:00-04:00"},
		"a start that repeats":   {"sun 2:30 30m Europe/Berlin", "2027-10-31 00:40Z", "2027-10-31 02:00+01:00", "2027-11-07 02:30+01:00"},
		"and opens only once":    {"sun 2:30 30m Europe/Berlin", "2027-10-31 01:40Z", "", "2027-11-07 02:30+01:00"},
		"open across a change":   {"sun 1:00 4h Europe/Berlin", "2027-03-28 00:30Z", "2027-03-28 06:00+02:00", "2027-04-04 01:00+02:00"},
		"days that meet":         {"sat,sun 0:00 24h UTC", "2027-01-02 23:00Z", "2027-01-04 00:00Z", "2027-01-03 00:00Z"},
		"windows that overlap":   {"sat 5:00 2h UTC; sat 2:00 4h UTC", "2027-01-02 03:00Z", "2027-01-02 07:00Z", "2027-01-02 05:00Z"},
		"the sooner one's zone":  {"sat 9:00 1h UTC; sat 11:00 1h Asia/Kolkata", "2027-01-02 03:00Z", "", "2027-01-02 11:00+05:30"},
		"a week long":            {"mon 9:00 167h UTC", "2027-01-04 07:30Z", "2027-01-04 08:00Z", "2027-01-04 09:00Z"},
	} {
		var windows Windows
		for text := range strings.SplitSeq(c.windows, ";") {
			windows = append(windows, window(t, text))
		}
		now, err := time.Parse(layout, c.now)
		require.NoError(t, err)
		closes := ""
		if end, isOpen := windows.Closes(now); isOpen {
			closes = end.Format(layout)
		}
		assert.Equal(t, []string{c.closes, c.next}, []string{closes, windows.Next(now).Format(layout)}, name)
	}
}

func TestDaysTimesAndZonesAsPeopleTypeThem(t *testing.T) {
	want := window(t, "Sat 14:00 1h America/New_York")
	for _, text := range []string{"sat 2pm 1h america/new_york", "SATURDAY 2:00PM 1h AMERICA/NEW_YORK", "Saturdays 14:00:00 1h America/New_York", "Sa. 02:00pm 1h America/New_York"} {
		got := window(t, text)
		assert.Equal(t, []any{want.Days, want.Start, want.Zone.String()}, []any{got.Days, got.Start, got.Zone.String()}, text)
	}
	for _, text := range []string{"", "s", "T", "Mon-Fri", "sat,sun", "6", "weekend"} {
		_, err := ParseDay(text)
		assert.Error(t, err, text)
	}
	for _, text := range []string{"", "2", "24:00", "2:60", "13pm", "02:00+01:00", "-1:00"} {
		_, err := ParseStart(text)
		assert.Error(t, err, text)
	}
	for _, text := range []string{"local", "Berlin", "Europe", "+01:00", "../UTC"} {
		_, err := ParseZone(text)
		assert.Error(t, err, text)
	}
}

// Whatever the parsers accept makes a window that opens within eight days, and is open then.
func FuzzWindow(f *testing.F) {
	f.Add("sat", "2:00", "", int64(1798761600))
	f.Add(" Sunday\n", "2:30 am", "europe/berlin", int64(1806195600))
	f.Add("thurs", "23:59:59", "Australia/Lord_Howe", int64(0))
	f.Add("", "24:00", "Local", int64(-1))
	f.Fuzz(func(t *testing.T, dayText, startText, zoneText string, seconds int64) {
		d, dayErr := ParseDay(dayText)
		start, startErr := ParseStart(startText)
		zone, zoneErr := ParseZone(zoneText)
		if dayErr != nil || startErr != nil || zoneErr != nil {
			return
		}
		require.True(t, start >= 0 && start < day)
		windows, now := Windows{{Days: []time.Weekday{d}, Start: start, Duration: time.Minute, Zone: zone}}, time.Unix(2e9+seconds%4e8, 0)
		next := windows.Next(now)
		require.True(t, next.After(now) && next.Sub(now) < 8*day, next)
		_, isOpen := windows.Closes(next)
		require.True(t, isOpen)
	})
}
