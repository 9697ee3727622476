package progress

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALineOnEachChangeAndOnceAMinute(t *testing.T) {
	path := filepath.Join(t.TempDir(), "progress")
	require.NoError(t, os.WriteFile(path, []byte("from before\n"), 0o600))
	t.Setenv(FileVariable, path+"\r\n")
	var log bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(tflogtest.RootLogger(t.Context(), &log), 3*time.Minute)
		defer cancel()
		r := Start(WithStep(WithObject(ctx, "fleet web"), "create"), "")
		r.Report("0 of 4")
		time.Sleep(30 * time.Second)
		r.Report("0 of 4")
		r.Report("1 of 4: no capacity")
		time.Sleep(130 * time.Second)
		r.Stop()
		time.Sleep(time.Hour)
	})
	want := []string{
		"2000-01-01T00:00:00Z fleet web: create: 0 of 4 (3m left)",
		"2000-01-01T00:00:30Z fleet web: create: 1 of 4: no capacity (3m left)",
		"2000-01-01T00:01:30Z fleet web: create: 1 of 4: no capacity (1m30s left)",
		"2000-01-01T00:02:30Z fleet web: create: 1 of 4: no capacity (30s left)",
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "from before\n"+strings.Join(want, "\n")+"\n", string(written))

	entries, err := tflogtest.MultilineJSONDecode(&log)
	require.NoError(t, err)
	require.Len(t, entries, len(want))
	for i, entry := range entries {
		assert.Equal(t, want[i], entry["@message"])
	}
}

func TestALineIsShortAndHarmless(t *testing.T) {
	now := time.Now()
	ctx, cancel := context.WithDeadline(t.Context(), now.Add(90*time.Minute))
	defer cancel()
	for pad := range 4 {
		long := strings.Repeat("x", pad) + strings.Repeat("界", 200)
		r := Start(WithStep(ctx, long), "node pool "+long+"/web")
		r.status = "1 of 4:\r\n\x1b[2J\u009b\u202e\xff" + long + " no capacity"
		line := r.line(now)
		assert.LessOrEqual(t, len(line), 200)
		assert.True(t, utf8.ValidString(line))
		assert.Regexp(t, `^\S+ node pool .*/web: .*: 1 of 4: \?\[2J\?\?\x{FFFD}.*\.\.\..* no capacity \(1h30m left\)$`, line)
	}
}

func TestAnUnwritableFileIsOneWarning(t *testing.T) {
	t.Cleanup(func() { file = sink{} })
	_, _, due := Warning()
	require.False(t, due)

	path := filepath.Join(t.TempDir(), "missing", "progress")
	t.Setenv(FileVariable, path)
	Say(t.Context(), "one")()
	_, detail, due := Warning()
	assert.True(t, due)
	assert.Contains(t, detail, path)

	Say(t.Context(), "two")()
	_, _, due = Warning()
	assert.False(t, due)
}
