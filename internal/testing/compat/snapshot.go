package compat

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// String is the snapshot's text: each section's name, then one indented line a field.
func (s Schema) String() string {
	var sections []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		lines := []string{name}
		for _, path := range slices.Sorted(maps.Keys(s[name])) {
			lines = append(lines, "  "+path+" "+s[name][path].String())
		}
		sections = append(sections, strings.Join(lines, "\n")+"\n")
	}
	return strings.Join(sections, "\n")
}

func (f Field) String() string {
	text := f.Type + " " + string(f.Mode)
	if f.Sensitive {
		text += " sensitive"
	}
	if f.Min > 0 {
		text += fmt.Sprintf(" min=%d", f.Min)
	}
	if f.Max > 0 {
		text += fmt.Sprintf(" max=%d", f.Max)
	}
	return text
}

// ParseSchema reads what [Schema.String] wrote.
func ParseSchema(text string) (Schema, error) {
	s := Schema{}
	var section Section
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case !strings.HasPrefix(line, " "):
			section = Section{}
			s[strings.Join(words, " ")] = section
		default:
			field, ok := parseField(words[1:])
			if !ok || section == nil {
				return nil, fmt.Errorf("line %d is not a field of a section: %q", i+1, line)
			}
			section[words[0]] = field
		}
	}
	return s, nil
}

func parseField(words []string) (Field, bool) {
	if len(words) < 2 || !slices.Contains([]Mode{Required, Optional, ReadOnly}, Mode(words[1])) {
		return Field{}, false
	}
	f := Field{Type: words[0], Mode: Mode(words[1])}
	for _, word := range words[2:] {
		key, value, _ := strings.Cut(word, "=")
		count, err := strconv.ParseInt(value, 10, 64)
		switch {
		case word == "sensitive":
			f.Sensitive = true
		case key == "min" && err == nil:
			f.Min = count
		case key == "max" && err == nil:
			f.Max = count
		default:
			return Field{}, false
		}
	}
	return f, true
}
