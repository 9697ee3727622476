package probe

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzSamples(f *testing.F) {
	f.Add("scalar", `[1, "2"]`)
	f.Add("vector", `[{"metric": {"job": "web"}, "value": [1, "NaN"]}]`)
	f.Add("matrix", `[{"metric": {}, "values": [[1, "2"], null]}]`)
	f.Fuzz(func(t *testing.T, resultType, result string) {
		samples, err := samplesOf(resultType, []byte(result))
		if err != nil {
			assert.Empty(t, samples)
		}
		if resultType == "scalar" && err == nil {
			assert.Len(t, samples, 1)
		}
	})
}
