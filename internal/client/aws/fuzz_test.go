package aws

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	ec2Error = `<Response><Errors><Error><Code>Denied</Code><Message>%s</Message></Error></Errors><RequestID>r-1</RequestID></Response>`
	stsError = `<ErrorResponse><Error><Code>Denied</Code><Message>%s</Message></Error><RequestId>r-1</RequestId></ErrorResponse>`
)

func FuzzDecodeError(f *testing.F) {
	for _, body := range []string{
		ec2Error, stsError, ec2Error[:40], `<Response><Errors/></Response>`, `{"message":"Session token not found"}`, `{"error":"invalid_grant"}`,
		`{"message":"role <a></a> is not assigned"}`, `<a></a>`, `{}`, `null`, `<html><body>503</body></html>`, "", "\xff",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got client.APIError
		if decodeError([]byte(text), &got) {
			require.NotEmpty(t, got.Code+got.Message)
			require.True(t, json.Valid([]byte(text)) || strings.Contains(text, "Code"), "a proxy's page is not AWS's answer")
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return // XML cannot carry it.
		}

		var escaped, sso strings.Builder
		require.NoError(t, xml.EscapeText(&escaped, []byte(text)))
		for _, form := range []string{ec2Error, stsError} {
			var got client.APIError
			require.True(t, decodeError(fmt.Appendf(nil, form, &escaped), &got))
			require.Equal(t, client.APIError{Code: "Denied", Message: text, RequestID: "r-1"}, got)
		}

		encoder := json.NewEncoder(&sso)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(map[string]string{"error": "Denied", "message": text}))
		got = client.APIError{}
		require.True(t, decodeError([]byte(sso.String()), &got))
		require.Equal(t, client.APIError{Code: "Denied", Message: text}, got)
	})
}
