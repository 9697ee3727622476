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

// Switches are what differs between clusters.
type Switches struct {
	// NodesLinger is how long the Node of a machine that is gone stays, as Ready as it was.
	NodesLinger sim.Duration `json:"nodes_linger"`
	// Forbidden is what no user may do: anything with a resource ("leases"), one verb ("nodes/patch"), or "pods/eviction".
	Forbidden []string `json:"forbidden"`
	// PageSize is the longest page of a list that has a limit.
	PageSize int `json:"page_size"`
	// RefuseCordons is an admission policy that answers 422 to a cordon.
	RefuseCordons bool `json:"refuse_cordons"`
	// WatchLag is how long a change takes to reach a watch.
	WatchLag sim.Duration `json:"watch_lag"`
}

// API is the simulated cluster.
type API struct {
	// URL shows the Nodes of every system. [sim.Server.ClusterURL] shows those of one cluster.
	URL string
	// KubeconfigFile points at URL. Its user reads TokenFile, which is rewritten when the token expires.
	KubeconfigFile, TokenFile string

	server   *sim.Server
	name     string
	machines func() []sim.Machine

	mu       sync.Mutex
	switches Switches
	token    string
	// members are by machine ID, and nil until someone takes an interest in the cluster.
	members  map[string]*member
	apps     []*app
	leases   map[string]Lease
	serial   int
	store    store
	watches  watches
	departed func(Departure)
}

// Mount serves the cluster on a port of its own, and writes its files beside the server's CA file.
func Mount(server *sim.Server) (*API, error) {
	a, err := mount(server, System, server.Machines)
	if err != nil {
		return nil, err
	}
	server.Report("apps", func() any { return a.Reports() })
	return a, nil
}

// MountOther serves a second cluster, for a kubeconfig that points at the wrong one. Its two Nodes are of no system.
func MountOther(server *sim.Server) (*API, error) {
	var machines []sim.Machine
	for _, id := range []string{"i-0ffffffffffffff01", "i-0ffffffffffffff02"} {
		machines = append(machines, sim.Machine{
			ID: id, Cluster: "other", NodeName: sim.PrivateDNSName(id, "us-east-1"), ProviderID: "aws:///us-east-1a/" + id, Zone: "us-east-1a",
		})
	}
	return mount(server, "other_"+System, func() []sim.Machine { return machines })
}

func mount(server *sim.Server, name string, machines func() []sim.Machine) (*API, error) {
	a := &API{
		KubeconfigFile: server.CAFile + "." + name + ".kubeconfig",
		TokenFile:      server.CAFile + "." + name + ".token",
		server:         server,
		name:           name,
		machines:       machines,
		switches:       Switches{PageSize: 500},
		leases:         map[string]Lease{},
		store:          newStore(),
		departed:       func(Departure) {},
	}
	err := a.issueToken()
	if err != nil {
		return nil, err
	}
	if a.URL, err = server.MountApart(a); err != nil {
		return nil, err
	}
	return a, os.WriteFile(a.KubeconfigFile, server.Kubeconfig(name, a.URL, "tokenFile", a.TokenFile), 0o600)
}

// Name implements [sim.System].
func (a *API) Name() string { return a.name }

// Env implements [sim.System].
func (a *API) Env() map[string]string {
	if a.name != System {
		return nil
	}
	return map[string]string{KubeconfigVariable: a.KubeconfigFile}
}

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
	}
	if err := checkForbidden(next.Forbidden); err != nil {
		return err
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
