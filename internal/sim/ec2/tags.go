package ec2

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

type tagRow struct{ id, key, value string }

// describeTags shows the tags of every type of fleet, deleted ones too.
func (a *API) describeTags(r request) (string, *failure) {
	var rows []tagRow
	for _, f := range a.fleets {
		if shown := f.shown(r.now); shown != nil && f.Region == r.region {
			for _, key := range slices.Sorted(maps.Keys(shown.Tags)) {
				rows = append(rows, tagRow{id: f.ID, key: key, value: shown.Tags[key]})
			}
		}
	}
	for _, filter := range r.Items("Filter") {
		field := map[string]func(tagRow) string{
			"resource-type": func(tagRow) string { return "fleet" },
			"resource-id":   func(row tagRow) string { return row.id },
			"key":           func(row tagRow) string { return row.key },
			"value":         func(row tagRow) string { return row.value },
		}[filter["Name"]]
		if field == nil {
			return "", fail("InvalidParameterValue", "The filter '%s' is invalid", filter["Name"])
		}
		wanted := wildcards(filter.Values("Value"))
		rows = slices.DeleteFunc(rows, func(row tagRow) bool { return !wanted.MatchString(field(row)) })
	}
	return paged(r, a.switches.PageSize, "tagSet", rows, func(row tagRow) string {
		return text("resourceId", row.id) + text("resourceType", "fleet") + text("key", row.key) + text("value", row.value)
	})
}

var filterToken = regexp.MustCompile(`(?s)\\?.`)

// wildcards matches any of a filter's values: * is any text, ? at most one character, and \ escapes.
func wildcards(values []string) *regexp.Regexp {
	forms := make([]string, len(values))
	for i, value := range values {
		forms[i] = filterToken.ReplaceAllStringFunc(strings.ToValidUTF8(value, "?"), func(token string) string {
			if token == "*" || token == "?" {
				return "." + token
			}
			return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		})
	}
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(forms, "|") + `)$`)
}
