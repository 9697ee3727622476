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

// filtered keeps the items that pass each of a call's filters. field gives nil for a filter that the call does not have.
func filtered[T any](r request, items []T, field func(filter string) func(T) []string) ([]T, *failure) {
	items = slices.Clone(items)
	for _, filter := range r.Items("Filter") {
		valuesOf, values := field(filter["Name"]), filter.Values("Value")
		if valuesOf == nil {
			return nil, fail("InvalidParameterValue", "The filter '%s' is invalid", filter["Name"])
		}
		if len(values) > 200 {
			return nil, fail("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
		}
		wanted := wildcards(values)
		items = slices.DeleteFunc(items, func(item T) bool { return !slices.ContainsFunc(valuesOf(item), wanted.MatchString) })
	}
	return items, nil
}

// tagField serves the filters tag-key and tag:KEY.
func tagField[T any](filter string, tags func(T) map[string]string) func(T) []string {
	if filter == "tag-key" {
		return func(item T) []string { return slices.Collect(maps.Keys(tags(item))) }
	}
	key, ok := strings.CutPrefix(filter, "tag:")
	if !ok {
		return nil
	}
	return func(item T) []string {
		if value, present := tags(item)[key]; present {
			return []string{value}
		}
		return nil
	}
}

func renderTags(tags map[string]string) string {
	return list("tagSet", slices.Sorted(maps.Keys(tags)), func(key string) string { return text("key", key) + text("value", tags[key]) })
}
