package acctest

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	kubernetesTool       = "kubernetes-server-1.34.3"
	kubernetesStartLimit = 3 * time.Minute
)

// Kubernetes is a real kube-apiserver over a real etcd, on loopback. No pod
// starts and no namespace finishes deleting. Package controlplane adds Nodes.
type Kubernetes struct {
	URL   string
	CAPEM []byte
	// Token is an administrator's. GuestToken is a user's who has no grant.
	Token, GuestToken string
	// Kubeconfig holds the address, the authority and Token. KubeconfigPath is a file with that text.
	Kubeconfig     []byte
	KubeconfigPath string

	http *http.Client
	// log has the output of every program.
	log *os.File
}

// KubernetesUser is one more login that a server accepts.
type KubernetesUser struct {
	Token, Name string
	Groups      []string
}

// StartKubernetes starts a server that lives as long as the test. It costs
// some CPU-seconds and 300 MiB, so share one among subtests.
func StartKubernetes(tb testing.TB, users ...KubernetesUser) *Kubernetes {
	tb.Helper()
	return StartKubernetesWithout(tb, nil, users...)
}

// StartKubernetesWithout is [StartKubernetes] with these admission plugins turned off too.
func StartKubernetesWithout(tb testing.TB, plugins []string, users ...KubernetesUser) *Kubernetes {
	tb.Helper()
	apiserver, etcd := Tool(tb, kubernetesTool, "kube-apiserver"), Tool(tb, "etcd-3.4.16", "etcd")
	dir := tb.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		require.NoError(tb, os.WriteFile(path, content, 0o600))
		return path
	}
	// The simulator's certificate is valid for loopback, and quicker to make than the server's own.
	identity := StartSim(tb, sim.Options{}).Identity
	cert, key := write("tls.crt", identity.CertPEM), write("tls.key", identity.KeyPEM)
	ports := freePorts(tb, 3)
	store, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]

	k := &Kubernetes{URL: "https://127.0.0.1:" + ports[2], CAPEM: identity.CertPEM, Token: rand.Text(), GuestToken: rand.Text()}
	k.Kubeconfig = Kubeconfig(k.URL, k.CAPEM, k.Token)
	k.KubeconfigPath = write("kubeconfig", k.Kubeconfig)
	roots := x509.NewCertPool()
	require.True(tb, roots.AppendCertsFromPEM(k.CAPEM))
	k.http = &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, MaxIdleConnsPerHost: 64,
	}}
	tokens := fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,guest,2\n", k.Token, k.GuestToken)
	for _, user := range users {
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,%q\n", user.Token, user.Name, strings.Join(user.Groups, ","))
	}

	var err error
	k.log, err = os.Create(filepath.Join(dir, "log"))
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = k.log.Close() })
	etcdEnded := startServer(tb, k.log, etcd, "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	apiEnded := startServer(tb, k.log, apiserver, "--etcd-servers="+store,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[2],
		"--tls-cert-file="+cert, "--tls-private-key-file="+key, "--authorization-mode=RBAC",
		"--token-auth-file="+write("tokens.csv", tokens), "--disable-admission-plugins="+strings.Join(append(plugins, "ServiceAccount"), ","),
		"--service-account-issuer=https://127.0.0.1", "--service-account-key-file="+cert, "--service-account-signing-key-file="+key,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--watch-cache=false", "--enable-priority-and-fairness=false")

	limit := time.After(kubernetesStartLimit)
	for !k.answers(tb.Context(), "/readyz") || !k.answers(tb.Context(), "/api/v1/namespaces/default") {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-etcdEnded:
		case <-apiEnded:
		case <-limit:
		}
		tb.Fatalf("kube-apiserver did not get ready:\n%s", k.lastOutput())
	}
	return k
}

// StartControllers adds the scheduler, and the controllers of workloads, budgets and Nodes.
func (k *Kubernetes) StartControllers(tb testing.TB) {
	tb.Helper()
	for program, own := range map[string][]string{
		"kube-scheduler": nil,
		"kube-controller-manager": {
			"--controllers=deployment,replicaset,daemonset,statefulset,job,disruption,nodelifecycle",
			// The long grace period takes the place of heartbeats.
			"--node-monitor-period=1s", "--node-monitor-grace-period=24h",
		},
	} {
		ended := startServer(tb, k.log, Tool(tb, kubernetesTool, program),
			append(own, "--kubeconfig="+k.KubeconfigPath, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=200")...)
		var watching sync.WaitGroup
		tb.Cleanup(watching.Wait)
		watching.Go(func() {
			if <-ended; tb.Context().Err() == nil {
				tb.Errorf("%s has ended:\n%s", program, k.lastOutput())
			}
		})
	}
}

func (k *Kubernetes) lastOutput() []byte {
	output, _ := os.ReadFile(k.log.Name())
	return output[max(0, len(output)-4000):]
}

// Transport trusts the server, and adds no credentials.
func (k *Kubernetes) Transport() http.RoundTripper { return k.http.Transport }

// Kubeconfig is the text of a kubeconfig that logs in with a token.
func Kubeconfig(url string, caPEM []byte, token string) []byte {
	return fmt.Appendf(nil, kubeconfigForm, url, base64.StdEncoding.EncodeToString(caPEM), token)
}

const kubeconfigForm = `apiVersion: v1
kind: Config
current-context: test
contexts:
- name: test
  context: {cluster: test, user: admin}
clusters:
- name: test
  cluster:
    server: %s
    certificate-authority-data: %s
users:
- name: admin
  user:
    token: %s
`

// Do sends one request as the administrator. The path may have a query.
func (k *Kubernetes) Do(ctx context.Context, method, path, contentType, body string) (status int, reply []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, k.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Authorization", "Bearer "+k.Token)
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := k.http.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(resp.Body)
	return resp.StatusCode, reply, err
}

// Must is [Kubernetes.Do] for a request that must succeed.
func (k *Kubernetes) Must(tb testing.TB, method, path, contentType, body string) []byte {
	tb.Helper()
	status, reply, err := k.Do(tb.Context(), method, path, contentType, body)
	require.NoError(tb, err)
	require.Equal(tb, 2, status/100, "%s %s: %d %s", method, path, status, reply)
	return reply
}

func (k *Kubernetes) answers(ctx context.Context, path string) bool {
	status, _, err := k.Do(ctx, http.MethodGet, path, "", "")
	return err == nil && status == http.StatusOK
}

// startServer runs a program until the test ends. The channel closes when it has exited.
func startServer(tb testing.TB, log *os.File, program string, args ...string) <-chan struct{} {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, []string{}
	require.NoError(tb, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It ends by being killed.
		close(ended)
	}()
	tb.Cleanup(func() { <-ended })
	return ended
}

func freePorts(tb testing.TB, n int) []string {
	tb.Helper()
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(tb, err)
		defer listener.Close() // Held until all are picked, so that they differ.
		_, ports[i], _ = net.SplitHostPort(listener.Addr().String())
	}
	return ports
}
