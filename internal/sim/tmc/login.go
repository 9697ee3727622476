package tmc

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// The credentials that the simulator accepts.
const (
	Username = "sim-user"
	Password = "sim-password"
	APIToken = "sim-api-token" //nolint:gosec // A simulator's published token.
	// TokenPrefix starts every token that is issued, so that a test can look for leaks.
	TokenPrefix = "sim-secret-"
)

const (
	clientID = "pinniped-cli"
	callback = "http://127.0.0.1/callback"
	// pinnipedLifetime is the longest that a password login lasts.
	pinnipedLifetime = 2 * time.Minute
)

type auth struct {
	challenges map[string]string // by code
	grants     map[string]grant  // by access token
	// failures are the OAuth codes that the next password logins end in.
	failures []string
}

type grant struct {
	idToken string // empty for the SaaS login
	expires time.Time
}

func newAuth() auth { return auth{challenges: map[string]string{}, grants: map[string]grant{}} }

// accepts takes any run of spaces after Bearer, since the vendor's provider sends two.
func (a auth) accepts(r *http.Request) bool {
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) != 2 || words[0] != "Bearer" {
		return false
	}
	g, ok := a.grants[words[1]]
	return ok && time.Now().Before(g.expires) && g.idToken == r.Header.Get("Grpc-Metadata-X-User-Id")
}

// ExpireTokens implements [sim.System].
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.auth.grants)
}

// FailLogins ends each of the next password logins in a redirect with one of
// these codes. Pinniped gives "error" when it cannot reach the directory.
func (a *API) FailLogins(codes ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.auth.failures = codes
}

func (a *API) loginRoutes() []sim.Route {
	login := func(pattern string, handle http.HandlerFunc) sim.Route {
		return sim.Route{Pattern: pattern, Login: true, Handler: func(w http.ResponseWriter, r *http.Request) {
			a.mu.Lock()
			defer a.mu.Unlock()
			handle(w, r)
		}}
	}
	return []sim.Route{
		login("POST /csp/gateway/am/api/auth/api-tokens/authorize", a.tradeAPIToken),
		login("GET /provider/pinniped/oauth2/authorize", a.authorize),
		login("POST /provider/pinniped/oauth2/token", a.tradeCode),
	}
}

func (a *API) tradeAPIToken(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("refresh_token") != APIToken {
		sim.WriteJSON(w, http.StatusBadRequest, map[string]string{"message": "invalid_grant: unknown refresh token " + r.FormValue("refresh_token")})
		return
	}
	a.issue(w, "")
}

func (a *API) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if q.Get("client_id") != clientID || q.Get("redirect_uri") != callback || q.Get("response_type") != "code" ||
		q.Get("scope") != "openid offline_access username groups" || len(q.Get("state")) < 8 ||
		q.Get("code_challenge") == "" || q.Get("code_challenge_method") != "S256" {
		oauthError(w, "invalid_request", "a parameter is missing or wrong")
		return
	}
	answer := url.Values{"state": {q.Get("state")}}
	switch {
	case len(a.auth.failures) > 0:
		answer.Set("error", a.auth.failures[0])
		answer.Set("error_description", "Unexpected error during upstream LDAP authentication.")
		a.auth.failures = a.auth.failures[1:]
	case r.Header.Get("Pinniped-Username") == Username && r.Header.Get("Pinniped-Password") == Password:
		code := TokenPrefix + rand.Text()
		a.auth.challenges[code] = q.Get("code_challenge")
		answer.Set("code", code)
	default:
		answer.Set("error", "access_denied")
		answer.Set("error_description", "the credentials were not accepted")
	}
	http.Redirect(w, r, callback+"?"+answer.Encode(), http.StatusFound)
}

func (a *API) tradeCode(w http.ResponseWriter, r *http.Request) {
	code := r.PostFormValue("code")
	challenge, known := a.auth.challenges[code]
	delete(a.auth.challenges, code)
	digest := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))

	switch id, secret, _ := r.BasicAuth(); {
	case id != clientID || secret != "":
		oauthError(w, "invalid_client", "unknown client")
	case r.PostFormValue("grant_type") != "authorization_code":
		oauthError(w, "unsupported_grant_type", "only authorization_code is simulated")
	case !known || r.PostFormValue("redirect_uri") != callback || base64.RawURLEncoding.EncodeToString(digest[:]) != challenge:
		oauthError(w, "invalid_grant", "the code is unknown, used, or does not match the verifier")
	default:
		a.issue(w, TokenPrefix+rand.Text())
	}
}

func (a *API) issue(w http.ResponseWriter, idToken string) {
	access, lifetime := TokenPrefix+rand.Text(), time.Duration(a.switches.TokenLifetime)
	if idToken != "" {
		lifetime = min(lifetime, pinnipedLifetime)
	}
	a.auth.grants[access] = grant{idToken: idToken, expires: time.Now().Add(lifetime)}
	sim.WriteJSON(w, http.StatusOK, map[string]any{
		"access_token":  access,
		"token_type":    "bearer",
		"expires_in":    int(lifetime.Seconds()),
		"id_token":      idToken,
		"refresh_token": TokenPrefix + rand.Text(),
	})
}

func oauthError(w http.ResponseWriter, name, description string) {
	sim.WriteJSON(w, http.StatusBadRequest, map[string]string{"error": name, "error_description": description})
}
