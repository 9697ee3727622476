package ec2fleet

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzSurvey(f *testing.F) {
	f.Add("runs,lt-1,2,m5.large,subnet-1,a template,lt-1,workers,3,1")
	f.Add("template,, runs")
	f.Fuzz(func(t *testing.T, text string) {
		written := parseSurvey(text).String()
		require.Equal(t, written, parseSurvey(written).String())
	})
}
