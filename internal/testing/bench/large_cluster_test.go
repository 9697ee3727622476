package bench

import (
	"bufio"
	"cmp"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	podsPerNode, replicasPerApp, appsPerNamespace = 30, 10, 50
	// One Node in ten is in a pool that rotates.
	rotatingShare, rotatingPools = 10, 20
)

// largeCluster serves the lists of a cluster that never changes, and makes each page as it is asked for.
// It costs less than a real server would, so what is measured is nearly all the client's.
type largeCluster struct {
	nodes      int
	kubeconfig string
	podLists   atomic.Int64
}

func startLargeCluster(b *testing.B, nodes int) *largeCluster {
	c := &largeCluster{nodes: nodes, kubeconfig: filepath.Join(b.TempDir(), "kubeconfig")}
	server := httptest.NewTLSServer(c)
	b.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(b, os.WriteFile(c.kubeconfig, acctest.Kubeconfig(server.URL, authority, "token"), 0o600))
	return c
}

var discovery = map[string]string{
	"/version": `{"major": "1", "minor": "34", "gitVersion": "v1.34.3"}`,
	"/api":     `{"kind": "APIVersions", "versions": ["v1"]}`,
	"/apis":    `{"kind": "APIGroupList", "apiVersion": "v1", "groups": []}`,
	"/api/v1":  `{"kind": "APIResourceList", "groupVersion": "v1", "resources": [{"name": "pods", "namespaced": true, "kind": "Pod", "verbs": ["list"]}]}`,
}

func (c *largeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	query := r.URL.Query()
	if text, fixed := discovery[r.URL.Path]; fixed {
		fmt.Fprint(w, text)
		return
	}
	if query.Has("watch") {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	}

	apps := c.nodes * podsPerNode / replicasPerApp
	kind, count, item := "", 0, c.node
	switch path.Base(r.URL.Path) {
	case "nodes":
		kind, count = "Node", c.nodes
	case "pods":
		kind, count, item = "Pod", c.nodes*podsPerNode, c.pod
		if query.Get("continue") == "" {
			c.podLists.Add(1)
		}
	case "deployments":
		kind, count, item = "Deployment", apps, func(i int) string { return fmt.Sprintf(deploymentForm, i, i/appsPerNamespace) }
	case "replicasets":
		kind, count, item = "ReplicaSet", apps, func(i int) string { return fmt.Sprintf(replicaSetForm, i, i/appsPerNamespace) }
	case "poddisruptionbudgets":
		kind, count, item = "PodDisruptionBudget", apps, func(i int) string { return fmt.Sprintf(budgetForm, i, i/appsPerNamespace) }
	}
	from, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	to, next := min(count, from+cmp.Or(limit, count)), ""
	if to < count {
		next = strconv.Itoa(to)
	}
	page := bufio.NewWriterSize(w, 1<<16)
	fmt.Fprintf(page, `{"kind": "%sList", "apiVersion": "v1", "metadata": {"resourceVersion": "1", "continue": %q}, "items": [`, kind, next)
	for i := from; i < to; i++ {
		if i > from {
			fmt.Fprint(page, ",")
		}
		fmt.Fprint(page, item(i))
	}
	fmt.Fprint(page, "]}")
	_ = page.Flush() // The client reports a reply that is cut short.
}

func (c *largeCluster) node(i int) string {
	pool := "theirs"
	if i%rotatingShare == 0 {
		pool = fmt.Sprint("pool-", i/rotatingShare%rotatingPools)
	}
	return fmt.Sprintf(nodeForm, i, pool, i%3)
}

// pod gives a third of the apps anti-affinity, and a third a spread over the zones.
func (c *largeCluster) pod(i int) string {
	app := i / replicasPerApp
	rules := []string{"", antiAffinityForm, spreadForm}[app%3]
	if rules != "" {
		rules = fmt.Sprintf(rules, app)
	}
	return fmt.Sprintf(podForm, i, app, app/appsPerNamespace, i%c.nodes, 100+app%200, rules)
}

const (
	nodeForm = `{"metadata": {"name": "node-%[1]d", "uid": "node-%[1]d", "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"kubernetes.io/hostname": "node-%[1]d",
"vks.vmware.com/nodepool": "%[2]s", "topology.kubernetes.io/zone": "zone-%[3]d", "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}},
"status": {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}}`
	deploymentForm = `{"metadata": {"name": "app-%d", "namespace": "team-%d"}, "spec": {"replicas": 10}}`
	replicaSetForm = `{"metadata": {"name": "app-%[1]d-5d9c8b7f6", "namespace": "team-%[2]d",
"ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "app-%[1]d", "controller": true}]}, "spec": {"replicas": 10}}`
	budgetForm = `{"metadata": {"name": "app-%[1]d", "namespace": "team-%[2]d"}, "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "app-%[1]d"}}},
"status": {"disruptionsAllowed": 1, "currentHealthy": 10, "desiredHealthy": 9, "expectedPods": 10}}`
	antiAffinityForm = `"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "app-%d"}}}]}},`
	spreadForm       = `"topologySpreadConstraints": [{"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "app-%d"}}}],`
	podForm          = `{"metadata": {"name": "app-%[2]d-5d9c8b7f6-%[1]d", "generateName": "app-%[2]d-5d9c8b7f6-", "namespace": "team-%[3]d", "uid": "00000000-0000-4000-8000-%012[1]d",
"resourceVersion": "1", "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"app": "app-%[2]d", "pod-template-hash": "5d9c8b7f6"},
"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app-%[2]d-5d9c8b7f6", "uid": "set-%[2]d", "controller": true, "blockOwnerDeletion": true}]},
"spec": {%[6]s "nodeName": "node-%[4]d", "restartPolicy": "Always", "schedulerName": "default-scheduler", "serviceAccountName": "default", "priority": 0, "dnsPolicy": "ClusterFirst",
"containers": [{"name": "app", "image": "registry.example.com/app-%[2]d:1.2.3", "imagePullPolicy": "IfNotPresent", "ports": [{"containerPort": 8080, "protocol": "TCP"}],
"env": [{"name": "LOG_LEVEL", "value": "info"}, {"name": "PORT", "value": "8080"}], "resources": {"requests": {"cpu": "%[5]dm", "memory": "512Mi"}, "limits": {"memory": "512Mi"}},
"readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 10}, "volumeMounts": [{"name": "kube-api-access", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]}],
"volumes": [{"name": "kube-api-access", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}, {"configMap": {"name": "kube-root-ca.crt"}}]}}],
"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300},
{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}]},
"status": {"phase": "Running", "hostIP": "10.0.0.1", "podIP": "10.1.0.1", "qosClass": "Burstable", "startTime": "2026-01-01T00:00:00Z",
"conditions": [{"type": "Initialized", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}, {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:05Z"},
{"type": "ContainersReady", "status": "True", "lastTransitionTime": "2026-01-01T00:00:05Z"}, {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}],
"containerStatuses": [{"name": "app", "ready": true, "started": true, "restartCount": 0, "image": "registry.example.com/app-%[2]d:1.2.3", "state": {"running": {"startedAt": "2026-01-01T00:00:02Z"}}}]}}`
)
