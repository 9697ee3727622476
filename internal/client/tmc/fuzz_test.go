package tmc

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
		`{"error":"not found","code":5,"message":"not found"}`, `{"code":"5"}`, `{"code":"five"}`, `{"error":"invalid_grant","error_description":"expired"}`,
		`{}`, `{"message":"no route"}`, `null`, `[]`, `<html>404</html>`, `{"message":"cut`, "", "\xff",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		missing, refused := client.APIError{Status: http.StatusNotFound}, client.APIError{Status: http.StatusBadRequest}
		if decodeError([]byte(text), &missing) {
			require.Regexp(t, `^-?\d`, missing.Code, "a 404 drops an object from state, so it needs a gRPC code")
		}
		if decodeError([]byte(text), &refused) {
			require.True(t, json.Valid([]byte(text)))
			require.NotEmpty(t, refused.Code+refused.Message)
			require.True(t, utf8.ValidString(refused.Message))
		}
		if !utf8.ValidString(text) {
			return
		}

		body, err := json.Marshal(map[string]any{"code": 5, "message": text})
		require.NoError(t, err)
		got := client.APIError{Status: http.StatusNotFound}
		require.True(t, decodeError(body, &got))
		require.Equal(t, []string{"5", text}, []string{got.Code, got.Message})

		body, err = json.Marshal(map[string]string{"error": text, "message": text})
		require.NoError(t, err)
		require.False(t, decodeError(body, &client.APIError{Status: http.StatusNotFound}), "a gateway's 404")
	})
}
