package ocm

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// TokenPath is the route that issues tokens.
const TokenPath = "/auth/realms/redhat-external/protocol/openid-connect/token" //nolint:gosec // A path, not a token.

// The service account. Its secret has characters that URL-escaping would change.
const (
	ClientID     = "sim-robot"
	ClientSecret = "sim+secret/1"
)

const publicClientID = "cloud-services"

// issued is an access or refresh token that the simulator gave out.
type issued struct {
	refresh bool
	expiry  time.Time
}

// OfflineToken returns the token that never expires.
func OfflineToken() string { return jwt(`{"typ":"Offline","sub":"sim"}`) }

func jwt(claims string) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"HS256","typ":"JWT"}`) + "." + encode(claims) + "." + encode("unsigned")
}

// IssueTokens returns an access token of that lifetime and a refresh token, as a user's own login would.
func (a *API) IssueTokens(lifetime time.Duration) (access, refresh string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.issue("Bearer", lifetime), a.issue("Refresh", 10*time.Hour)
}

func (a *API) issue(use string, lifetime time.Duration) string {
	expiry := time.Now().Add(lifetime).Truncate(time.Second).Add(time.Second)
	token := jwt(fmt.Sprintf(`{"typ":%q,"exp":%d,"jti":%q}`, use, expiry.Unix(), rand.Text()))
	a.tokens[token] = issued{refresh: use == "Refresh", expiry: expiry}
	return token
}

// ExpireTokens implements [sim.System] for access tokens.
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.tokens, func(_ string, t issued) bool { return !t.refresh })
}

// rejects returns why a request's token will not do, or "".
func (a *API) rejects(r *http.Request) string {
	text, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch t := a.tokens[text]; {
	case !isBearer:
		return "Request doesn't contain the 'Authorization' header"
	case t.refresh || text == OfflineToken():
		return "Bearer token type isn't allowed"
	case time.Now().After(t.expiry):
		return "Bearer token is expired"
	}
	return ""
}

func (a *API) login(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	deny := func(status int, code, description string) {
		sim.WriteJSON(w, status, map[string]string{"error": code, "error_description": description})
	}
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	tokens := map[string]string{"token_type": "Bearer"}
	switch r.PostFormValue("grant_type") {
	case "client_credentials":
		id, secret, _ := r.BasicAuth()
		if id != ClientID || secret != ClientSecret || r.PostForm.Get("client_id") != id || r.PostForm.Has("client_secret") || r.PostForm.Get("scope") != "openid" {
			deny(http.StatusUnauthorized, "unauthorized_client", "Invalid client or Invalid client credentials")
			return
		}
	case "refresh_token":
		text := r.PostForm.Get("refresh_token")
		if t := a.tokens[text]; text != OfflineToken() && (!t.refresh || time.Now().After(t.expiry)) {
			deny(http.StatusBadRequest, "invalid_grant", "Invalid refresh token")
			return
		}
		if r.PostForm.Get("client_id") != publicClientID {
			deny(http.StatusBadRequest, "invalid_grant", "Invalid refresh token. Token client and authorized client don't match")
			return
		}
		tokens["refresh_token"] = a.issue("Refresh", 10*time.Hour)
	default:
		deny(http.StatusBadRequest, "unsupported_grant_type", "Unsupported grant_type")
		return
	}
	tokens["access_token"] = a.issue("Bearer", time.Duration(a.switches.TokenLifetime))
	sim.WriteJSON(w, http.StatusOK, tokens)
}
