package sim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
)

// MountApart adds a system whose routes clash with another's, on an HTTPS port of its own, and returns its URL.
// A client may show the server's [Identity] as its certificate.
func (s *Server) MountApart(system System) (string, error) {
	certificate, err := tls.X509KeyPair(s.Identity.CertPEM, s.Identity.KeyPEM)
	if err != nil {
		return "", err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: netip.MustParseAddrPort(s.Host).Addr().AsSlice()})
	if err != nil {
		return "", err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AppendCertsFromPEM(s.Identity.CertPEM)

	mux := http.NewServeMux()
	for _, route := range system.Routes() {
		mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(system, route, w, r) })
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: s.http.ReadHeaderTimeout, ErrorLog: s.http.ErrorLog, ConnState: s.countConnection}
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }() // It returns only when Close is called.

	s.mu.Lock()
	defer s.mu.Unlock()
	s.systems[system.Name()], s.apart = system, append(s.apart, server)
	s.apartURLs[system.Name()] = "https://" + listener.Addr().String()
	return s.apartURLs[system.Name()], nil
}

// Kubeconfig is one that trusts the server, and whose user has one setting, such as a token.
func (s *Server) Kubeconfig(name, url, userKey, userValue string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: %[1]q
contexts:
- name: %[1]q
  context: {cluster: %[1]q, user: admin}
clusters:
- name: %[1]q
  cluster: {server: %[2]q, certificate-authority-data: %[3]s}
users:
- name: admin
  user: {%[4]s: %[5]q}
`, name, url, base64.StdEncoding.EncodeToString(s.Identity.CertPEM), userKey, userValue)
}
