package sim

import (
	"crypto/rand"
	"os"
)

// NewTokenIn makes a token and stores it in a file, which a reader never finds half written.
func NewTokenIn(file string) (string, error) {
	token := rand.Text()
	if err := os.WriteFile(file+".tmp", []byte(token), 0o600); err != nil {
		return token, err
	}
	return token, os.Rename(file+".tmp", file)
}
