package tmc

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// edit carries the difference between from and to into the server's own JSON.
// A PUT replaces the whole object, so this is how fields that we do not model,
// and labels that others added, survive. It reports whether anything changed.
func edit(server json.RawMessage, from, to any) (edited object, changed bool, err error) {
	var objects [3]object
	for i, value := range []any{server, from, to} {
		if objects[i], err = toObject(value); err != nil {
			return nil, false, err
		}
	}
	delete(objects[0], "status")
	edited = mergeObject(objects[0], objects[1], objects[2])
	return edited, !reflect.DeepEqual(edited, objects[0]), nil
}

func merge(server, from, to any) any {
	switch either := firstNonNil(to, from).(type) {
	case object:
		merged := mergeObject(as[object](server), as[object](from), as[object](to))
		if len(merged) == 0 && len(as[object](server)) == 0 {
			return server
		}
		if len(merged) == 0 && to == nil {
			return nil
		}
		return merged
	case []any:
		if to == nil || names(either) == nil {
			return to
		}
		return mergeNamed(as[[]any](server), as[[]any](from), either)
	}
	return to
}

func mergeObject(server, from, to object) object {
	merged := object{}
	maps.Copy(merged, server)
	for _, side := range []object{from, to} {
		for key := range side {
			if reflect.DeepEqual(from[key], to[key]) {
				continue
			}
			if value := merge(server[key], from[key], to[key]); value != nil {
				merged[key] = value
			} else if server[key] != nil {
				delete(merged, key)
			}
		}
	}
	return merged
}

// mergeNamed matches items by name and keeps the server's order, so that a
// list that was only reordered changes nothing.
func mergeNamed(server, from, to []any) []any {
	serverNames, fromNames, toNames := names(server), names(from), names(to)
	var merged []any
	for i, name := range serverNames {
		if at := slices.Index(toNames, name); at >= 0 {
			var before object
			if was := slices.Index(fromNames, name); was >= 0 {
				before = as[object](from[was])
			}
			merged = append(merged, mergeObject(as[object](server[i]), before, as[object](to[at])))
		}
	}
	for at, name := range toNames {
		if !slices.Contains(serverNames, name) {
			merged = append(merged, to[at])
		}
	}
	return merged
}

// names returns the name of each item, or nil unless each has its own.
func names(items []any) []string {
	var all []string
	for _, item := range items {
		name := as[string](as[object](item)["name"])
		if name == "" || slices.Contains(all, name) {
			return nil
		}
		all = append(all, name)
	}
	return all
}

func firstNonNil(a, b any) any {
	if a != nil {
		return a
	}
	return b
}

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
