package controlplane

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	noCordonLabel = "fleetpool.test/no-cordon"
	// noPodsLabel, with an app's name after it, is on a namespace.
	noPodsLabel = "no-pods.fleetpool.test/"

	policyForm = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [%[2]s], resources: [%[3]s]}]}
  validations: [{expression: %[4]q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`
)

// addPolicies adds the admission policies that the two labels turn on.
func (c *Cluster) addPolicies() {
	c.plane.policies.Do(func() {
		c.plane.Apply(c.tb, fmt.Sprintf(policyForm, "no-cordons", "UPDATE", "nodes", fmt.Sprintf(
			`!object.spec.?unschedulable.orValue(false) || oldObject.spec.?unschedulable.orValue(false) || object.metadata.?labels[?%q].orValue("") != "true"`, noCordonLabel)))
		c.plane.Apply(c.tb, fmt.Sprintf(policyForm, "no-pods", "CREATE", "pods", fmt.Sprintf(
			`namespaceObject.metadata.?labels[?(%q + object.metadata.?labels[?%q].orValue(""))].orValue("") != "true"`, noPodsLabel, appLabel)))
	})
}

func (c *Cluster) label(path, key string, value bool) {
	patch := object{Metadata: metadata{Labels: map[string]string{key: strconv.FormatBool(value)}}}
	assert.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodPatch, path, patch, nil, http.StatusNotFound))
}

// awaitAdmission returns once a dry run of the request is refused, or is not.
func (c *Cluster) awaitAdmission(refused bool, method, path string, body any) {
	acctest.Await(c.tb, "an admission policy to take effect", func() bool {
		return refused == (c.plane.send(c.tb.Context(), method, path+"?dryRun=All", body, nil) != nil)
	})
}

// RefuseCordons has an admission policy refuse to cordon the present Nodes, or allow it again.
func (c *Cluster) RefuseCordons(refused bool) {
	c.tb.Helper()
	c.addPolicies()
	for _, node := range c.Nodes() {
		c.label(nodePath(node.Name), noCordonLabel, refused)
		if refused && !node.Unschedulable {
			c.awaitAdmission(true, http.MethodPatch, nodePath(node.Name), tree{"spec": tree{"unschedulable": true}})
		}
	}
}

func (c *Cluster) refusePods(name string, refused bool) {
	c.tb.Helper()
	c.addPolicies()
	c.label(collection("v1", "", "Namespace")+"/"+c.Name, noPodsLabel+name, refused)
	probe := &app{}
	probe.Name = name
	c.awaitAdmission(refused, http.MethodPost, c.pods.path, probe.object("v1", "Pod", "probe", c.podSpecOf(probe.App)))

	// A controller that has been refused backs off for minutes, unless its object changes.
	touch := object{Metadata: metadata{Annotations: map[string]string{"touched": time.Now().String()}}}
	for _, kind := range []string{"ReplicaSet", "StatefulSet", "DaemonSet"} {
		var owners list[object]
		path := collection("apps/v1", c.Name, kind)
		assert.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodGet, path+"?labelSelector="+appLabel+"="+name, nil, &owners))
		for _, o := range owners.Items {
			assert.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodPatch, path+"/"+o.Metadata.Name, touch, nil))
		}
	}
}

// LeaseAnnotations are those of a Lease that the provider knows as one of the namespace default.
func (c *Cluster) LeaseAnnotations(name string) map[string]string {
	c.tb.Helper()
	var lease object
	assert.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodGet, collection(leaseAPI, c.Name, "Lease")+"/"+name, nil, &lease, http.StatusNotFound))
	return lease.Metadata.Annotations
}

// HoldLease gives that Lease to another job for an hour, or with "" frees it.
func (c *Cluster) HoldLease(name, holder string) {
	c.tb.Helper()
	path := collection(leaseAPI, c.Name, "Lease")
	lease := tree{"metadata": metadata{Name: name}, "spec": tree{"holderIdentity": holder, "leaseDurationSeconds": 3600}}
	assert.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodPost, path, lease, nil, http.StatusConflict))
	assert.NoError(c.tb, c.plane.send(c.tb.Context(), http.MethodPatch, path+"/"+name, lease, nil))
}
