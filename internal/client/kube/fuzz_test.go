package kube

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
		`{"kind":"Status","reason":"NotFound","message":"inputmanifests.claudie.io \"a\" not found","code":404}`, `{"kind":"Status","message":"` + noSuchResource + `"}`,
		noSuchResource, `{"kind":"Status","message":1}`, `{"message":"no route"}`, `{}`, `null`, `404 page not found`, `{"kind":"Sta`, "", "\xff",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := client.APIError{Status: http.StatusNotFound}
		if decodeError([]byte(text), &got) {
			require.True(t, json.Valid([]byte(text)) && strings.HasPrefix(strings.TrimSpace(text), "{"), "only a JSON object is the API's")
			require.NotEqual(t, noSuchResource, got.Message, "a missing route would drop a manifest from state")
		} else {
			require.Equal(t, client.APIError{Status: http.StatusNotFound}, got)
		}
		if !utf8.ValidString(text) {
			return
		}

		body, err := json.Marshal(map[string]string{"kind": "Status", "reason": text, "message": text})
		require.NoError(t, err)
		got = client.APIError{Status: http.StatusForbidden}
		require.True(t, decodeError(body, &got))
		require.Equal(t, []string{text, text}, []string{got.Code, got.Message})

		body, err = json.Marshal(map[string]string{"kind": text, "message": "not found"})
		require.NoError(t, err)
		require.Equal(t, text == "Status", decodeError(body, &client.APIError{Status: http.StatusNotFound}))
	})
}
