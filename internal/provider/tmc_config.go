package provider

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func tmcConfig(block attr.Config) (config tmc.Config, err error) {
	config.ProjectID = block.Attr("project_id").OrEnv("PROJECT_ID")
	if config.Endpoint, err = httpsEndpoint("endpoint (or TMC_ENDPOINT)", block.Attr("endpoint").OrEnv("TMC_ENDPOINT")); err != nil {
		return config, err
	}
	if config.Login, err = tmcLogin(block); err != nil {
		return config, err
	}
	if config.PoolGuard, err = tmcPoolGuard(); err != nil {
		return config, err
	}
	config.TLS, err = tmcTLS(block)
	return config, err
}

// tmcInEnvironment is true of half a login too, so that what is missing gets named.
func tmcInEnvironment() bool {
	set := func(name string) bool { return strings.TrimSpace(os.Getenv(name)) != "" }
	return set("TMC_ENDPOINT") && (set("VMW_CLOUD_API_TOKEN") || set("TMC_SM_USERNAME") || set("TMC_SM_PASSWORD"))
}

// tmcPoolGuard has no argument, because only a simulator can do with less.
func tmcPoolGuard() (time.Duration, error) {
	const variable = "FLEETPOOL_TMC_POOL_GUARD"
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return tmc.DefaultPoolGuard, nil
	}
	guard, err := attr.ParseDurationOrZero(text)
	if err != nil {
		return 0, fmt.Errorf("%s %w", variable, err)
	}
	return guard, nil
}

// httpsEndpoint rewrites http://, as the vendor's provider does.
func httpsEndpoint(name, text string) (*url.URL, error) {
	if text == "" {
		return nil, fmt.Errorf("%s is not set", name)
	}
	endpoint, err := client.ParseEndpoint(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	endpoint.Scheme = "https"
	return endpoint, nil
}

// tmcLogin picks the login. What the block says wins over the environment.
func tmcLogin(block attr.Config) (tmc.Login, error) {
	self := block.Block("self_managed")
	issuer := self.Attr("oidc_issuer").OrEnv("OIDC_ISSUER")
	username := self.Attr("username").OrEnv("TMC_SM_USERNAME")
	password := self.Attr("password").OrEnv("TMC_SM_PASSWORD")
	token := block.Attr("vmw_cloud_api_token").OrEnv("VMW_CLOUD_API_TOKEN")
	tokenInBlock := block.Attr("vmw_cloud_api_token").String() != ""

	switch {
	case self.IsSet() && tokenInBlock:
		return nil, errors.New("self_managed and vmw_cloud_api_token are two different logins; keep one")
	case self.IsSet():
	case !tokenInBlock && token != "" && issuer != "" && username != "" && password != "":
		return nil, errors.New("the environment has both VMW_CLOUD_API_TOKEN and the self-managed login; unset one, or add an empty self_managed block to choose that login")
	case token != "":
		host := cmp.Or(block.Attr("vmw_cloud_endpoint").OrEnv("VMW_CLOUD_ENDPOINT"), defaultCloudEndpoint)
		endpoint, err := httpsEndpoint("vmw_cloud_endpoint (or VMW_CLOUD_ENDPOINT)", host)
		return tmc.SaaS{Endpoint: endpoint, APIToken: token}, err
	case issuer+username+password == "":
		return nil, errors.New("no credentials: set OIDC_ISSUER, TMC_SM_USERNAME and TMC_SM_PASSWORD (or self_managed), or else VMW_CLOUD_API_TOKEN")
	}

	var missing []string
	for _, part := range [][2]string{
		{issuer, "oidc_issuer (or OIDC_ISSUER)"}, {username, "username (or TMC_SM_USERNAME)"}, {password, "password (or TMC_SM_PASSWORD)"},
	} {
		if part[0] == "" {
			missing = append(missing, part[1])
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the self-managed login also needs %s", strings.Join(missing, " and "))
	}
	endpoint, err := httpsEndpoint("oidc_issuer (or OIDC_ISSUER)", issuer)
	return tmc.SelfManaged{Issuer: endpoint, Username: username, Password: password}, err
}

func tmcTLS(block attr.Config) (*tls.Config, error) {
	insecure, err := block.Attr("insecure_allow_unverified_ssl").BoolOrEnv("INSECURE_ALLOW_UNVERIFIED_SSL")
	if err != nil {
		return nil, err
	}
	ca, caErr := readPEM(block, "ca_cert", "ca_file")
	cert, certErr := readPEM(block, "client_auth_cert", "client_auth_cert_file")
	key, keyErr := readPEM(block, "client_auth_key", "client_auth_key_file")
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, err
	}

	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: insecure} //nolint:gosec // Only when the user asks.
	if ca.source != "" {
		if config.RootCAs, err = client.CertPool(ca.text); err != nil {
			return nil, fmt.Errorf("%s %w", ca.source, err)
		}
	}
	switch {
	case cert.source == "" && key.source == "":
		return config, nil
	case key.source == "":
		return nil, fmt.Errorf("%s needs client_auth_key or client_auth_key_file", cert.source)
	case cert.source == "":
		return nil, fmt.Errorf("%s needs client_auth_cert or client_auth_cert_file", key.source)
	}
	pair, err := tls.X509KeyPair(cert.text, key.text)
	if err != nil {
		return nil, fmt.Errorf("%s and %s must be a PEM certificate and its key: %w", cert.source, key.source, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// pemInput is PEM text and the argument that gave it; no source means unset.
type pemInput struct {
	source string
	text   []byte
}

// readPEM reads an inline argument or its file twin. Each one's variable is its name in capitals.
func readPEM(block attr.Config, inlineKey, fileKey string) (pemInput, error) {
	named := func(key string) string { return fmt.Sprintf("%s (or %s)", key, strings.ToUpper(key)) }
	if text := block.Attr(inlineKey).OrEnv(strings.ToUpper(inlineKey)); text != "" {
		return pemInput{source: named(inlineKey), text: client.DecodeText([]byte(text))}, nil
	}
	path := block.Attr(fileKey).OrEnv(strings.ToUpper(fileKey))
	if path == "" {
		return pemInput{}, nil
	}
	if strings.Contains(path, "-----BEGIN") {
		return pemInput{}, fmt.Errorf("%s must be a path; PEM text goes in %s", named(fileKey), inlineKey)
	}
	text, err := client.ReadFile(path)
	if err != nil {
		return pemInput{}, fmt.Errorf("%s %w", named(fileKey), err)
	}
	return pemInput{source: named(fileKey), text: text}, nil
}
