package client

import (
	"io/fs"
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
