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
	var issued tokens
	exchangeFailed := false
	// A code works once, so an exchange whose reply is lost starts over.
	err := client.Retry(ctx, func(err error) bool { return exchangeFailed && client.Uncertain(err) }, func() error {
		exchangeFailed = false
		verifier := oauth2.GenerateVerifier()
		code, err := l.authorize(ctx, t, verifier)
		if err != nil {
			return err
		}
		issued, err = l.exchange(ctx, t, code, verifier)
		exchangeFailed = err != nil
		return err
	})
	if err != nil {
		return client.Credentials{}, err
	}
	credentials := issued.credentials()
	credentials.Header.Set("Grpc-Metadata-X-User-Id", issued.ID)
	if issued.Refresh != "" {
		credentials.Header.Set("Grpc-Metadata-X-Refresh-Token", issued.Refresh)
	}
	return credentials, nil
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
		reason := client.Redact(answer.Get("error")+": "+answer.Get("error_description"), l.Password)
		return "", fmt.Errorf("%s (check the username and password)", reason)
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
