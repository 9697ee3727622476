package share

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShareOfTen(t *testing.T) {
	for text, want := range map[string][2]int{"3": {3, 3}, " 25 %\n": {2, 3}, "10%": {1, 1}, "1%": {1, 1}, "100%": {10, 10}} {
		s, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, [2]int{s.RoundedDown(10), s.RoundedUp(10)}, text)
	}
	for _, text := range []string{"", "0", "0%", "101%", "-1", "1.5", "two", "99999999999999999999"} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "must be a number from 1", text)
	}
}

func FuzzShare(f *testing.F) {
	for _, seed := range []string{"3", " 25 %\n", "0", "101%", "-1", "1e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse(text); err == nil {
			require.Positive(t, s.RoundedDown(0))
			require.LessOrEqual(t, s.RoundedDown(7), s.RoundedUp(7))
			require.LessOrEqual(t, s.Percent, 100)
		}
	})
}
