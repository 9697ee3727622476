package ocm

import (
	"encoding/json"
	"net/http"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

func FuzzDecodeError(f *testing.F) {
	for _, body := range []string{
		`{"kind":"Error","code":"CLUSTERS-MGMT-404","reason":"not found","operation_id":"1"}`, `{"error":"invalid_grant","error_description":"expired"}`,
		`{}`, `{"message":"no route"}`, `{"kind":"Error","code":404}`, `null`, `[]`, `<html>404</html>`, `{"reason":"cut`, "", "\xff",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		missing, refused := client.APIError{Status: http.StatusNotFound}, client.APIError{Status: http.StatusBadRequest}
		gone := decodeError([]byte(text), &missing)
		if decodeError([]byte(text), &refused) {
			var object map[string]json.RawMessage
			require.NoError(t, json.Unmarshal([]byte(text), &object), "only a JSON object is the API's")
			require.NotNil(t, object)
			require.True(t, utf8.ValidString(refused.Message))
		} else {
			require.False(t, gone, "a 404 drops a pool from state, so it needs more proof, not less")
		}
		if !utf8.ValidString(text) {
			return
		}

		body, err := json.Marshal(map[string]string{"kind": "Error", "code": text, "reason": text, "operation_id": text})
		require.NoError(t, err)
		got := client.APIError{Status: http.StatusNotFound}
		require.True(t, decodeError(body, &got))
		require.Equal(t, []string{text, text, text}, []string{got.Code, got.Message, got.RequestID})

		body, err = json.Marshal(map[string]string{"error": text, "message": text})
		require.NoError(t, err)
		require.False(t, decodeError(body, &client.APIError{Status: http.StatusNotFound}), "a gateway's 404")
	})
}
