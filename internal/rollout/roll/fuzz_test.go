package roll

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Anyone who may tag a fleet can write the record.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{"", "own=4/1 excess=end raised=6/1 m5.large=2", "own=4/9", "own=2/0 run=abc kept=6/0 stalled=1798716567", "raised=1/0", "own=1/0 x=NaN y=1e99 =3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		record := ParseRecord(text)
		for _, target := range append(record.Raised, record.Own.Target) {
			require.True(t, 0 <= target.Other && target.Other <= target.Total, "%+v", target)
		}
		require.True(t, ParseRecord(record.String()).says(*record), "%q does not read back", record)
	})
}
