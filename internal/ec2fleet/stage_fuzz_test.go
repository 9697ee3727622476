package ec2fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseInstanceID(f *testing.F) {
	for _, seed := range []string{"i-0123456789abcdef0", " I-0ABC\r\n", "i-", "i-0abc,i-0def", "ip-10-0-0-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := parseInstanceID(text)
		if err != nil {
			return
		}
		require.True(t, strings.EqualFold(id, strings.TrimSpace(text)))
		require.Empty(t, strings.Trim(id[len("i-"):], "0123456789abcdef"))
	})
}
