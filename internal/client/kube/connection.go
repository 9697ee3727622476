package kube

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"
)

// client-go logs a credential plugin's unreadable output, token and all.
func init() { klog.SetLogger(klog.Logger{}) }

// newRoundTripper sets up TLS, the proxy and any credential plugin.
func newRoundTripper(settings *rest.Config) (http.RoundTripper, error) {
	settings = rest.CopyConfig(settings)
	settings.AuthProvider = nil // Our session handles OIDC; see oidcLogin.
	config, err := settings.TransportConfig()
	if err != nil {
		return nil, err
	}
	if config.HasCertAuth() {
		pair := config.TLS
		load := func() (*tls.Certificate, error) { return clientCertificate(pair) }
		if _, err := load(); err != nil {
			return nil, err
		}
		// Each handshake reads the files again, since short-lived certificates are replaced on disk.
		config.TLS.GetCertHolder = &transport.GetCertHolder{GetCert: load}
		config.TLS.CertFile, config.TLS.CertData, config.TLS.KeyFile, config.TLS.KeyData = "", nil, "", nil
	}
	base, err := transport.New(config)
	if err != nil || settings.ExecProvider == nil {
		return base, err
	}
	return interruptible{pluginFailures{base}}, nil
}

func clientCertificate(source transport.TLSConfig) (*tls.Certificate, error) {
	cert, certErr := dataOrFile("client-certificate", source.CertData, source.CertFile)
	key, keyErr := dataOrFile("client-key", source.KeyData, source.KeyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the client certificate and key must be a matching pair in PEM: %w", err)
	}
	return &pair, nil
}

// pluginFailures rewords the errors of a credential plugin, which client-go gives only as text.
type pluginFailures struct{ base http.RoundTripper }

func (t pluginFailures) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "decoding stdout"): // That error quotes what the plugin printed.
		err = failedRun{errors.New("getting credentials: the exec plugin did not print an ExecCredential with its apiVersion and kind")}
	case strings.Contains(err.Error(), "failed with exit code"):
		err = failedRun{err}
	}
	return resp, err
}

// failedRun is a [net.Error], so the transport retries it like a connection that
// failed: briefly at first, and for the whole operation once the server has answered.
type failedRun struct{ error }

var _ net.Error = failedRun{}

func (failedRun) Timeout() bool   { return false }
func (failedRun) Temporary() bool { return true }
