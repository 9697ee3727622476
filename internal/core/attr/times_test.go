package attr

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimesAndDurationsAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{
		"2027-03-06T01:00:00Z", "2027-03-06 02:00:00+01:00", "2027-03-06t01:00z\n", "2027-03-06 02:00:00 +0100", "2027-03-06 01:00 UTC", "2027-03-06T02:00:00.4+01",
	} {
		at, err := ParseTime(text)
		require.NoError(t, err)
		assert.Equal(t, time.Date(2027, 3, 6, 1, 0, 0, 0, time.UTC), at, text)
	}
	for _, text := range []string{"2027-03-06 02:00:00", "2027-03-06", "06/03/2027 02:00Z", "2027-03-06 02:00 CET"} {
		_, err := ParseTime(text)
		assert.ErrorContains(t, err, "with its offset", text)
	}
	for _, text := range []string{"90m", "90M", " 1H 30M\n", "90 m", "1.5h"} {
		d, err := ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, 90*time.Minute, d, text)
	}
	for _, text := range []string{"90", "1 5m", "-1m", "0s", ""} {
		_, err := ParseDuration(text)
		assert.ErrorContains(t, err, "above zero with a unit", text)
	}
}

func FuzzTimeAndDuration(f *testing.F) {
	f.Add("2027-03-06 02:00:00+01:00")
	f.Add("1H 30M")
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := ParseTime(text); err == nil {
			again, err := ParseTime(at.Format(time.RFC3339))
			require.NoError(t, err)
			assert.Equal(t, at, again)
		}
		if d, err := ParseDuration(text); err == nil {
			assert.Positive(t, d)
			again, err := ParseDuration(d.String())
			require.NoError(t, err)
			assert.Equal(t, d, again)
		}
	})
}
