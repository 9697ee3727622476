package pf9

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

func FuzzDecodeError(f *testing.F) {
	for _, body := range []string{
		`{"error":{"message":"bad token","code":401}}`, `{"message":"no such cluster"}`, `{"error":"text","message":400}`, `{"message":{"a":[1]}}`,
		`{"error":null}`, `{}`, `null`, `[]`, `<html>502</html>`, `{"message":"cut`, "", "\xff",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := client.APIError{Status: http.StatusNotFound}
		if decodeError([]byte(text), &got) {
			require.True(t, json.Valid([]byte(text)) && strings.HasPrefix(strings.TrimSpace(text), "{"), "only a JSON object is the API's")
			require.NotEmpty(t, got.Message)
		}
		if !utf8.ValidString(text) {
			return
		}

		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		flat := `{"message":` + string(quoted) + `}`
		for _, body := range []string{flat, `{"error":` + flat + `}`} {
			got := client.APIError{Status: http.StatusBadRequest}
			require.Equal(t, text != "", decodeError([]byte(body), &got))
			require.Equal(t, text, got.Message)
		}
	})
}
