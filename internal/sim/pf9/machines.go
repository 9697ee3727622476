package pf9

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// Machines implements [sim.MachineSource]. Only its name ties a Node to a host.
func (a *API) Machines() (all []sim.Machine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.advance()
	for _, n := range a.nodes {
		if n.cluster != nil && !n.joining {
			all = append(all, n.machine())
		}
	}
	return all
}

func (n *Node) machine() sim.Machine {
	c := n.cluster
	m := sim.Machine{
		ID: fmt.Sprint(c.id, "/", n.ID, "/", n.cleanAt.UnixNano()), System: System, Cluster: c.id, Aliases: []string{c.name(), n.ID, n.Name, n.IP},
		NodeName: n.IP, Labels: map[string]string{"node-role.kubernetes.io/worker": ""},
	}
	if slices.Contains([]string{"true", "1"}, asText(c.row["useHostname"])) {
		m.NodeName = n.Name
	}
	if n.Master {
		m.Labels, m.ControlPlane = map[string]string{"node-role.kubernetes.io/master": ""}, true
	}
	if n.Silent || n.Status == "failed" {
		m.Trouble = sim.KubeletSilent
	}
	return m
}

// AcceptsLogin implements [sim.KubeconfigSource] for a certificate, a Keystone token and a password.
func (a *API) AcceptsLogin(id string, r *http.Request) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.clusters, func(c *cluster) bool { return c.id == id })
	if i < 0 {
		return false
	}
	bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if t, known := a.tokens[bearer]; known {
		return t.project == a.clusters[i].project && time.Now().Before(t.expires)
	}
	var login struct{ Username, Password string }
	if text, err := base64.StdEncoding.DecodeString(bearer); err == nil && json.Unmarshal(text, &login) == nil {
		return login.Username == Username && login.Password == Password
	}
	return len(r.TLS.VerifiedChains) > 0
}
