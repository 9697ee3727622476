package client

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestA404IsBelievedOnlyFromTheRightAddress(t *testing.T) {
	missing, list, forbidden := step{status: 404, body: `"no such thing"`}, step{status: 200, body: "{}"}, step{status: 403, body: `"no"`}
	read := Request{Method: http.MethodGet, URL: "https://api.test/things/a", Probes: []string{"https://me:hunter2@api.test/things?size=1", "https://api.test/others"}}
	write := read
	write.Method = http.MethodDelete
	for name, c := range map[string]struct {
		// before gets the first reply. A delete and a read get the rest.
		before  *Request
		replies []step
		message string
	}{
		"after a read":          {before: &read, replies: []step{list, missing, missing}},
		"a write is no proof":   {before: &write, replies: []step{list, missing, list, missing}},
		"probed once":           {replies: []step{missing, list, missing}},
		"first probe forbidden": {replies: []step{missing, forbidden, list, missing}},
		"wrong path":            {replies: []step{missing, missing, missing}, message: "reading https://api.test/things, which always exists"},
		"a console's page":      {replies: []step{missing, {status: 200, body: "<html>"}, missing}, message: "not JSON"},
		"no proof":              {replies: []step{missing, forbidden, forbidden, missing, forbidden, forbidden}, message: "https://api.test/others: no (HTTP 403)"},
	} {
		t.Run(name, func(t *testing.T) {
			transport, s := scripted(Options{}, c.replies...)
			if c.before != nil {
				_, err := transport.Do(t.Context(), *c.before)
				require.NoError(t, err)
			}
			for _, req := range []Request{write, read} {
				_, err := transport.Do(t.Context(), req)
				assert.Equal(t, c.message == "", errors.Is(err, ErrNotFound))
				assert.ErrorContains(t, err, c.message)
			}
			assert.Len(t, s.requests, len(c.replies))
		})
	}
}

func TestBrokenReplyIsNotQuotedWithItsSecrets(t *testing.T) {
	for _, body := range []string{`{"kubeconfig": "s3cret`, `[{"password": "s3cret`, "you sent hunter2"} {
		transport, _ := scripted(Options{}, step{status: 200, body: body})
		reply, err := transport.Do(t.Context(), Request{Method: http.MethodPost, URL: get.URL, Secrets: []string{"hunter2"}})
		require.NoError(t, err)
		err = reply.Decode(new(struct{}))
		require.ErrorContains(t, err, "is not JSON")
		assert.NotRegexp(t, "s3cret|hunter2", err.Error())
	}
}
