package kube

import (
	"crypto/tls"
	"errors"
	"fmt"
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
	settings.AuthProvider = nil // The session does that login.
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
	return interruptible{unquotedPlugin{base}}, nil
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

// unquotedPlugin replaces the error in which client-go quotes what a credential plugin printed.
type unquotedPlugin struct{ base http.RoundTripper }

func (t unquotedPlugin) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	if err != nil && strings.Contains(err.Error(), "decoding stdout") {
		err = errors.New("getting credentials: the exec plugin did not print an ExecCredential with its apiVersion and kind")
	}
	return resp, err
}
