package ec2

import (
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Params are a call's form values, by names such as SpotOptions.AllocationStrategy.
type Params map[string]string

// Under returns what is below a name, without it.
func (p Params) Under(name string) Params {
	below := Params{}
	for key, value := range p {
		if rest, ok := strings.CutPrefix(key, name+"."); ok {
			below[rest] = value
		}
	}
	return below
}

// Items returns the structures of a list, which counts from 1.
func (p Params) Items(name string) (items []Params) {
	children := p.Under(name).children()
	for i := 1; children[strconv.Itoa(i)] != nil; i++ {
		items = append(items, children[strconv.Itoa(i)])
	}
	return items
}

// Values returns the values of a list.
func (p Params) Values(name string) (values []string) {
	for _, item := range p.Items(name) {
		values = append(values, item[""])
	}
	return values
}

// Number returns a value as a number, or 0.
func (p Params) Number(name string) float64 {
	n, _ := strconv.ParseFloat(p[name], 64)
	return n
}

func (p Params) has(name string) bool {
	_, ok := p[name]
	return ok
}

// children groups by the first part of each name. A plain value is its child's entry "".
func (p Params) children() map[string]Params {
	children := map[string]Params{}
	for key, value := range p {
		first, rest, _ := strings.Cut(key, ".")
		if children[first] == nil {
			children[first] = Params{}
		}
		children[first][rest] = value
	}
	return children
}

// render writes request parameters in the form of a reply: names start in lower
// case, entries are items, and a list of plain values gets the suffix Set.
func (p Params) render(reverse bool) string {
	var out strings.Builder
	children := p.children()
	for _, name := range slices.Sorted(maps.Keys(children)) {
		child, element := children[name], strings.ToLower(name[:1])+name[1:]
		items := p.Items(name)
		if reverse {
			slices.Reverse(items)
		}
		switch {
		case child.has(""):
			out.WriteString(text(element, child[""]))
		case items == nil:
			out.WriteString(wrap(element, child.render(reverse)))
		case items[0].has(""):
			out.WriteString(list(element+"Set", items, func(item Params) string { return escape(item[""]) }))
		default:
			out.WriteString(list(element, items, func(item Params) string { return item.render(reverse) }))
		}
	}
	return out.String()
}

func wrap(element, inner string) string { return "<" + element + ">" + inner + "</" + element + ">" }

func text(element, value string) string { return wrap(element, escape(value)) }

func escape(value string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(value)) // A builder takes every write.
	return out.String()
}

func list[T any](element string, items []T, render func(T) string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(wrap("item", render(item)))
	}
	return wrap(element, out.String())
}

// paged writes the page that a call asks for.
func paged[T any](r request, size int, element string, items []T, render func(T) string) (string, *failure) {
	start, err := strconv.Atoi(strings.TrimPrefix(cmp.Or(r.Params["NextToken"], "0"), "from-"))
	if err != nil || start < 0 {
		return "", fail("InvalidPaginationToken", "The pagination token is not valid.")
	}
	if asked := int(r.Number("MaxResults")); asked > 0 {
		size = min(size, asked)
	}
	start = min(start, len(items))
	end := min(start+max(size, 1), len(items))
	page := list(element, items[start:end], render)
	if end < len(items) {
		page += text("nextToken", "from-"+strconv.Itoa(end))
	}
	return page, nil
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
