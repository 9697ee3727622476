package pf9_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// beyondTheSpec are the keys that the vendor's clients send and its OpenAPI file does not list.
var beyondTheSpec = regexp.MustCompile(`^(masterNodes|workerNodes|monitoring|dockerRoot|ipv6|felixIPv6Support|calicoIPv[46].*|customRegistry.*|` +
	`etcd(DataDir|ElectionTimeoutMs|HeartbeatIntervalMs)|flannel.*IfaceLabel|interface(DetectionMethod|Name|ReachableIP)|(apiServer|controllerManager|scheduler)Flags)$`)

// checkAgainstSpec holds each qbert request to the vendor's OpenAPI file.
func checkAgainstSpec(t *testing.T, requests sim.Requests) {
	t.Run("requests follow the OpenAPI file", func(t *testing.T) {
		spec, err := openapi3.NewLoader().LoadFromData(acctest.Shared(t, "specs/pf9-qbert-v4.openapi.json"))
		require.NoError(t, err)
		// The vendor's clients send these two in the other encoding.
		schemas := spec.Components.Schemas
		schemas["cluster_details_for_post"].Value.Properties["allowWorkloadsOnMaster"] = openapi3.NewBoolSchema().NewRef()
		schemas["etcd_backup"].Value.Properties["isEtcdBackupEnabled"] = openapi3.NewIntegerSchema().WithMin(0).WithMax(1).NewRef()

		requests = requests.Where(func(r sim.Request) bool {
			return strings.HasPrefix(r.Path, "/qbert/") && !strings.Contains(r.Path, "/sunpike/")
		})
		require.NotEmpty(t, requests)
		for _, r := range requests {
			input := findOperation(t, spec, r)
			require.NoError(t, openapi3filter.ValidateRequest(t.Context(), input), "%s %s %s", r.Method, r.Path, r.Body)
			var body map[string]any
			if json.Unmarshal(r.Body, &body) != nil {
				continue
			}
			listed := input.Route.Operation.RequestBody.Value.Content.Get("*/*").Schema.Value.Properties
			for key := range body {
				assert.True(t, listed[key] != nil || beyondTheSpec.MatchString(key), "%s %s sends %s", r.Method, r.Path, key)
			}
		}
	})
}

func findOperation(t *testing.T, spec *openapi3.T, r sim.Request) *openapi3filter.RequestValidationInput {
	query := url.Values{}
	for name, value := range r.Query {
		query.Set(name, value)
	}
	req := httptest.NewRequestWithContext(t.Context(), r.Method, r.Path+"?"+query.Encode(), bytes.NewReader(r.Body))
	req.Header = r.Header.Clone()
	if r.Method == http.MethodGet || r.Method == http.MethodDelete {
		require.Empty(t, r.Body)
	}
	got := strings.Split(strings.TrimPrefix(r.Path, "/qbert"), "/")
	for _, template := range spec.Paths.InMatchingOrder() {
		item, want, params := spec.Paths.Value(template), strings.Split(template, "/"), map[string]string{}
		matches := len(want) == len(got) && item.GetOperation(r.Method) != nil
		for i := 0; matches && i < len(want); i++ {
			if strings.HasPrefix(want[i], "{") {
				params[strings.Trim(want[i], "{}")] = got[i]
			} else {
				matches = want[i] == got[i]
			}
		}
		if matches {
			route := &routers.Route{Spec: spec, Path: template, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)}
			return &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route}
		}
	}
	require.FailNow(t, "the OpenAPI file has no such route", "%s %s", r.Method, r.Path)
	return nil
}
