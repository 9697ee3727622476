package seed

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withYAMLEscapes respells the strings of a JSON text, since the YAML parser knows neither \/ nor
// surrogate pairs. Padding keeps the columns that errors name.
func withYAMLEscapes(text []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text) // Bad input is replaced, never refused.
	if !json.Valid(decoded) {
		return text
	}
	return jsonString.ReplaceAllFunc(decoded, func(quoted []byte) []byte {
		var value string
		_ = json.Unmarshal(quoted, &value) // The whole text is valid.
		respelled := strconv.AppendQuote(nil, value)
		return append(respelled, bytes.Repeat([]byte(" "), max(0, utf8.RuneCount(quoted)-utf8.RuneCount(respelled)))...)
	})
}
