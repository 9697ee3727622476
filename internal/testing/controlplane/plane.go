// Package controlplane joins the simulator's machines to a real Kubernetes control
// plane. Only the kubelet is a fake: the API server, RBAC, the scheduler and the
// controllers of workloads, budgets and Nodes are Kubernetes's own.
package controlplane

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// Roles is a set of the ClusterRoles in examples/nodes/rbac.yaml. A login has those and nothing more.
type Roles int

// The roles, in the order of roleNames.
const (
	Readiness Roles = 1 << iota
	Drain
	ROSAClassic
	StartFirst

	AllRoles = Readiness | Drain | ROSAClassic | StartFirst
)

var roleNames = []string{"fleetpool-nodes", "fleetpool-drain", "fleetpool-rosa-classic", "fleetpool-start-first"}

const (
	leaseAPI         = "coordination.k8s.io/v1"
	machineAPI       = "machine.openshift.io/v1beta1"
	machineNamespace = "openshift-machine-api"

	bindingForm = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: %[1]s}]`

	roleBindingForm = `apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: fleetpool-drain}]`

	namespaceForm = "{apiVersion: v1, kind: Namespace, metadata: {name: %s}}"

	// machineKindForm stands in for OpenShift's CRDs. Only metadata ties a Node to its pool.
	machineKindForm = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.machine.openshift.io}
spec:
  group: machine.openshift.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
)

// Plane is a control plane, which parallel tests can share through [Plane.Join].
type Plane struct {
	*acctest.Kubernetes

	ended    func() bool
	tokens   map[Roles]string
	clusters atomic.Int32
	// censuses has a [*census] for each simulator.
	censuses sync.Map
	// leaseRoles are the documented Roles of the namespace default, and their bindings, in no namespace.
	leaseRoles []string
	policies   sync.Once
}

// User is the name of the login that has these roles.
func (r Roles) User() string { return fmt.Sprint("terraform-", int(r)) }

// Start starts a control plane that lives as long as the test. It costs about 450 MiB.
func Start(tb testing.TB) *Plane {
	tb.Helper()
	p := start(tb)
	p.StartControllers(tb)
	return p
}

// StartWithoutControllers is [Start] for a test that needs Nodes and no pods.
func StartWithoutControllers(tb testing.TB) *Plane {
	tb.Helper()
	return start(tb, "TaintNodesByCondition") // Only a controller would lift that plugin's taint from a new Node.
}

func start(tb testing.TB, withoutPlugins ...string) *Plane {
	tb.Helper()
	ctx := tb.Context()
	p := &Plane{tokens: map[Roles]string{}, ended: func() bool { return ctx.Err() != nil }}
	var users []acctest.KubernetesUser
	for roles := range AllRoles + 1 {
		user := acctest.KubernetesUser{Token: rand.Text(), Name: roles.User(), Groups: []string{"terraform"}}
		for bit, name := range roleNames {
			if roles&(1<<bit) != 0 {
				user.Groups = append(user.Groups, name)
			}
		}
		users, p.tokens[roles] = append(users, user), user.Token
	}
	p.Kubernetes = acctest.StartKubernetesWithout(tb, withoutPlugins, users...)

	documented, err := os.ReadFile(filepath.Join(acctest.Root(), "examples", "nodes", "rbac.yaml"))
	require.NoError(tb, err)
	p.applyRoles(tb, string(documented))
	for _, name := range roleNames {
		p.Apply(tb, fmt.Sprintf(bindingForm, name))
	}
	p.Apply(tb, fmt.Sprintf(namespaceForm, machineNamespace))
	for _, kind := range []string{"Machine", "MachineSet"} {
		p.Apply(tb, fmt.Sprintf(machineKindForm, kind, plural(kind)))
		acctest.Await(tb, "the kind "+kind, func() bool {
			return p.send(tb.Context(), http.MethodGet, collection(machineAPI, machineNamespace, kind), nil, nil) == nil
		})
	}
	return p
}

// applyRoles gives each Role, which is for the Lease, to the logins that may drain.
func (p *Plane) applyRoles(tb testing.TB, text string) {
	tb.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		var o object
		require.NoError(tb, yaml.Unmarshal([]byte(document), &o))
		if o.Kind != "Role" {
			p.Apply(tb, document)
			continue
		}
		require.Equal(tb, "default", o.Metadata.Namespace)
		p.leaseRoles = append(p.leaseRoles, strings.Replace(document, "  namespace: default\n", "", 1), fmt.Sprintf(roleBindingForm, o.Metadata.Name))
	}
	p.grantLease(tb, "default")
}

func (p *Plane) grantLease(tb testing.TB, namespace string) {
	tb.Helper()
	for _, document := range p.leaseRoles {
		p.apply(tb, namespace, document)
	}
}

// Apply creates or updates the objects of a YAML text, none of which is in a namespace.
func (p *Plane) Apply(tb testing.TB, yaml string) {
	tb.Helper()
	p.apply(tb, "", yaml)
}

func (p *Plane) apply(tb testing.TB, namespace, text string) {
	tb.Helper()
	for document := range strings.SplitSeq(text, "\n---\n") {
		var o object
		require.NoError(tb, yaml.Unmarshal([]byte(document), &o))
		path := collection(o.APIVersion, namespace, o.Kind) + "/" + o.Metadata.Name
		p.Must(tb, http.MethodPatch, path+"?fieldManager=test&force=true", "application/apply-patch+yaml", document)
	}
}

func plural(kind string) string {
	return strings.Replace(strings.ToLower(kind)+"s", "policys", "policies", 1)
}

func collection(apiVersion, namespace, kind string) string {
	path := "/apis/" + apiVersion
	if apiVersion == "v1" {
		path = "/api/v1"
	}
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + plural(kind)
}

// send makes one request as the administrator. A PATCH is a merge patch. Any status in accepted is no error.
func (p *Plane) send(ctx context.Context, method, path string, body, reply any, accepted ...int) error {
	text, contentType := "", "application/json"
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	status, answer, err := p.Do(ctx, method, path, contentType, text)
	switch {
	case err != nil, slices.Contains(accepted, status):
		return err
	case status/100 != 2:
		return fmt.Errorf("%s %s: %d %s", method, path, status, cmp.Or(string(answer), "with no body"))
	case reply != nil:
		return json.Unmarshal(answer, reply)
	}
	return nil
}
