package attr

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Choice is an enumeration, in the spelling that is sent.
type Choice []string

// Parse ignores letter case and hyphens, because AWS itself spells one
// strategy both lowestPrice and lowest-price.
func (c Choice) Parse(text string) (string, error) {
	bare := func(s string) string { return strings.ReplaceAll(strings.TrimSpace(s), "-", "") }
	for _, value := range c {
		if strings.EqualFold(bare(value), bare(text)) {
			return value, nil
		}
	}
	return text, fmt.Errorf("must be one of %s, not %q", strings.Join(c, ", "), text)
}

// Clean leaves a value that it does not know as it is: a server may be newer than this list.
func (c Choice) Clean(text string) string {
	value, _ := c.Parse(text)
	return value
}

// Valid is the validator of an optional attribute.
func (c Choice) Valid() schema.SchemaValidateDiagFunc { return ValidOrEmpty(c.Parse) }

// String lists the values for a description.
func (c Choice) String() string {
	return "`" + strings.Join(c[:len(c)-1], "`, `") + "` or `" + c[len(c)-1] + "`"
}
