package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Registers the auth provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// oidcLifetime is how often client-go is asked for the ID token, which it renews 10 s before it expires.
const oidcLifetime = 5 * time.Second

// oidcLogin takes the ID token from client-go's auth provider. As a login, a
// failed renewal is retried and the token is cut out of errors.
func oidcLogin(server string, auth *api.AuthProviderConfig, store *tokenStore) (func(context.Context) (client.Credentials, error), error) {
	if auth.Name != "oidc" {
		return nil, fmt.Errorf("the kubeconfig's auth-provider %q is not supported, only oidc; use the cloud's exec plugin", auth.Name)
	}
	store.config = auth.Config
	auth = auth.DeepCopy()
	const caFile = "idp-certificate-authority"
	if path := auth.Config[caFile]; path != "" && auth.Config[caFile+"-data"] == "" {
		ca, err := dataOrFile(caFile, nil, path)
		if err != nil {
			return nil, err
		}
		auth.Config[caFile+"-data"] = base64.StdEncoding.EncodeToString(ca)
	}
	delete(auth.Config, caFile)
	provider, err := rest.GetAuthProvider(server, auth, store)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig's auth-provider: %w", err)
	}
	signer := interruptible{provider.WrapTransport(headerEcho{})}
	return func(ctx context.Context) (client.Credentials, error) {
		resp, err := signer.RoundTrip((&http.Request{Header: http.Header{}}).WithContext(ctx))
		if err != nil {
			return client.Credentials{}, oidcFailure(err)
		}
		return client.Credentials{Header: resp.Header, Lifetime: oidcLifetime}, resp.Body.Close()
	}, nil
}

// headerEcho answers a request with its own header, and sends nothing.
type headerEcho struct{}

func (headerEcho) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{Header: req.Header, Body: http.NoBody}, nil
}

var (
	oauthCode    = regexp.MustCompile(`oauth2: "(\w+)"`)
	issuerStatus = regexp.MustCompile(`(?:cannot fetch token:|metadata endpoint) (\d{3})`)
)

// oidcFailure goes by text, which is all that client-go keeps, and drops the issuer's reply, which may repeat a token.
func oidcFailure(err error) error {
	const prefix = "the kubeconfig's oidc auth-provider"
	if match := oauthCode.FindStringSubmatch(err.Error()); match != nil {
		err = fmt.Errorf("%s cannot renew its token: the issuer answered %s", prefix, match[1])
		if client.PassingOAuthCode(match[1]) {
			return client.MarkPassing(err)
		}
		return client.MarkRefused(fmt.Errorf("%w; log in again to get a new refresh-token", err))
	}
	if match := issuerStatus.FindStringSubmatch(err.Error()); match != nil {
		err = fmt.Errorf("%s cannot renew its token: the issuer answered HTTP %s", prefix, match[1])
		if match[1] == "429" || (match[1] >= "500" && match[1] != "501") {
			return client.MarkPassing(err)
		}
		return err
	}
	if err = fmt.Errorf("%s: %w", prefix, err); strings.Contains(err.Error(), "without refresh-token") {
		return client.MarkRefused(err)
	}
	return err
}

// tokenStore writes renewed tokens to the kubeconfig, as kubectl does, because
// many issuers accept a refresh token only once.
type tokenStore struct {
	// path is empty for a kubeconfig that was given as text.
	path, user string
	config     map[string]string
}

// Persist never fails: with a read-only kubeconfig, the new tokens still serve this run.
func (s *tokenStore) Persist(renewed map[string]string) error {
	if s.path != "" {
		config := maps.Clone(s.config)
		config["id-token"], config["refresh-token"] = renewed["id-token"], renewed["refresh-token"]
		_ = clientcmd.PersisterForUser(&clientcmd.ClientConfigLoadingRules{ExplicitPath: s.path}, s.user).Persist(config)
	}
	return nil
}
