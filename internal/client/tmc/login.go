package tmc

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	pinnipedClientID = "pinniped-cli"
	pinnipedPath     = "/provider/pinniped"
	// Nothing listens here: the code is read from the redirect itself.
	pinnipedCallback = "http://127.0.0.1/callback"
)

// Login is [SelfManaged] or [SaaS].
type Login interface {
	describe() string
	run(context.Context, *client.Transport) (client.Credentials, error)
}

// SaaS trades an API token for an access token.
type SaaS struct {
	Endpoint *url.URL
	APIToken string
}

func (l SaaS) describe() string {
	return fmt.Sprintf("TMC at %s with vmw_cloud_api_token", l.Endpoint.Host)
}

func (l SaaS) run(ctx context.Context, t *client.Transport) (client.Credentials, error) {
	req := formPost(l.Endpoint.String()+"/csp/gateway/am/api/auth/api-tokens/authorize", url.Values{"refresh_token": {l.APIToken}})
	req.Secrets = []string{l.APIToken}
	issued, err := fetchTokens(ctx, t, req)
	return issued.credentials(), err
}

// SelfManaged logs in to Pinniped with a password: the authorization code flow
// with PKCE and no browser.
type SelfManaged struct {
	Issuer   *url.URL
	Username string
	Password string
}

func (l SelfManaged) describe() string {
	return fmt.Sprintf("TMC at %s as %q", l.Issuer.Host, l.Username)
}

func (l SelfManaged) run(ctx context.Context, t *client.Transport) (client.Credentials, error) {
	verifier := oauth2.GenerateVerifier()
	code, err := l.authorize(ctx, t, verifier)
	if err != nil {
		return client.Credentials{}, notAboutPassword(err)
	}
	issued, err := l.exchange(ctx, t, code, verifier)
	if client.Uncertain(err) {
		// An authorization code works only once, so if the reply is lost the whole login starts over.
		return client.Credentials{}, client.MarkPassing(err)
	}
	if err != nil {
		return client.Credentials{}, notAboutPassword(err)
	}
	credentials := issued.credentials()
	credentials.Header.Set("Grpc-Metadata-X-User-Id", issued.ID)
	if issued.Refresh != "" {
		credentials.Header.Set("Grpc-Metadata-X-Refresh-Token", issued.Refresh)
	}
	return credentials, nil
}

// notAboutPassword lets an HTTP refusal be retried. Pinniped refuses a wrong password only with a redirect.
func notAboutPassword(err error) error {
	if failure := (*client.APIError)(nil); errors.As(err, &failure) && failure.Status < 500 && !client.Transient(failure) {
		return client.MarkUnclear(err)
	}
	return err
}

// redirectError judges the error in the issuer's redirect.
func (l SelfManaged) redirectError(code, description string) error {
	err := errors.New(client.Redact(code+": "+description, l.Password))
	switch {
	case code == "access_denied":
		return client.MarkRefused(fmt.Errorf("%w (check the username and password)", err))
	case code == "error", client.PassingOAuthCode(code): // "error" means that the directory did not answer.
		return client.MarkPassing(err)
	}
	return err
}

// route also suits an issuer that was pasted with Pinniped's path.
func (l SelfManaged) route(name string) string {
	return strings.TrimSuffix(l.Issuer.String(), pinnipedPath) + pinnipedPath + "/oauth2/" + name
}

func (l SelfManaged) authorize(ctx context.Context, t *client.Transport, verifier string) (code string, err error) {
	state := rand.Text()
	config := oauth2.Config{
		ClientID:    pinnipedClientID,
		RedirectURL: pinnipedCallback,
		Scopes:      []string{"openid", "offline_access", "username", "groups"},
		Endpoint:    oauth2.Endpoint{AuthURL: l.route("authorize")},
	}
	resp, err := t.Do(ctx, client.Request{
		Method:       http.MethodGet,
		URL:          config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)),
		Header:       http.Header{"Pinniped-Username": {l.Username}, "Pinniped-Password": {l.Password}},
		Secrets:      []string{l.Password},
		WantRedirect: true,
	})
	if err != nil {
		return "", err
	}

	target, err := url.Parse(resp.Header.Get("Location"))
	if err != nil || target.Scheme+"://"+target.Host+target.Path != pinnipedCallback {
		return "", fmt.Errorf("the issuer answered HTTP %d with no redirect to the callback; check that oidc_issuer is the Pinniped supervisor", resp.Status)
	}
	answer := target.Query()
	switch {
	case answer.Has("error"):
		return "", l.redirectError(answer.Get("error"), answer.Get("error_description"))
	case answer.Get("state") != state:
		return "", errors.New("the issuer's redirect carries the state of another login")
	case answer.Get("code") == "":
		return "", errors.New("the issuer's redirect carries no code")
	}
	return answer.Get("code"), nil
}

func (l SelfManaged) exchange(ctx context.Context, t *client.Transport, code, verifier string) (tokens, error) {
	req := formPost(l.route("token"), url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {code},
		"code_verifier": {verifier},
		"redirect_uri":  {pinnipedCallback},
	})
	req.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pinnipedClientID+":")))
	req.Resend, req.Secrets = client.ResendIfRefused, []string{code, verifier}
	return fetchTokens(ctx, t, req)
}

type tokens struct {
	Access    string  `json:"access_token"`
	ID        string  `json:"id_token"`
	Refresh   string  `json:"refresh_token"`
	ExpiresIn float64 `json:"expires_in"`
}

func (t tokens) credentials() client.Credentials {
	return client.Credentials{
		Header:   http.Header{"Authorization": {"Bearer " + t.Access}},
		Lifetime: time.Duration(t.ExpiresIn * float64(time.Second)),
	}
}

func formPost(target string, form url.Values) client.Request {
	return client.Request{
		Method: http.MethodPost,
		URL:    target,
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		Body:   []byte(form.Encode()),
	}
}

func fetchTokens(ctx context.Context, t *client.Transport, req client.Request) (tokens, error) {
	var issued tokens
	resp, err := t.Do(ctx, req)
	if err != nil {
		return issued, err
	}
	// The body is not quoted: it may hold tokens.
	if json.Unmarshal(resp.Body, &issued) != nil || issued.Access == "" {
		return issued, fmt.Errorf("the reply (HTTP %d) holds no access token", resp.Status)
	}
	return issued, nil
}
