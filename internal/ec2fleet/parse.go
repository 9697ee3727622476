package ec2fleet

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func choiceOf[T ~string](values []T) (c attr.Choice) {
	for _, value := range values {
		c = append(c, string(value))
	}
	return c
}

func parsePrice(text string) (float64, error) {
	price, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(price > 0.001) || math.IsInf(price, 0) {
		return 0, fmt.Errorf(`must be a price in US dollars above 0.001, such as "0.075", not %q`, text)
	}
	return price, nil
}

// cleanPrice spells a price one way; EC2 may add zeros.
func cleanPrice(text string) string {
	if price, err := parsePrice(text); err == nil {
		return formatNumber(price)
	}
	return text
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// matching returns a parser for text of a given form.
func matching(form *regexp.Regexp, what string) func(string) (string, error) {
	return func(text string) (string, error) {
		if clean := strings.TrimSpace(text); form.MatchString(clean) {
			return clean, nil
		}
		return text, fmt.Errorf("must be %s, not %q", what, text)
	}
}

var (
	parseTemplateID   = matching(regexp.MustCompile(`^(?i)lt-[0-9a-z]+$`), `a launch template's ID, such as "lt-0a1b2c3d4e5f60718"`)
	parseTemplateName = matching(regexp.MustCompile(`^[\w()./-]{3,128}$`), "3 to 128 letters, digits and ( ) . - / _")
	parseTypePattern  = matching(regexp.MustCompile(`^[a-zA-Z0-9.*-]{1,30}$`), `an instance type or a pattern such as "m5.*", of at most 30 characters`)
	parseFleetID      = matching(regexp.MustCompile(`^fleet-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`), "a fleet's ID")
)

func parseVersion(text string) (string, error) {
	if n, err := attr.ParseCount(text); err == nil && n > 0 {
		return strconv.FormatInt(n, 10), nil
	}
	if name, err := (attr.Choice{"$Latest", "$Default"}).Parse(text); err == nil {
		return name, nil
	}
	return text, fmt.Errorf(`must be a version number, "$Latest" or "$Default", not %q`, text)
}

// lower cleans an ID or a name that AWS spells in lower case.
func lower(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func subnets(text string) []string {
	return strings.FieldsFunc(lower(text), func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}

// cleanSet sorts, so that two sets compare as slices.
func cleanSet(items []string, clean func(string) string) (set []string) {
	for _, item := range items {
		set = append(set, clean(item))
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// between validates a number. Zero always passes, since generated configuration writes it for what is unset.
func between(least, most float64) schema.SchemaValidateDiagFunc {
	return func(value any, path cty.Path) diag.Diagnostics {
		n := number(attr.Block{"": value}, "")
		if n == 0 || (n >= least && n <= most) {
			return nil
		}
		return diag.Diagnostics{{
			Severity: diag.Error, AttributePath: path,
			Summary: fmt.Sprintf("%s must be from %s to %s, not %s", attr.PathName(path), formatNumber(least), formatNumber(most), formatNumber(n)),
		}}
	}
}

func notNegative() schema.SchemaValidateDiagFunc { return between(0, math.MaxInt32) }

// number reads a TypeInt, a TypeFloat or a number from [rawValue].
func number(b attr.Block, key string) float64 { return b.Float(key) + float64(b.Int(key)) }

func whole(b attr.Block, key string) int { return int(number(b, key)) }

// countIn reads a number held in a string, where "" is not zero but unset.
func countIn(b attr.Block, key string) *float64 {
	n, err := attr.ParseCount(b.String(key))
	if err != nil {
		return nil
	}
	return new(float64(n))
}

func formatCount(n *float64) string {
	if n == nil {
		return ""
	}
	return formatNumber(*n)
}

func deref[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// unless returns the zero value in place of a default.
func unless[T comparable](value, usual T) (zero T) {
	if value == usual {
		return zero
	}
	return value
}
