package client

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// ParseEndpoint reads a server's address as people type it: with or without a
// scheme, a trailing slash or a newline. No scheme means HTTPS.
func ParseEndpoint(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	// The text is not repeated, since it may hold a password.
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" ||
		(u.Scheme != "https" && u.Scheme != "http") {
		return nil, errors.New("must be HOST or HOST:PORT, with or without https:// in front")
	}
	u.Host = strings.ToLower(u.Host)
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	return u, nil
}

// CertPool reads the certificate authorities in PEM text.
func CertPool(pem []byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(DecodeText(pem)) {
		return nil, fmt.Errorf("holds no certificate: expected PEM text with a %q line", "-----BEGIN CERTIFICATE-----")
	}
	return pool, nil
}
