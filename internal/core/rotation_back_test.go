package core

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func FuzzUndo(f *testing.F) {
	block := cty.Object(map[string]cty.Type{"class": cty.String, "labels": cty.Map(cty.String)})
	pool := attr.Blank(cty.Object(map[string]cty.Type{"replicas": cty.Number, "spec": cty.List(block), "timeouts": block}))
	f.Add(`{"replicas": 3, "spec.class": "small", "spec.labels": {"a": "b"}}`)
	f.Add(`{"timeouts.class": "5m"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if json.Valid([]byte(text)) {
			undone := unpackUndo(marks.PackOrigin(json.RawMessage(text)), pool).applyTo(pool)
			assert.True(t, undone.Type().Equals(pool.Type()), "%#v", undone)
		}
	})
}
