// Package kube simulates a Kubernetes API server with Claudie installed.
package kube

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// System is the API's name in faults and in the request log.
const System = "kubernetes"

// Namespace is the seeded namespace, in which Claudie runs.
const Namespace = "claudie"

// The releases that can be played.
const (
	Old = "v0.9.0"
	New = "v0.15.0"
)

// Switches are what differs between installations.
type Switches struct {
	// Release is [Old] or [New].
	Release string `json:"release"`
	// StaleStatus is how long the operator takes to notice a write.
	StaleStatus sim.Duration `json:"stale_status"`
	// NotInstalled takes the CRD away.
	NotInstalled bool `json:"not_installed"`
	// WebhookRefusal, if set, is the webhook's answer to every write.
	WebhookRefusal string `json:"webhook_refusal"`
	// BadSecret makes the operator give a warning in place of starting work.
	BadSecret bool `json:"bad_secret"`
	// MissingSecret does too, and [New] also says so in the state.
	MissingSecret bool `json:"missing_secret"`
	// MissingTemplates keeps work from starting, with no sign at all.
	MissingTemplates bool `json:"missing_templates"`
	// RecordsEvents gives [New] the right to write Events, which a stock install lacks.
	RecordsEvents bool `json:"records_events"`
	// RetryAfter is how long [New] leaves a failed build in ERROR before it tries again. Zero means for ever.
	RetryAfter sim.Duration `json:"retry_after"`
	// TemplatesRef adds that field to the CRD, and the operator fills it in empty, as after [New].
	TemplatesRef bool `json:"templates_ref"`
	// BusyState, if set, replaces IN_PROGRESS as the state of a build.
	BusyState string `json:"busy_state"`
	// EventsForbidden denies the list of Events.
	EventsForbidden bool `json:"events_forbidden"`
	PageSize        int  `json:"page_size"`
}

// API is the simulated cluster.
type API struct {
	// KubeconfigFile points at the server. Its user reads TokenFile, which is rewritten when the token expires.
	KubeconfigFile, TokenFile string

	server *sim.Server

	mu         sync.Mutex
	switches   Switches
	token      string
	namespaces map[string]bool
	manifests  map[string]*record
	events     []*event
	serial     int
}

// Mount adds a cluster with no namespace to the server, and writes its files beside the server's CA file.
func Mount(server *sim.Server) (*API, error) {
	a := &API{
		KubeconfigFile: server.CAFile + ".kubeconfig",
		TokenFile:      server.CAFile + ".token",
		server:         server,
		switches:       Switches{Release: New, StaleStatus: sim.Duration(server.Settle / 4), RetryAfter: sim.Duration(max(server.Settle, 5*time.Second)), PageSize: 500},
		namespaces:     map[string]bool{},
		manifests:      map[string]*record{},
		serial:         100,
	}
	kubeconfig := fmt.Appendf(nil, kubeconfigForm, System, server.URL, server.CAFile, "tokenFile", a.TokenFile)
	if err := errors.Join(a.issueToken(), os.WriteFile(a.KubeconfigFile, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	server.Mount(a)
	return a, nil
}

const kubeconfigForm = `apiVersion: v1
kind: Config
current-context: %[1]q
contexts:
- name: %[1]q
  context: {cluster: %[1]q, user: admin}
clusters:
- name: %[1]q
  cluster: {server: %[2]q, certificate-authority: %[3]q}
users:
- name: admin
  user: {%[4]s: %[5]q}
`

// Seed adds Claudie's namespace.
func (a *API) Seed() { a.AddNamespace(Namespace) }

// AddNamespace adds a namespace.
func (a *API) AddNamespace(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.namespaces[name] = true
}

// Name implements [sim.System].
func (*API) Name() string { return System }

// Routes implements [sim.System].
func (a *API) Routes() []sim.Route {
	const (
		version    = "/apis/claudie.io/v1beta1"
		collection = version + "/namespaces/{namespace}/inputmanifests"
	)
	return []sim.Route{
		a.route("GET /version", false, func(*http.Request) reply {
			return reply{http.StatusOK, map[string]string{"major": "1", "minor": "34", "gitVersion": "v1.34.3"}}
		}),
		a.route("GET "+version+"/inputmanifests", true, a.listManifests),
		a.route("GET "+collection, true, a.listManifests),
		a.route("GET "+collection+"/{name}", true, a.getManifest),
		a.route("PATCH "+collection+"/{name}", true, a.patchManifest),
		a.route("DELETE "+collection+"/{name}", true, a.deleteManifest),
		a.route("GET /api/v1/namespaces/{namespace}", false, a.getNamespace),
		a.route("GET /api/v1/namespaces/{namespace}/events", false, a.listEvents),
		a.route("GET /api/v1/namespaces/{namespace}/secrets", false, a.listSecrets),
	}
}

// Env implements [sim.System]. It blanks what could point a user's shell at a real cluster.
func (a *API) Env() map[string]string {
	env := map[string]string{"KUBE_CONFIG_PATH": a.KubeconfigFile}
	for _, name := range []string{
		"CONFIG_PATHS", "CTX", "CTX_AUTH_INFO", "CTX_CLUSTER", "HOST", "TOKEN", "USER", "PASSWORD",
		"CLIENT_CERT_DATA", "CLIENT_KEY_DATA", "CLUSTER_CA_CERT_DATA", "INSECURE", "TLS_SERVER_NAME", "PROXY_URL",
	} {
		env["KUBE_"+name] = ""
	}
	return env
}

// ExpireTokens implements [sim.System].
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.issueToken(); err != nil {
		log.Printf("rotating the Kubernetes token: %s", err)
	}
}

func (a *API) issueToken() (err error) {
	a.token, err = sim.NewTokenIn(a.TokenFile)
	return err
}

// Remove implements [sim.System].
func (a *API) Remove(name string) (found bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for key, r := range a.manifests {
		if r.Metadata.Name == name {
			delete(a.manifests, key)
			found = true
		}
	}
	return found
}

// Manifest returns a copy of a stored manifest, or nil.
func (a *API) Manifest(namespace, name string) *Manifest {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.operate()
	if r := a.manifests[namespace+"/"+name]; r != nil {
		return new(sim.Clone(r.Manifest))
	}
	return nil
}

// Switch changes switches from Go.
func (a *API) Switch(change func(*Switches)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.operate()
	change(&a.switches)
}

// SetSwitches implements [sim.System].
func (a *API) SetSwitches(object []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.switches
	switch err := sim.DecodeStrict(object, &next); {
	case err != nil:
		return err
	case next.Release != Old && next.Release != New:
		return fmt.Errorf("release must be %s or %s, not %q", Old, New, next.Release)
	case next.PageSize < 1:
		return errors.New("page_size must be at least 1")
	}
	a.operate()
	a.switches = next
	return nil
}

// WriteError implements [sim.System].
func (*API) WriteError(w http.ResponseWriter, _ *http.Request, status int, message string) {
	refuse(status, "%s", message).write(w)
}

type reply struct {
	status int
	body   any
}

func (r reply) write(w http.ResponseWriter) { sim.WriteJSON(w, r.status, r.body) }

func refuse(code int, format string, args ...any) reply {
	reason := map[int]string{
		400: "BadRequest", 401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 409: "Conflict",
		415: "UnsupportedMediaType", 422: "Invalid", 429: "TooManyRequests", 503: "ServiceUnavailable",
	}[code]
	return reply{code, failure{Kind: "Status", APIVersion: "v1", Status: "Failure", Message: fmt.Sprintf(format, args...), Reason: reason, Code: code}}
}

// route wraps a handler that needs a token. Handlers run one at a time.
func (a *API) route(pattern string, needsCRD bool, handle func(*http.Request) reply) sim.Route {
	return sim.Route{Pattern: pattern, Handler: func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case r.Header.Get("Authorization") != "Bearer "+a.token:
			refuse(http.StatusUnauthorized, "Unauthorized").write(w)
		case needsCRD && a.switches.NotInstalled:
			http.NotFound(w, r)
		default:
			a.operate()
			handle(r).write(w)
		}
	}}
}

func (a *API) next() string {
	a.serial++
	return fmt.Sprint(a.serial)
}

// DeleteEvents removes the Events about the object with that uid.
func (a *API) DeleteEvents(uid string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events = slices.DeleteFunc(a.events, func(e *event) bool { return e.InvolvedObject.UID == uid })
}
