package tmc

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
)

const (
	defaultClass = "tanzukubernetescluster"
	// releaseVariable is one that the server adds and no class lists.
	releaseVariable = "TKR_DATA"
)

// Class is a ClusterClass. Every provisioner offers every class.
type Class struct {
	Name      string
	Workers   []string
	Variables []ClassVariable
}

// ClassVariable declares a variable, with its OpenAPI schema as JSON.
type ClassVariable struct {
	Name     string
	Required bool
	Schema   string
}

func builtinClasses() []Class {
	const (
		text    = `{"type":"string"}`
		name    = `{"type":"string","minLength":1,"pattern":"^[a-z0-9][-a-z0-9.]*$"}`
		labels  = `{"type":"array","items":{"type":"object","properties":{"key":` + text + `,"value":` + text + `}}}`
		effect  = `{"type":"string","enum":["NoSchedule","PreferNoSchedule","NoExecute"]}`
		taints  = `{"type":"array","items":{"type":"object","required":["key","effect"],"properties":{"key":` + text + `,"value":` + text + `,"effect":` + effect + `}}}`
		open    = `{"type":"object","x-kubernetes-preserve-unknown-fields":true}`
		renewal = `{"type":"object","properties":{"activate":{"type":"boolean","default":true},"daysBefore":{"type":"integer","default":90,"minimum":7}}}`
		machine = `{"type":"object","properties":{"network":` + open + `,"machine":{"type":"object","properties":{` +
			`"numCPUs":{"type":"integer","default":2},"memoryMiB":{"type":"integer","default":8192},"diskGiB":{"type":"integer","default":40}}}}}`
	)
	volumes := func(capacity string) string {
		return `{"type":"array","items":{"type":"object","properties":{"name":` + text + `,"mountPath":` + text + `,"storageClass":` + text + `,"capacity":` + capacity + `}}}`
	}
	return []Class{
		{Name: defaultClass, Workers: []string{"node-pool"}, Variables: []ClassVariable{
			{"vmClass", true, name}, {"storageClass", true, name}, {"defaultStorageClass", false, text}, {"ntp", false, text},
			{"defaultVolumeSnapshotClass", false, text}, {"storageClasses", false, `{"type":"array","items":` + text + `}`},
			{"controlPlaneCertificateRotation", false, renewal},
			{"nodePoolLabels", false, labels}, {"nodePoolTaints", false, taints},
			{"nodePoolVolumes", false, volumes(`{"type":"object","properties":{"storage":` + text + `}}`)},
		}},
		{Name: "tkg-vsphere-default-v1.1.0", Workers: []string{"tkg-worker"}, Variables: []ClassVariable{
			{"vcenter", true, open}, {"identityRef", false, open}, {"user", false, open}, {"network", false, open},
			{"nodePoolLabels", false, labels}, {"controlPlane", false, machine}, {"worker", false, machine},
			{"aviAPIServerHAProvider", false, `{"type":"boolean"}`}, {"vipNetworkInterface", false, text}, {"controlPlaneCertificateRotation", false, renewal},
		}},
		{Name: "builtin-generic-v3.2.0", Workers: []string{"node-pool"}, Variables: []ClassVariable{
			{"vmClass", true, name}, {"storageClass", true, name}, {"volumes", false, volumes(text)},
			{"node", false, `{"type":"object","properties":{"labels":{"type":"object","additionalProperties":` + text + `},"taints":` + taints + `}}`},
		}},
	}
}

func (a *API) class(name string) Class {
	if i := slices.IndexFunc(a.classes, func(c Class) bool { return c.Name == name }); i >= 0 {
		return a.classes[i]
	}
	return Class{}
}

func (a *API) listClasses(r *http.Request) (any, *failure) {
	type object = map[string]any
	var docs []object
	for _, class := range a.classes {
		if !matches(r.URL.Query().Get("searchScope.name"), class.Name) {
			continue
		}
		var variables []object
		for _, v := range class.Variables {
			raw := []byte(`{"openAPIV3Schema":` + v.Schema + `}`)
			variables = append(variables, object{"name": v.Name, "required": v.Required, "schema": object{"template": object{"raw": raw}}})
		}
		docs = append(docs, object{
			"fullName": ClusterName{ManagementCluster: r.PathValue("management"), Provisioner: r.PathValue("provisioner"), Name: class.Name},
			"spec":     object{"workersClasses": class.Workers, "variables": variables},
		})
	}
	return listReply(a, r, "clusterClasses", docs)
}

func (c Class) declares(name string) (ClassVariable, bool) {
	if i := slices.IndexFunc(c.Variables, func(v ClassVariable) bool { return v.Name == name }); i >= 0 {
		return c.Variables[i], true
	}
	return ClassVariable{}, false
}

func named(variables []Variable, name string) int {
	return slices.IndexFunc(variables, func(v Variable) bool { return v.Name == name })
}

func (c Class) checkNames(variables []Variable) *failure {
	for i, v := range variables {
		if _, ok := c.declares(v.Name); !ok && v.Name != releaseVariable {
			return fail(invalidArgument, "variable %q is not defined in ClusterClass %q", v.Name, c.Name)
		}
		if named(variables, v.Name) != i {
			return fail(invalidArgument, "variable %q is set twice", v.Name)
		}
	}
	return nil
}

func (a *API) checkTopology(t Topology) *failure {
	class := a.class(cmp.Or(t.Class, defaultClass))
	switch {
	case class.Name == "":
		return fail(notFound, "ClusterClass %q not found", t.Class)
	case t.Version == "":
		return fail(invalidArgument, "version is required")
	case t.ControlPlane.Replicas < 1:
		return fail(invalidArgument, "controlPlane.replicas must be at least 1")
	case len(t.Pools) > 0:
		return fail(invalidArgument, "pools have routes of their own")
	}
	for _, v := range class.Variables {
		if v.Required && named(t.Variables, v.Name) < 0 {
			return fail(invalidArgument, "required variable %q is missing", v.Name)
		}
	}
	return cmp.Or(class.checkNames(t.Variables), class.checkNames(t.ControlPlane.Overrides), checkCIDRs(slices.Concat(t.Network.Pods.Blocks, t.Network.Services.Blocks)))
}

var defaultImage = Image{Name: "photon", Version: "3", Arch: "amd64"}

// fillTopology adds what the server chooses, again after every write.
func (a *API) fillTopology(t *Topology) {
	t.Class, t.ControlPlane.Image = cmp.Or(t.Class, defaultClass), cmp.Or(t.ControlPlane.Image, defaultImage)
	t.Network.Domain = cmp.Or(t.Network.Domain, "cluster.local")
	if len(t.Network.Pods.Blocks) == 0 {
		t.Network.Pods.Blocks = []string{"192.168.0.0/16"}
	}
	if len(t.Network.Services.Blocks) == 0 {
		t.Network.Services.Blocks = []string{"10.96.0.0/12"}
	}
	if !slices.ContainsFunc(t.Addons, func(addon Addon) bool { return addon.Type == "cni" }) {
		t.Addons = append(t.Addons, Addon{Type: "cni", Provider: "antrea"})
	}

	class := a.class(t.Class)
	added := []Variable{{Name: releaseVariable, Value: map[string]any{"release": t.Version}}}
	if _, ok := class.declares("ntp"); ok {
		added = append(added, Variable{Name: "ntp", Value: "time.supervisor.invalid"})
	}
	for _, v := range added {
		if named(t.Variables, v.Name) < 0 {
			t.Variables = append(t.Variables, v)
		}
	}
	class.fill(t.Variables)
	class.fill(t.ControlPlane.Overrides)
}

// shape is as much of a schema as its defaults need.
type shape struct {
	Default    any              `json:"default"`
	Properties map[string]shape `json:"properties"`
	Items      *shape           `json:"items"`
}

// fill puts the class's defaults into each value, and sorts the variables.
func (c Class) fill(variables []Variable) {
	for _, v := range variables {
		var s shape
		if declared, ok := c.declares(v.Name); ok && json.Unmarshal([]byte(declared.Schema), &s) == nil {
			s.fill(v.Value)
		}
	}
	slices.SortFunc(variables, func(a, b Variable) int { return cmp.Compare(a.Name, b.Name) })
}

func (s shape) fill(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			cmp.Or(s.Items, &shape{}).fill(item)
		}
	case map[string]any:
		for key, field := range s.Properties {
			if value[key] == nil && field.Default != nil {
				value[key] = field.Default
			}
			field.fill(value[key])
		}
	}
}

func sampleTopology() Topology {
	t := Topology{
		Version:   "v1.26.5+vmware.2-fips.1-tkg.1",
		Variables: []Variable{{Name: "vmClass", Value: "best-effort-small"}, {Name: "storageClass", Value: "standard"}},
	}
	t.ControlPlane.Replicas = 1
	return t
}
