package oneline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPrintableLeavesNothingToObey(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b[2Jb\rc\u202ed\u0085e\u2028":   "a?[2Jb?c?d?e?",
		"one\r\n::error::two":                "one\n: :error::two",
		"::stop-commands::x":                 ": :stop-commands::x",
		"wrapped ::error ::warning file=a::": "wrapped : :error : :warning file=a::",
		"\n\u00a0::add-mask::x":              "\n\u00a0: :add-mask::x",
		"a ##[error]b ##vso[task.complete]":  "a # #[error]b # #vso[task.complete]",
	} {
		assert.Equal(t, want, Printable(text))
	}
	const plain = "Größe 節点\n\n  arn:aws:iam::1:role/a [::1]:443 ::ffff:10.0.0.1 ::/0"
	assert.Equal(t, plain, Printable(plain))
	assert.Equal(t, "one : :error::two", Clean(" one\r\n::error::two\n"))
}

func FuzzPrintable(f *testing.F) {
	f.Add("one\r\n::error::two \x1b[2J ###[group]")
	f.Fuzz(func(t *testing.T, text string) {
		shown := Printable(text)
		assert.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x{7f}-\x{9f}\x{202a}-\x{202e}]|(?m:^\s*::error::)|##\[`, shown)
		assert.Equal(t, shown, Printable(shown))
		assert.NotContains(t, Clean(text), "\n")
	})
}
