package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"
)

// Duration is written in JSON as text, such as "1.5s".
type Duration time.Duration

// UnmarshalText reads a duration with a unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// DecodeStrict reads JSON into a struct, and refuses any key that is not one of
// its tags to the letter; encoding/json alone would forgive the wrong case.
func DecodeStrict(body []byte, into any) error {
	var generic any
	if err := json.Unmarshal(body, &generic); err != nil {
		return err
	}
	if err := checkKeys(generic, reflect.TypeOf(into)); err != nil {
		return err
	}
	return json.NewDecoder(bytes.NewReader(body)).Decode(into)
}

func checkKeys(value any, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var errs []error
	if items, ok := value.([]any); ok && t.Kind() == reflect.Slice {
		for _, item := range items {
			errs = append(errs, checkKeys(item, t.Elem()))
		}
	}
	object, _ := value.(map[string]any)
	for key, child := range object {
		if t.Kind() == reflect.Map {
			errs = append(errs, checkKeys(child, t.Elem()))
		} else if t.Kind() == reflect.Struct {
			field, ok := fieldByTag(t, key)
			if !ok {
				return fmt.Errorf("unknown field %q", key)
			}
			errs = append(errs, checkKeys(child, field))
		}
	}
	return errors.Join(errs...)
}

func fieldByTag(t reflect.Type, key string) (reflect.Type, bool) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
			return field.Type, true
		}
	}
	return nil, false
}

// WriteJSON sends a reply.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		panic(err) // Only the simulator's own types come here, and into a buffer.
	}
}

// Clone copies one of the simulator's wire objects, so that a caller can keep or edit it.
func Clone[T any](value T) T {
	var clone T
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &clone)
	}
	if err != nil {
		panic(err)
	}
	return clone
}
