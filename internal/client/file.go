package client

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the limit of a user's file. Parsing a kubeconfig takes some hundred times its size in memory.
const MaxFileBytes = 4 << 20

// ErrFileTooLarge is for a file, or the text of one, above [MaxFileBytes].
var ErrFileTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxFileBytes>>20)

// ReadFile reads a text file that a user names. The error follows the name of
// the setting, and unwraps to the cause alone.
func ReadFile(path string) ([]byte, error) {
	path = ExpandHome(path)
	content, err := readWithinLimit(path)
	if err == nil {
		return DecodeText(content), nil
	}
	if opening := (*fs.PathError)(nil); errors.As(err, &opening) {
		err = opening.Err
	}
	if errors.Is(err, ErrFileTooLarge) || inExistingFolder(path) {
		return nil, fmt.Errorf("names %q, which cannot be read: %w", path, err)
	}
	return nil, fmt.Errorf("must be the path of a readable file, not its text: %w (the value is not shown, in case it is a secret)", err)
}

// readWithinLimit does not ask for the size, which a pipe does not have.
func readWithinLimit(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if len(content) > MaxFileBytes {
		return nil, ErrFileTooLarge
	}
	return content, err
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
