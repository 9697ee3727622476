package rosa_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simocm "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// openAPI is Red Hat's file, closed to unknown keys and corrected where real traffic differs from it.
type openAPI struct {
	doc    *openapi3.T
	routes *http.ServeMux
}

var (
	specOnce sync.Once
	spec     openAPI
	errSpec  error
)

func loadSpec(t *testing.T) openAPI {
	path := acctest.SharedPath(t, "specs/ocm-clusters-mgmt.openapi.json")
	specOnce.Do(func() {
		if spec.doc, errSpec = openapi3.NewLoader().LoadFromFile(path); errSpec == nil {
			spec.correct()
		}
	})
	require.NoError(t, errSpec)
	return spec
}

func (o *openAPI) correct() {
	schemas, text := o.doc.Components.Schemas, openapi3.NewStringSchema()
	schemas["Error"].Value.WithProperty("id", text).WithProperty("operation_id", text).
		WithProperty("details", openapi3.NewArraySchema().WithItems(schemas["VersionGate"].Value))
	schemas["MachineTypeSize"].Value.Enum, schemas["MachineTypeCategory"].Value.Enum = nil, nil
	for _, s := range schemas {
		if len(s.Value.Properties) > 0 {
			s.Value.WithoutAdditionalProperties()
		}
	}
	o.routes = http.NewServeMux()
	for path, item := range o.doc.Paths.Map() {
		o.routes.Handle(path, http.NotFoundHandler())
		if reply := item.Get.Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema.Value; reply.Properties["items"] != nil {
			reply.WithProperty("kind", text).WithoutAdditionalProperties()
		}
	}
}

func (o openAPI) check(r sim.Request) error {
	_, path := o.routes.Handler(&http.Request{Method: r.Method, URL: &url.URL{Path: r.Path}})
	if path == "" || o.doc.Paths.Value(path).GetOperation(r.Method) == nil {
		return errors.New("no such operation")
	}
	operation := o.doc.Paths.Value(path).GetOperation(r.Method)
	for name := range r.Query {
		if operation.Parameters.GetByInAndName("query", name) == nil && !slices.Contains([]string{"fetchUserTagsOnly", "dryRun"}, name) {
			return fmt.Errorf("no such parameter: %s", name)
		}
	}
	if (operation.RequestBody != nil) != (len(r.Body) > 0) {
		return errors.New("a body is missing or not expected")
	}
	if operation.RequestBody != nil {
		if err := fits(r.Body, operation.RequestBody.Value.Content); err != nil {
			return fmt.Errorf("request: %w", err)
		}
	}

	response := operation.Responses.Status(r.Status)
	switch {
	case r.Status == 0, strings.HasPrefix(string(r.Reply), "<html>"): // An injected fault, not OCM's reply.
		return nil
	case r.Status == http.StatusNoContent && (response != nil || r.Query["dryRun"] == "true"):
		return nil
	case r.Status >= http.StatusBadRequest:
		response = operation.Responses.Default()
	case response == nil:
		return fmt.Errorf("no such status: %d", r.Status)
	}
	if err := fits(r.Reply, response.Value.Content); err != nil {
		return fmt.Errorf("reply: %w", err)
	}
	return nil
}

func fits(body []byte, content openapi3.Content) error {
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return content.Get("application/json").Schema.Value.VisitJSON(value)
}

func TestOpenAPICheckCatchesWrongTraffic(t *testing.T) {
	t.Parallel()
	spec := loadSpec(t)
	good := sim.Request{
		Method: http.MethodPost, Path: simocm.Prefix + "/clusters/c/node_pools", Status: http.StatusCreated,
		Body: []byte(`{"autoscaling":{"min_replica":1}}`), Reply: []byte(`{"id":"a"}`),
	}
	require.NoError(t, spec.check(good))
	for message, spoil := range map[string]func(*sim.Request){
		`"min_replicas" is unsupported`: func(r *sim.Request) { r.Body = []byte(`{"autoscaling":{"min_replicas":1}}`) },
		"must be a string":              func(r *sim.Request) { r.Body = []byte(`{"aws_node_pool":{"spot_market_options":{"max_price":2}}}`) },
		"not nullable":                  func(r *sim.Request) { r.Body = []byte(`{"labels":null}`) },
		`"name" is unsupported`:         func(r *sim.Request) { r.Reply = []byte(`{"name":"a"}`) },
		"no such status":                func(r *sim.Request) { r.Status = http.StatusOK },
		"no such operation":             func(r *sim.Request) { r.Method = http.MethodPut },
		"no such parameter":             func(r *sim.Request) { r.Query = map[string]string{"search": "x"} },
	} {
		bad := good
		spoil(&bad)
		assert.ErrorContains(t, spec.check(bad), message)
	}
}
