package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
)

func schemaOf(t *testing.T, server tfprotov5.ProviderServer) Schema {
	t.Helper()
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	require.NoError(t, err)
	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov5.GetResourceIdentitySchemasRequest{})
	require.NoError(t, err)
	return NewSchema(schemas, identities)
}

func TestTheSchemaKeepsEveryReleasesPromises(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		text, err := os.ReadFile(filepath.Join(dir, schemaFile))
		require.NoError(t, err)
		promised, err := ParseSchema(string(text))
		require.NoError(t, err)
		require.NotEmpty(t, promised)
		assert.Empty(t, promised.Breaks(schemaOf(t, provider.NewServer("test"))), "see docs/guides/compatibility.md")
	})
}

type fields = map[string]*schema.Schema

// sample has the parts of a small provider, for a test to change.
type sample struct {
	*schema.Provider
	pool, disk, taint, status, identity fields
}

func text() *schema.Schema     { return &schema.Schema{Type: schema.TypeString, Optional: true} }
func required() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Required: true} }
func computed() *schema.Schema { return &schema.Schema{Type: schema.TypeString, Computed: true} }

func block(of fields) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Optional: true, Elem: &schema.Resource{Schema: of}}
}

func newSample() sample {
	s := sample{
		disk: fields{"class": text()}, taint: fields{"key": text()}, status: fields{"phase": computed()},
		identity: fields{"name": {Type: schema.TypeString, RequiredForImport: true}},
	}
	s.pool = fields{"name": required(), "zone": text(), "disk": block(s.disk), "taints": block(s.taint), "status": block(s.status)}
	s.pool["disk"].MaxItems = 2
	s.pool["taints"].ConfigMode = schema.SchemaConfigModeAttr
	s.pool["status"].Optional, s.pool["status"].Computed = false, true
	s.Provider = &schema.Provider{
		Schema:         fields{"token": {Type: schema.TypeString, Optional: true, Sensitive: true}},
		DataSourcesMap: map[string]*schema.Resource{"pool": {Schema: fields{"name": required()}}},
		ResourcesMap: map[string]*schema.Resource{"pool": {
			Schema:   s.pool,
			Identity: &schema.ResourceIdentity{SchemaFunc: func() fields { return s.identity }},
		}},
	}
	return s
}

func TestWhichChangesAreBreaks(t *testing.T) {
	promised, err := ParseSchema(schemaOf(t, newSample().GRPCProvider()).String())
	require.NoError(t, err)
	breaksAfter := func(change func(sample)) []string {
		s := newSample()
		change(s)
		return promised.Breaks(schemaOf(t, s.GRPCProvider()))
	}

	for want, change := range map[string]func(sample){
		"data pool was removed":                                             func(s sample) { clear(s.DataSourcesMap) },
		"provider: token was removed":                                       func(s sample) { clear(s.Schema) },
		"identity pool: site is new and required":                           func(s sample) { s.identity["site"] = s.identity["name"] },
		"resource pool: zone was removed":                                   func(s sample) { delete(s.pool, "zone") },
		"resource pool: status.phase was removed":                           func(s sample) { clear(s.status) },
		"resource pool: disk.class went from string to number":              func(s sample) { s.disk["class"].Type = schema.TypeInt },
		"resource pool: disk went from block(list) to block(set)":           func(s sample) { s.pool["disk"].Type = schema.TypeSet },
		"resource pool: zone became required":                               func(s sample) { s.pool["zone"] = required() },
		"resource pool: zone became read-only":                              func(s sample) { s.pool["zone"] = computed() },
		"resource pool: zone became sensitive, which fails an output of it": func(s sample) { s.pool["zone"].Sensitive = true },
		"resource pool: disk became required":                               func(s sample) { s.pool["disk"].Optional, s.pool["disk"].Required = false, true },
		"resource pool: disk is now limited to 1":                           func(s sample) { s.pool["disk"].MaxItems = 1 },
		"resource pool: size is new and required":                           func(s sample) { s.pool["size"] = required() },
		"resource pool: disk.size is new and required":                      func(s sample) { s.disk["size"] = required() },
		"resource pool: taints.value is new and required":                   func(s sample) { s.taint["value"] = text() },
	} {
		assert.Equal(t, []string{want}, breaksAfter(change))
	}

	for name, change := range map[string]func(sample){
		"an optional attribute":                     func(s sample) { s.pool["size"], s.disk["size"], s.Schema["url"] = text(), text(), text() },
		"a read-only attribute":                     func(s sample) { s.pool["uid"], s.status["reason"] = computed(), computed() },
		"an optional block that requires something": func(s sample) { s.pool["gpu"] = block(fields{"model": required()}) },
		"a type":                func(s sample) { s.ResourcesMap["fleet"] = &schema.Resource{Schema: fields{"size": required()}} },
		"a requirement dropped": func(s sample) { s.pool["name"] = text() },
		"a limit lifted":        func(s sample) { s.pool["disk"].MaxItems = 0 },
	} {
		assert.Empty(t, breaksAfter(change), name)
	}
}

func TestASnapshotReadsBackAsItWasWritten(t *testing.T) {
	current := schemaOf(t, provider.NewServer("test"))
	parsed, err := ParseSchema(current.String())
	require.NoError(t, err)
	require.Equal(t, current, parsed)

	for _, damaged := range []string{"  name string required", "provider\n  name string", "provider\n  name string needed", "provider\n  tmc block(list) optional max=one"} {
		_, err := ParseSchema(damaged)
		assert.ErrorContains(t, err, "is not a field of a section", damaged)
	}
}
