package attr

import (
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Valid turns a parser into the validator of a string attribute. The parser's
// error follows the attribute's name, so it reads "must be ...".
func Valid[T any](parse func(string) (T, error)) schema.SchemaValidateDiagFunc {
	return func(value any, path cty.Path) diag.Diagnostics {
		if _, err := parse(as[string](value)); err != nil {
			return diagnose(diag.Error, path, "%s", err)
		}
		return nil
	}
}

// ValidOrEmpty is [Valid] for an optional attribute, where "" means unset.
func ValidOrEmpty[T any](parse func(string) (T, error)) schema.SchemaValidateDiagFunc {
	return func(value any, path cty.Path) diag.Diagnostics {
		if value == "" {
			return nil
		}
		return Valid(parse)(value, path)
	}
}

// SameParsed hides a difference between two spellings of one value.
func SameParsed[T comparable](parse func(string) (T, error)) schema.SchemaDiffSuppressFunc {
	return func(_, before, after string, _ *schema.ResourceData) bool {
		a, errA := parse(before)
		b, errB := parse(after)
		return errA == nil && errB == nil && a == b
	}
}

// ParseCount reads a whole number that is held in a string.
func ParseCount(text string) (int64, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, fmt.Errorf(`must be a whole number from 0 to %d, such as "3", not %q`, math.MaxInt32, text)
	}
	return int64(n), nil
}

// ParseCIDR reads an address range.
func ParseCIDR(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil {
		return prefix, fmt.Errorf(`must be an address range such as "10.20.0.0/16", not %q`, text)
	}
	return prefix, nil
}

// ParseName accepts a name that can stand in an ID. The server has its own, stricter rules.
func ParseName(text string) (string, error) {
	if text == "" || text != strings.TrimSpace(text) || strings.Contains(text, "/") || text == "." || text == ".." {
		return "", fmt.Errorf(`must be a name with no "/" in it and no space or newline around it, not %q`, text)
	}
	return text, nil
}
