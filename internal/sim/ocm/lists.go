package ocm

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var (
	searchAnd  = regexp.MustCompile(`(?i)\s+and\s+`)
	searchTerm = regexp.MustCompile(`^([a-z_.]+)\s*=\s*'([^']*)'$`)
)

// page answers with one page of a list. An empty one has no items.
func page[T any](a *API, r *http.Request, kind string, all []T) reply {
	number, errNumber := strconv.Atoi(cmp.Or(r.URL.Query().Get("page"), "1"))
	size, errSize := strconv.Atoi(cmp.Or(r.URL.Query().Get("size"), "100"))
	if errNumber != nil || errSize != nil || number < 1 || size < -1 {
		return fail(http.StatusBadRequest, "'page' and 'size' must be positive integers")
	}
	if size = min(size, a.switches.PageSize); size == -1 {
		size = len(all)
	}
	start := min(min(number-1, len(all))*size, len(all))
	items := all[start:min(start+size, len(all))]
	return ok(struct {
		Kind  string `json:"kind"`
		Page  int    `json:"page"`
		Size  int    `json:"size"`
		Total int    `json:"total"`
		Items []T    `json:"items,omitempty"`
	}{kind, number, len(items), len(all), items})
}

// searched is [page] after a search of the form field = 'text' AND ...
func searched[T any](a *API, r *http.Request, kind string, all []T, fields func(T) map[string]string) reply {
	search := strings.TrimSpace(r.URL.Query().Get("search"))
	if search == "" {
		return page(a, r, kind, all)
	}
	for _, term := range searchAnd.Split(search, -1) {
		m := searchTerm.FindStringSubmatch(term)
		if m == nil {
			return fail(http.StatusBadRequest, "The simulator reads only terms of the form field = 'text', not %q", term)
		}
		var kept []T
		for _, item := range all {
			if value, known := fields(item)[m[1]]; !known {
				return fail(http.StatusBadRequest, "'%s' is not a valid field name", m[1])
			} else if value == m[2] {
				kept = append(kept, item)
			}
		}
		all = kept
	}
	return page(a, r, kind, all)
}
