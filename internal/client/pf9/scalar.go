package pf9

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Scalar is a value in any of the API's encodings: true, 1, "1" and "true" read
// alike, and null or a missing key reads as zero. It is sent as a string.
type Scalar struct {
	text string
	set  bool
}

// Text returns a scalar that is set, even if text is empty.
func Text(text string) Scalar { return Scalar{text: text, set: true} }

// UnmarshalJSON takes any JSON value. An array or object is kept as JSON text,
// which is how the API itself returns most of them.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	data = bytes.TrimSpace(data)
	if string(data) == "null" {
		*s = Scalar{}
		return nil
	}
	*s = Text(string(data))
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &s.text)
	}
	return nil
}

// MarshalJSON writes a string.
func (s Scalar) MarshalJSON() ([]byte, error) { return json.Marshal(s.text) }

// IsSet reports whether there was a value other than null.
func (s Scalar) IsSet() bool { return s.set }

func (s Scalar) String() string { return s.text }

// Bool is true for the word true and for a number whose whole part is not zero.
func (s Scalar) Bool() bool { return s.Int() != 0 }

// Int is the whole part of a number, 1 for true, and 0 for anything else or beyond 32 bits.
func (s Scalar) Int() int {
	text := strings.TrimSpace(s.text)
	if strings.EqualFold(text, "true") {
		return 1
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(f) <= math.MaxInt32 {
		return int(f)
	}
	return 0
}

// Strings reads a list, be it a JSON array or JSON text in a string. Other text is a list of one.
func (s Scalar) Strings() []string {
	var items []Scalar
	if strings.TrimSpace(s.text) != "" && json.Unmarshal([]byte(s.text), &items) != nil {
		return []string{s.text}
	}
	var all []string
	for _, item := range items {
		all = append(all, item.text)
	}
	return all
}

// Boolean is a [Scalar] that is sent as true or false.
type Boolean struct{ Scalar }

// MarshalJSON writes true or false.
func (b Boolean) MarshalJSON() ([]byte, error) { return json.Marshal(b.Bool()) }

// Number is a [Scalar] that is sent as a number, so true and false go as 1 and 0.
type Number struct{ Scalar }

// Count returns a number that is set.
func Count(n int) Number { return Number{Text(strconv.Itoa(n))} }

// MarshalJSON writes a number.
func (n Number) MarshalJSON() ([]byte, error) { return json.Marshal(n.Int()) }

// Object is a nested object that may also arrive as null, as "" or not at all.
type Object[T any] struct{ Value T }

// UnmarshalJSON leaves the zero value for anything but an object.
func (o *Object[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil
	}
	return json.Unmarshal(data, &o.Value)
}

// MarshalJSON writes the value.
func (o Object[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.Value) }
