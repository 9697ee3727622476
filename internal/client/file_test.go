package client

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadFileNamesAPathAndNeverASecret(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	_, err := ReadFile(" ~/absent.pem\n")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, filepath.Join(home, "absent.pem"))

	for _, secret := range []string{"hunter2", "/hunter2", "aGk/hunter2==", "//5hAH/hunter2", "-----BEGIN KEY-----\nhunter2\n"} {
		_, err := ReadFile(secret)
		require.ErrorContains(t, err, "must be the path of a readable file")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestReadFileStopsAtItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, MaxFileBytes))
	text, err := ReadFile(path)
	require.NoError(t, err)
	assert.Len(t, text, MaxFileBytes)

	require.NoError(t, os.Truncate(path, MaxFileBytes+1))
	for _, large := range []string{path, "/dev/zero"} {
		_, err = ReadFile(large)
		require.ErrorIs(t, err, ErrFileTooLarge)
		assert.ErrorContains(t, err, large)
	}
}
