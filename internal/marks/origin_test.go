package marks_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func TestOriginIsReadWholeOrNotAtAll(t *testing.T) {
	var written, read []string
	for n := range 20 {
		written = append(written, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n))))
	}
	parts := marks.PackOrigin(written).Parts(marks.LabelWidth)
	require.Greater(t, len(parts), 10)
	require.True(t, marks.OriginIn(parts).Unpack(&read))
	assert.Equal(t, written, read)

	for key, part := range parts {
		assert.Regexp(t, `^[a-z0-9]{1,63}$`, part)
		for _, garbled := range []string{"", "a" + part} {
			parts[key] = garbled
			assert.False(t, marks.OriginIn(parts).Unpack(&read), "%s as %q", key, garbled)
		}
		parts[key] = part
	}
}

func FuzzOrigin(f *testing.F) {
	f.Add(string(marks.PackOrigin([]string{"v1"})))
	f.Add("not base 32")
	f.Fuzz(func(t *testing.T, text string) {
		var garbled any
		marks.Origin(text).Unpack(&garbled)

		var back []byte
		parts := marks.PackOrigin([]byte(text)).Parts(marks.LabelWidth)
		require.True(t, marks.OriginIn(parts).Unpack(&back))
		assert.Equal(t, text, string(back))
	})
}
