package claudie

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// answering returns a client of a server that gives one reply to every read and must get no write.
func answering(t *testing.T, status int, body string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		if r.URL.Path == "/version" {
			_, _ = io.WriteString(w, "{}")
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	c, err := kube.New(kube.Config{Host: server.URL}, client.Options{})
	require.NoError(t, err)
	return New(c)
}

func TestOnlyAMissingObjectIsNotFound(t *testing.T) {
	for body, want := range map[string]error{
		`{"kind": "Status", "reason": "NotFound", "message": "inputmanifests.claudie.io \"a\" not found"}`:        client.ErrNotFound,
		`{"kind": "Status", "reason": "NotFound", "message": "the server could not find the requested resource"}`: ErrNoClaudie,
		"404 page not found\n": ErrNoClaudie,
	} {
		_, err := answering(t, http.StatusNotFound, body).GetInputManifest(t.Context(), "claudie", "a", client.Freshness{})
		assert.ErrorIs(t, err, want, body)
	}
	_, err := answering(t, http.StatusOK, "{}").GetInputManifest(t.Context(), "claudie", "a", client.Freshness{})
	assert.ErrorContains(t, err, "not an InputManifest")
}

func TestNothingIsWrittenOverAManifestThatIsBeingDeleted(t *testing.T) {
	c := answering(t, http.StatusOK, `{"metadata": {"uid": "1", "deletionTimestamp": "2024-10-18T09:30:00Z"}}`)
	_, err := c.CreateInputManifest(t.Context(), InputManifest{Metadata: kube.Metadata{Namespace: "claudie", Name: "a"}}, nil)
	assert.ErrorIs(t, err, ErrTerminating)
}

func TestAListThatNeverAdvancesFails(t *testing.T) {
	_, err := answering(t, http.StatusOK, `{"metadata": {"continue": "again"}}`).ListInputManifests(t.Context())
	assert.ErrorContains(t, err, "does not advance")
}
