package tmc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Variables are the values of a ClusterClass's variables, by name. Each is JSON
// in a normal form, so that equal values are deeply equal. On the wire they are
// a list of names and values.
type Variables map[string]any

// ParseVariables reads one JSON object. Blank text has no variables, and a null is unset.
func ParseVariables(text string) (Variables, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if text == "" {
		return nil, nil
	}
	// The decoder alone would stop at the end of the first value.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("must be a JSON object, as jsonencode({ ... }) gives: %w", err)
	}
	var values object
	if err := decodeExact([]byte(text), &values); err != nil || values == nil {
		return nil, errors.New("must be a JSON object, as jsonencode({ ... }) gives, not a list or a single value")
	}
	return normalVariables(values), nil
}

// String is one JSON object with sorted keys.
func (v Variables) String() string {
	if len(v) == 0 {
		return "{}"
	}
	text, _ := json.Marshal(object(v)) // It was decoded from JSON.
	return string(text)
}

// Equal takes none and empty as alike.
func (v Variables) Equal(other Variables) bool {
	return len(v)+len(other) == 0 || reflect.DeepEqual(v, other)
}

type variable struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
}

// MarshalJSON writes the wire form, in the order of the names.
func (v Variables) MarshalJSON() ([]byte, error) {
	var items []variable
	for _, name := range slices.Sorted(maps.Keys(v)) {
		items = append(items, variable{Name: name, Value: v[name]})
	}
	return json.Marshal(items)
}

// UnmarshalJSON reads the wire form.
func (v *Variables) UnmarshalJSON(text []byte) error {
	var items []variable
	err := decodeExact(text, &items)
	values := object{}
	for _, item := range items {
		values[item.Name] = item.Value
	}
	*v = normalVariables(values)
	return err
}

// SeenBy is the server's variables as a user who set own sees them. The server
// adds variables and fields at any depth, and gives some values back empty.
func (v Variables) SeenBy(own Variables) Variables { return project(v, own, true) }

// Limited drops the variables and fields that other does not have.
func (v Variables) Limited(other Variables) Variables { return project(v, other, false) }

// needWrite reports whether the server, which has v, must be told of a change.
// What was removed always counts: a read cannot tell it from a default.
func (v Variables) needWrite(from, to Variables) bool {
	return !from.Equal(to) && (!from.Limited(to).Equal(from) || !v.Limited(to).Equal(to))
}

// withChange is the server's variables, v, with the difference between from and to carried into them.
func (v Variables) withChange(from, to Variables) Variables {
	changed := Variables{}
	maps.Copy(changed, v)
	for key := range from {
		delete(changed, key)
	}
	for key, want := range to {
		theirs, has := v[key]
		fields, isObject := want.(object)
		switch {
		case isObject && as[object](theirs) != nil:
			changed[key] = object(Variables(as[object](theirs)).withChange(as[object](from[key]), fields))
		case has && reflect.DeepEqual(from[key], want) && !reflect.DeepEqual(projectValue(theirs, want, true), want):
			changed[key] = theirs
		default: // Unchanged values are sent too, since the server returns some of them empty.
			changed[key] = want
		}
	}
	return changed
}

func project(server, own object, forgiveEmpty bool) object {
	kept := object{}
	for key, mine := range own {
		if theirs, ok := server[key]; ok {
			kept[key] = projectValue(theirs, mine, forgiveEmpty)
		} else if forgiveEmpty && (isEmpty(mine) || mine == false || mine == json.Number("0")) {
			kept[key] = mine
		}
	}
	return kept
}

func projectValue(theirs, mine any, forgiveEmpty bool) any {
	if fields, ok := theirs.(object); ok {
		if own, ok := mine.(object); ok {
			return project(fields, own, forgiveEmpty)
		}
		return theirs
	}
	if forgiveEmpty && isEmpty(theirs) {
		return mine
	}
	items, own := slices.Clone(as[[]any](theirs)), as[[]any](mine)
	if len(items) == 0 || len(items) != len(own) {
		return theirs
	}
	for i := range items {
		items[i] = projectValue(items[i], own[i], forgiveEmpty)
	}
	return items
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case object:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

func normalVariables(values object) Variables {
	normal(values)
	if len(values) == 0 {
		return nil
	}
	return values
}

// normal drops null fields, as Kubernetes does, and spells 1.0 and 1e0 as 1.
func normal(value any) any {
	switch value := value.(type) {
	case object:
		for key, field := range value {
			value[key] = normal(field)
			if field == nil {
				delete(value, key)
			}
		}
	case []any:
		for i := range value {
			value[i] = normal(value[i])
		}
	case json.Number:
		if f, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") && math.Abs(f) < 1e21 {
			return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
		}
	}
	return value
}

// decodeExact keeps numbers as written, so that a long one loses no digit.
func decodeExact(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}
