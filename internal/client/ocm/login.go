package ocm

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Login holds tokens, a service account, or both.
type Login struct {
	TokenURL *url.URL
	ClientID string
	// ClientSecret makes ClientID a service account.
	ClientSecret string
	Tokens       Tokens
}

// authenticator is a login's state. The session runs it one call at a time.
type authenticator struct {
	Login
	transport *client.Transport
	// again is set after the first run: a later one means that the access token has lapsed or was refused.
	again bool
}

func (a *authenticator) run(ctx context.Context) (client.Credentials, error) {
	held, again := a.Tokens, a.again
	a.again = true
	switch {
	case held.pullSecret != "":
		return client.Credentials{Header: http.Header{"Authorization": {"AccessToken " + held.pullSecret}}}, nil
	case !again && held.access.lasts(time.Minute):
		return bearer(held.access), nil
	case a.ClientSecret != "":
		return a.grant(ctx, fmt.Sprintf("service account %q", a.ClientID), url.Values{"grant_type": {"client_credentials"}, "scope": {"openid"}})
	case held.refresh.lasts(0):
		return a.grant(ctx, fmt.Sprintf("refresh token of client %q", a.ClientID), url.Values{"grant_type": {"refresh_token"}, "refresh_token": {held.refresh.text}})
	case held.access.lasts(0):
		return bearer(held.access), nil
	case held.refresh.text != "":
		return client.Credentials{}, expired("refresh", held.refresh)
	}
	return client.Credentials{}, expired("access", held.access)
}

func expired(use string, t token) error {
	return client.MarkRefused(fmt.Errorf("the %s token expired at %s; supply a new one, or an offline token or service account, which last", use, t.expiry.UTC().Format(time.RFC3339)))
}

func (a *authenticator) grant(ctx context.Context, who string, form url.Values) (client.Credentials, error) {
	form.Set("client_id", a.ClientID)
	req := client.Request{
		Method:  http.MethodPost,
		URL:     a.TokenURL.String(),
		Header:  http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}},
		Body:    []byte(form.Encode()),
		Secrets: []string{a.Tokens.refresh.text},
	}
	if a.ClientSecret != "" {
		// Red Hat's own client does not URL-escape the pair, as OAuth would have it.
		basic := base64.StdEncoding.EncodeToString([]byte(a.ClientID + ":" + a.ClientSecret))
		req.Header.Set("Authorization", "Basic "+basic)
		req.Secrets = append(req.Secrets, basic, a.ClientSecret)
	}
	resp, err := a.transport.Do(ctx, req)
	if err != nil {
		return client.Credentials{}, fmt.Errorf("%s at %s: %w", who, a.TokenURL.Host, err)
	}

	var issued struct {
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
	}
	// The body is not quoted: it may hold tokens.
	if json.Unmarshal(resp.Body, &issued) != nil || issued.Access == "" {
		return client.Credentials{}, fmt.Errorf("the reply of %s (HTTP %d) holds no access token; check token_url", a.TokenURL.Host, resp.Status)
	}
	a.Tokens.access = parseToken(issued.Access)
	if issued.Refresh != "" {
		a.Tokens.refresh = parseToken(issued.Refresh)
	}
	return bearer(a.Tokens.access), nil
}

// bearer uses a token until it is refused if it has no expiry, or one that our clock has already passed.
func bearer(t token) client.Credentials {
	return client.Credentials{Header: http.Header{"Authorization": {"Bearer " + t.text}}, Lifetime: max(time.Until(t.expiry), 0)}
}
