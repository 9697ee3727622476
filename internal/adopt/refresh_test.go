package adopt_test

import (
	"context"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/adopt"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/steps"
)

// servedNodes is a resource whose server shows these nodes and this status. Only "up" proves it ready.
type servedNodes struct {
	steps.Runner
	nodes  cty.Value
	status string
}

func (s servedNodes) Read(_ context.Context, current steps.Object) (steps.Object, steps.Diags) {
	ready := s.status == "up" || attr.At(current.Value, lifecycle.ReadyKey).Bool()
	return steps.Object{Value: attr.With(attr.With(current.Value, "nodes", s.nodes), "status", cty.StringVal(s.status))}.WithReady(ready), nil
}

func TestRefreshAfterAKillDoubtsReadiness(t *testing.T) {
	none, one := cty.SetValEmpty(cty.String), cty.SetVal([]cty.Value{cty.StringVal("a")})
	stored := steps.Object{Value: cty.ObjectVal(map[string]cty.Value{
		"nodes": cty.NullVal(none.Type()), "status": cty.StringVal("done"), "ready": cty.True, "adoption_marker": cty.StringVal(""),
	})}
	for name, c := range map[string]struct {
		server        servedNodes
		from          steps.Object
		adopts, ready bool
	}{
		"work in progress":                   {servedNodes{nodes: none, status: "busy"}, stored, true, false},
		"a new status that proves readiness": {servedNodes{nodes: none, status: "up"}, stored, true, true},
		"a good status beside a change":      {servedNodes{nodes: one, status: "up"}, stored, true, false},
		"no change, with empty for null":     {servedNodes{nodes: none, status: "done"}, stored, true, true},
		"a rotation's probe":                 {servedNodes{nodes: one, status: "busy"}, stored.Probe(), true, true},
		"an ordinary refresh":                {servedNodes{nodes: one, status: "busy"}, stored, false, true},
	} {
		resource := &schema.Resource{Schema: map[string]*schema.Schema{"nodes": {Optional: true}, "status": {Computed: true}}}
		runner := adopt.Wrap(c.server, lifecycle.Type{}, resource, func() any { return &lifecycle.Meta{AdoptExisting: c.adopts} })
		read, diags := runner.Read(t.Context(), c.from)
		assert.Empty(t, diags, name)
		assert.Equal(t, c.ready, attr.At(read.Value, lifecycle.ReadyKey).Bool(), name)
	}
}
