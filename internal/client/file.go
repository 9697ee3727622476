package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a text file that a user names. The error follows the name of
// the setting, and unwraps to the cause alone.
func ReadFile(path string) ([]byte, error) {
	path = ExpandHome(path)
	content, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if err == nil {
		return DecodeText(content), nil
	}
	if opening := (*fs.PathError)(nil); errors.As(err, &opening) {
		err = opening.Err
	}
	if inExistingFolder(path) {
		return nil, fmt.Errorf("names %q, which cannot be read: %w", path, err)
	}
	return nil, fmt.Errorf("must be the path of a readable file, not its text: %w (the value is not shown, in case it is a secret)", err)
}

// inExistingFolder tells a path from a secret that was put in a path's place.
func inExistingFolder(path string) bool {
	folder := filepath.Dir(path)
	_, err := os.Stat(folder)
	return err == nil && folder != filepath.Dir(folder)
}

// ExpandHome trims a path and replaces a leading ~/ with the home folder, if there is one.
func ExpandHome(path string) string {
	path = strings.TrimSpace(path)
	rest, found := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home, err := os.UserHomeDir(); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

// DecodeText gives UTF-8 with no byte order mark. Arguments need it too, since Terraform's file() keeps the mark.
func DecodeText(content []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // Bad input is replaced, never refused.
	return text
}
