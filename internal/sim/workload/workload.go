// Package workload simulates the Kubernetes cluster that the other systems' machines join.
package workload

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// System is the API's name in faults and in the request log.
const System = sim.Workload

// KubeconfigVariable names [API.KubeconfigFile] in the env file.
const KubeconfigVariable = "FLEETPOOL_SIM_WORKLOAD_KUBECONFIG"

var resources = []string{"nodes", "machines", "machinesets", "pods", "nodes/patch", "pods/eviction"}

// Switches are what differs between clusters.
type Switches struct {
	// NodesLinger is how long the Node of a machine that is gone stays, as Ready as it was.
	NodesLinger sim.Duration `json:"nodes_linger"`
	// Forbidden are the resources that no user may list (nodes, machines, machinesets, pods) or write (nodes/patch, pods/eviction).
	Forbidden []string `json:"forbidden"`
	// PageSize is the longest page of a list that has a limit.
	PageSize int `json:"page_size"`
}

// API is the simulated cluster.
type API struct {
	// URL shows the Nodes of every system. [sim.Server.ClusterURL] shows those of one cluster.
	URL string
	// KubeconfigFile points at URL. Its user reads TokenFile, which is rewritten when the token expires.
	KubeconfigFile, TokenFile string

	server *sim.Server

	mu       sync.Mutex
	switches Switches
	token    string
	// members are by machine ID, and nil until someone takes an interest in the cluster.
	members map[string]*member
	apps    []*app
	serial  int
}

// Mount serves the cluster on a port of its own, and writes its files beside the server's CA file.
func Mount(server *sim.Server) (*API, error) {
	a := &API{
		KubeconfigFile: server.CAFile + ".workload.kubeconfig",
		TokenFile:      server.CAFile + ".workload.token",
		server:         server,
		switches:       Switches{PageSize: 500},
	}
	err := a.issueToken()
	if err != nil {
		return nil, err
	}
	if a.URL, err = server.MountApart(a); err != nil {
		return nil, err
	}
	server.Report("apps", func() any { return a.Reports() })
	return a, os.WriteFile(a.KubeconfigFile, server.Kubeconfig(System, a.URL, "tokenFile", a.TokenFile), 0o600)
}

// Name implements [sim.System].
func (*API) Name() string { return System }

// Env implements [sim.System].
func (a *API) Env() map[string]string { return map[string]string{KubeconfigVariable: a.KubeconfigFile} }

// Token is the administrator's present token.
func (a *API) Token() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.token
}

// ExpireTokens implements [sim.System].
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.issueToken(); err != nil {
		log.Printf("rotating the workload cluster's token: %s", err)
	}
}

func (a *API) issueToken() (err error) {
	a.token, err = sim.NewTokenIn(a.TokenFile)
	return err
}

// Switch changes switches from Go.
func (a *API) Switch(change func(*Switches)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.observe()
	change(&a.switches)
}

// SetSwitches implements [sim.System]. The key "apps" replaces every app.
func (a *API) SetSwitches(object []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := struct {
		Switches
		Apps *[]App `json:"apps"`
	}{Switches: a.switches}
	next.Forbidden = slices.Clone(next.Forbidden) // Or the decoder would write into the live list.
	switch err := sim.DecodeStrict(object, &next); {
	case err != nil:
		return err
	case next.PageSize < 1:
		return fmt.Errorf("page_size must be at least 1, not %d", next.PageSize)
	case slices.ContainsFunc(next.Forbidden, func(name string) bool { return !slices.Contains(resources, name) }):
		return fmt.Errorf("forbidden may hold only %v, not %q", resources, next.Forbidden)
	}
	a.observe()
	if next.Apps != nil {
		if err := a.run(nil, *next.Apps); err != nil {
			return err
		}
	}
	a.switches = next.Switches
	return nil
}

// WriteError implements [sim.System].
func (*API) WriteError(w http.ResponseWriter, _ *http.Request, status int, message string) {
	refuse(status, "%s", message).write(w)
}
