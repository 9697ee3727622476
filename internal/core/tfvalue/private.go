package tfvalue

import (
	"encoding/json"
	"reflect"
)

// Private is what Terraform stores beside a state or a plan and shows to nobody:
// a JSON object, null or nothing. The SDK has entries of its own in it.
type Private []byte

// Load decodes one entry, and leaves into as it is if there is none.
func (p Private) Load(key string, into any) {
	_ = json.Unmarshal(p.entries()[key], into)
}

// With returns it with one entry set. A zero value removes the entry.
func (p Private) With(key string, value any) Private {
	entries := p.entries()
	if reflect.ValueOf(value).IsZero() {
		if entries[key] == nil {
			return p
		}
		delete(entries, key)
	} else {
		entries[key], _ = json.Marshal(value) // Entries are plain data.
	}
	encoded, _ := json.Marshal(entries)
	return encoded
}

func (p Private) entries() map[string]json.RawMessage {
	var entries map[string]json.RawMessage
	if json.Unmarshal(p, &entries) != nil || entries == nil {
		return map[string]json.RawMessage{}
	}
	return entries
}
