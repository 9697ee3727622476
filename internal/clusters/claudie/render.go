package claudie

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"sigs.k8s.io/yaml"
	goyaml "sigs.k8s.io/yaml/goyaml.v2"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

var errReadsBackChanged = errors.New("the YAML would not read back as it was written")

// render writes a configuration as YAML, or names the strings that YAML would change.
func render(config attr.Config) (string, diag.Diagnostics) {
	document, err := toYAML(expandManifest(config))
	if err == nil {
		return document, nil
	}
	if diags := unwritable(config); len(diags) > 0 {
		return "", diags
	}
	return "", diag.Errorf("rendering the manifest: %s", err)
}

// toYAML gives the bytes of yaml.Marshal, and proves that they read back. That
// function itself parses JSON as YAML on the way, which refuses or changes some characters.
func toYAML[T any](value T) (string, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	written, err := decodeTree(encoded)
	if err != nil {
		return "", err
	}
	document, err := goyaml.Marshal(ordered(written))
	if err != nil {
		return "", err
	}
	if encoded, err = yaml.YAMLToJSON(document); err != nil {
		return "", err
	}
	if read, err := decodeTree(encoded); err != nil || !reflect.DeepEqual(read, written) {
		return "", errReadsBackChanged
	}
	return string(document), nil
}

func decodeTree(encoded []byte) (tree any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

// ordered fixes the order of keys. The library's natural order has cycles
// (n2 < n10 < n1a < n2), so left to itself it would vary from run to run.
func ordered(tree any) any {
	switch node := tree.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(node))
		slices.SortStableFunc(keys, compareNaturally)
		pairs := make(goyaml.MapSlice, len(keys))
		for i, key := range keys {
			pairs[i] = goyaml.MapItem{Key: key, Value: ordered(node[key])}
		}
		return pairs
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			items[i] = ordered(item)
		}
		return items
	}
	return tree
}

// compareNaturally puts other characters before letters, and digits in the order of their numbers.
func compareNaturally(x, y string) int {
	a, b := []rune(x), []rune(y)
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b))
	}
	switch aIsLetter, bIsLetter := unicode.IsLetter(a[i]), unicode.IsLetter(b[i]); {
	case aIsLetter && bIsLetter:
		return cmp.Compare(a[i], b[i])
	case aIsLetter:
		return 1
	case bIsLetter:
		return -1
	}
	start := i
	for start > 0 && unicode.IsDigit(a[start-1]) {
		start--
	}
	aDigits, bDigits := leadingDigits(a[start:]), leadingDigits(b[start:])
	aNumber, bNumber := strings.TrimLeft(aDigits, "0"), strings.TrimLeft(bDigits, "0")
	return cmp.Or(
		cmp.Compare(len(aNumber), len(bNumber)), cmp.Compare(aNumber, bNumber),
		cmp.Compare(len(aDigits), len(bDigits)), cmp.Compare(a[i], b[i]),
	)
}

func leadingDigits(runes []rune) string {
	if end := slices.IndexFunc(runes, func(r rune) bool { return !unicode.IsDigit(r) }); end >= 0 {
		runes = runes[:end]
	}
	return string(runes)
}

// unwritable tries each string alone, to find those that spoil the document.
func unwritable(c attr.Config) (diags diag.Diagnostics) {
	if !c.IsSet() {
		return nil
	}
	refuse := func(what string, pair map[string]string, text string) {
		if _, err := toYAML(pair); err != nil {
			diags = append(diags, c.Errorf("has the %s %q, which would not read back from YAML as the same string", what, text)...)
		}
	}
	switch t := c.Value().Type(); {
	case t == cty.String:
		refuse("value", map[string]string{"key": c.String()}, c.String())
	case t.IsObjectType():
		for _, name := range slices.Sorted(maps.Keys(t.AttributeTypes())) {
			diags = append(diags, unwritable(c.Attr(name))...)
		}
	case t.IsMapType():
		for _, key := range slices.Sorted(maps.Keys(c.StringMap())) {
			refuse("key", map[string]string{key: "value"}, key)
		}
		fallthrough
	case t.IsListType():
		for _, item := range c.Items() {
			diags = append(diags, unwritable(item)...)
		}
	}
	return diags
}
