package tmc

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
)

// AgentNamespace is where the attach manifest puts its objects.
const AgentNamespace = "vmware-system-tmc"

// manifest has what makes a real one hard to apply: an object whose namespace,
// and one whose kind, come earlier in the same file.
const manifest = `---
# Connects the cluster to the simulator.
apiVersion: v1
kind: Namespace
metadata:
  name: %[1]s
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agents.sim.fleetpool.example
spec:
  group: sim.fleetpool.example
  scope: Cluster
  names: {kind: Agent, plural: agents}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}
---
apiVersion: sim.fleetpool.example/v1
kind: Agent
metadata:
  name: tmc
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
  namespace: %[1]s
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: agent
  namespace: %[1]s
data:
  uid: %[2]q
  proxy: %[3]q
  registry: %[4]q
---
`

func (a *API) installerLink(c *cluster) string {
	return a.server.URL + "/installer?" + url.Values{"id": {c.doc.Meta.UID}, "source": {"attach"}}.Encode()
}

// serveInstaller needs no login, and knows of no proxy or registry.
func (a *API) serveInstaller(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.allClusters() {
		if c.kind == KindAttached && c.doc.Meta.UID == r.URL.Query().Get("id") {
			w.Header().Set("Content-Type", "application/yaml")
			fmt.Fprint(w, a.handOutManifest(c, ClusterSpec{}))
			return
		}
	}
	fail(notFound, "no such installer").write(w)
}

func (a *API) getManifest(r *http.Request) (any, *failure) {
	name := clusterIn(r, "fullName")
	c := a.findCluster(name)
	if c == nil || c.kind != KindAttached {
		return nil, clusterNotFound(name)
	}
	return map[string]string{"manifest": a.handOutManifest(c, c.doc.Spec)}, nil
}

func (a *API) handOutManifest(c *cluster, spec ClusterSpec) string {
	if !a.switches.ManualConnect {
		a.connect(c)
	}
	return fmt.Sprintf(manifest, AgentNamespace, c.doc.Meta.UID, spec.Proxy, spec.Registry)
}

// Connect stands in for the agent of an attached cluster calling home.
func (a *API) Connect(name ClusterName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.connect(a.findCluster(name))
}

func (a *API) connect(c *cluster) {
	if c.unconnected && c.work != deleting {
		c.unconnected = false
		a.begin(&c.progress, "PROCESSING")
	}
}

func (a *API) getKubeconfig(r *http.Request) (any, *failure) {
	name := clusterIn(r, "fullName")
	v := a.readCluster(a.findCluster(name))
	if cli := r.URL.Query().Get("cli"); cli != "TANZU_CLI" && cli != "TMC_CLI" {
		return nil, fail(invalidArgument, "cli must be TANZU_CLI or TMC_CLI")
	}
	if v == nil {
		return nil, clusterNotFound(name)
	}
	status := cmp.Or(a.switches.KubeconfigStatus, phaseReady)
	if v.status.Phase == "CREATING" || v.status.Phase == "PENDING" {
		status = v.status.Phase
	}
	if status != phaseReady {
		return map[string]string{"status": status, "msg": "the cluster's login service is not up"}, nil
	}
	endpoint := "https://" + name.Name + ".invalid:6443"
	config := fmt.Sprintf("apiVersion: v1\nkind: Config\nclusters:\n  - name: %q\n    cluster:\n      server: %q\n", name.Name, endpoint)
	return map[string]string{"status": status, "endpoint": endpoint, "kubeconfig": base64.StdEncoding.EncodeToString([]byte(config))}, nil
}
