package pf9

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const (
	filtersKey = "filters"
	filterKey  = "filter"
	tagFilter  = "tags:"
	// anyTag among the names of filters allows any that starts with tagFilter.
	anyTag = tagFilter + "KEY"
)

// filterNames are what a data source can be filtered by.
type filterNames []string

func (names filterNames) parse(text string) (string, error) {
	text = strings.TrimSpace(text)
	if n := len(tagFilter); len(text) > n && strings.EqualFold(text[:n], tagFilter) && slices.Contains(names, anyTag) {
		return tagFilter + text[n:], nil
	}
	return attr.Choice(names).Parse(text)
}

func (names filterNames) nameSchema() *schema.Schema {
	return &schema.Schema{
		Type:             schema.TypeString,
		Description:      "What to compare: `" + strings.Join(names, "`, `") + "`.",
		Required:         true,
		ValidateDiagFunc: attr.Valid(names.parse),
	}
}

// filtersSchema declares the repeated filters block.
func (names filterNames) filtersSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "A condition, met when any of its `values` or `regexes` matches. An entry must meet them all.",
		Optional:    true,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			nameKey: names.nameSchema(),
			"values": {
				Type:        schema.TypeSet,
				Description: "Exact values. A boolean is `true` or `false`.",
				Optional:    true,
				Elem:        attr.StringElem(),
			},
			"regexes": {
				Type:        schema.TypeSet,
				Description: "Regular expressions in RE2 syntax, which match anywhere unless they are anchored.",
				Optional:    true,
				Elem:        &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(parseRegex)},
			},
		}},
	}
}

// filterSchema declares the single filter block.
func (names filterNames) filterSchema(required bool) *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "One condition on exact values.",
		Required:    required,
		Optional:    !required,
		MaxItems:    1,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			nameKey: names.nameSchema(),
			"values": {
				Type:        schema.TypeList,
				Description: "Values of which one must match.",
				Required:    true,
				Elem:        attr.StringElem(),
			},
		}},
	}
}

func parseRegex(text string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("must be a regular expression: %w", err)
	}
	return re, nil
}

type filter struct {
	name    string
	values  []string
	regexes []*regexp.Regexp
}

type filters []filter

// expand reads both kinds of block. It uses the raw configuration, in which "" is a value.
func (names filterNames) expand(d *schema.ResourceData) (all filters, err error) {
	config := attr.NewConfig(d.GetRawConfig())
	for _, block := range slices.Concat(config.Attr(filtersKey).Items(), config.Attr(filterKey).Items()) {
		var f filter
		if f.name, err = names.parse(block.Attr(nameKey).String()); err != nil {
			return nil, fmt.Errorf("%s %w", block.Attr(nameKey).Name(), err)
		}
		if !block.Attr("values").IsSet() && !block.Attr("regexes").IsSet() {
			return nil, fmt.Errorf("%s needs values or regexes", block.Name())
		}
		for _, value := range block.Attr("values").Items() {
			f.values = append(f.values, value.String())
		}
		for _, text := range block.Attr("regexes").Items() {
			re, err := parseRegex(text.String())
			if err != nil {
				return nil, fmt.Errorf("%s %w", text.Name(), err)
			}
			f.regexes = append(f.regexes, re)
		}
		all = append(all, f)
	}
	return all, nil
}

// match tests an entry whose attributes are named as the filters are. It fails on one that the entry lacks.
func (all filters) match(entry attr.Block) bool {
	return !slices.ContainsFunc(all, func(f filter) bool {
		switch value := entry[f.name].(type) {
		case nil:
			return true
		case []any:
			return !slices.ContainsFunc(entry.Strings(f.name), f.matches)
		default:
			return !f.matches(fmt.Sprint(value))
		}
	})
}

// caselessFilters compare UUIDs and booleans, in which letter case and space around them mean nothing.
var caselessFilters = []string{
	idKey, "tenant_id", "cluster_uuid", "node_pool_uuid", "cloud_provider_uuid", "is_master", "api_responding", "responding",
}

func (f filter) matches(text string) bool {
	return slices.ContainsFunc(f.values, func(value string) bool {
		return value == text || (slices.Contains(caselessFilters, f.name) && tidy(value) == text)
	}) || slices.ContainsFunc(f.regexes, func(re *regexp.Regexp) bool { return re.MatchString(text) })
}

// keep returns the entries that match, sorted by the given attribute and then by ID, and their IDs.
func (all filters) keep(entries []attr.Block, sortKey string) (kept []attr.Block, ids []string) {
	kept = slices.DeleteFunc(entries, func(entry attr.Block) bool { return !all.match(entry) })
	slices.SortFunc(kept, func(a, b attr.Block) int {
		return cmp.Or(cmp.Compare(a.String(sortKey), b.String(sortKey)), cmp.Compare(a.String(idKey), b.String(idKey)))
	})
	for _, entry := range kept {
		ids = append(ids, entry.String(idKey))
	}
	return kept, ids
}
