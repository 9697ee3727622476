package pf9

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	addonAPI     = "sunpike.platform9.com/v1alpha2"
	clusterLabel = "sunpike.pf9.io/cluster"
)

// Addon is the server's copy of an add-on.
type Addon struct {
	Version, Phase string
	Params         map[string]string
	Deleting       bool
}

type addon struct {
	Addon
	progress
	object, failure string
}

type addonKind struct {
	versionKey, version string
	preinstalled        bool
	// params are the required ones, with the values that a preinstalled add-on gets.
	params map[string]string
}

var addonKinds = map[string]addonKind{
	"coredns":              {"coredns", "1.11.1", true, map[string]string{"dnsMemoryLimit": "170Mi", "dnsDomain": "cluster.local"}},
	"kubernetes-dashboard": {"dashboard", "2.7.0", true, nil},
	"metrics-server":       {"metricsserver", "0.6.4", true, map[string]string{"metricsCpuLimit": "100m", "metricsMemoryLimit": "300Mi"}},
	"monitoring":           {"monitoring", "0.68.0", true, map[string]string{"retentionTime": "7d"}},
	"metallb":              {"metallb", "0.14.2", false, map[string]string{"MetallbIpRange": ""}},
	"kubevirt":             {"kubevirtaddon", "1.0.0", false, nil},
	"luigi":                {"luigi", "0.5.4", false, nil},
	"metal3":               {"metal3", "1.1.1", false, map[string]string{"Metal3DhcpInterface": "", "Metal3DhcpRange": "", "Metal3DhcpGateway": ""}},
}

func (a *API) getAddonVersions(*call) reply {
	versions := Fields{}
	for name, kind := range addonKinds {
		if name == "kubevirt" && a.switches.ShortKubevirtKey {
			kind.versionKey = name
		}
		versions[kind.versionKey] = kind.version
	}
	return ok(versions)
}

func (a *API) addDefaults(c *cluster) {
	for name, kind := range addonKinds {
		if !kind.preinstalled || c.addons[name] != nil {
			continue
		}
		c.addons[name] = &addon{Addon: Addon{Version: kind.version, Params: maps.Clone(kind.params)}, progress: enter(working), object: c.id + "-" + name}
		// Nobody asked for these, so nobody has to watch them install.
		c.addons[name].seen = true
		if name == "monitoring" {
			c.addons[name].object = "mon-" + c.id // Not every name starts with the cluster's ID.
		}
	}
}

// stepAddons is the operator, which runs inside the cluster and so needs a master.
func (a *API) stepAddons(c *cluster, reading bool) {
	if !c.defaultsAt.IsZero() && time.Now().After(c.defaultsAt) {
		c.defaultsAt = time.Time{}
		a.addDefaults(c)
	}
	for name, x := range c.addons {
		if x.stage == idle || !slices.ContainsFunc(a.masters(c), func(n *Node) bool { return n.Status == "ok" && n.Version != "" }) {
			continue
		}
		x.step(a, reading, a.holds(sim.NeverReady, name))
		switch {
		case x.stage == stale:
		case x.stage == working && x.Deleting:
			x.Phase = "Uninstalling"
		case x.stage == working:
			x.Phase = "Installing"
		case x.failure != "" && x.Deleting:
			x.Phase = "UninstallAddonError"
		case x.failure != "":
			x.Phase = "InstallAddonError"
		case x.Deleting:
			delete(c.addons, name)
		default:
			x.Phase = "Installed"
		}
	}
}

func (a *API) startAddon(name string, x *addon) {
	x.progress, x.failure = enter(stale), ""
	for param := range addonKinds[name].params {
		if x.Params[param] == "" && !x.Deleting {
			x.failure = "parameter " + param + " is missing"
		}
	}
	if reason, fails := a.server.TakeFailure(System, name); fails {
		x.failure = reason
	}
}

type param struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type addonBody struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		ClusterID string `json:"clusterID"`
		Type      string `json:"type"`
		Version   string `json:"version"`
		Watch     bool   `json:"watch"`
		Override  struct {
			Params []param `json:"params"`
		} `json:"override"`
	} `json:"spec"`
}

func (b addonBody) params() map[string]string {
	params := map[string]string{}
	for _, p := range b.Spec.Override.Params {
		params[p.Name] = p.Value
	}
	return params
}

func addonView(c *cluster, name string, x *addon) Fields {
	metadata := Fields{"name": x.object, "namespace": "default", "labels": Fields{clusterLabel: c.id, "type": name}}
	if x.Deleting {
		metadata["deletionTimestamp"] = x.since.UTC().Format(time.RFC3339)
	}
	override, status := Fields{}, Fields{"lastChecked": nil}
	var params []param
	for _, key := range slices.Sorted(maps.Keys(x.Params)) {
		params = append(params, param{Name: key, Value: x.Params[key]})
		override["params"] = params
	}
	if x.Phase != "" {
		status["phase"] = x.Phase
	}
	if x.Phase == "Installed" {
		status["healthy"] = true
	}
	if strings.HasSuffix(x.Phase, "Error") {
		status["message"] = x.failure
	}
	return Fields{
		"apiVersion": addonAPI, "kind": "ClusterAddon", "metadata": metadata, "status": status,
		"spec": Fields{"clusterID": c.id, "type": name, "version": x.Version, "watch": true, "override": override},
	}
}

func (a *API) listAddons(r *call) reply {
	selector := r.URL.Query().Get("labelSelector")
	id, selects := strings.CutPrefix(selector, clusterLabel+"=")
	if !selects && (selector != "" || a.switches.SelectorRequired) {
		return refuse("labelSelector must be %s=ID", clusterLabel)
	}
	items := []Fields{}
	for _, c := range a.clusters {
		if c.project == r.project && (!selects || c.id == id) {
			a.stepAddons(c, true)
			for _, name := range slices.Sorted(maps.Keys(c.addons)) {
				items = append(items, addonView(c, name, c.addons[name]))
			}
		}
	}
	return ok(Fields{"apiVersion": addonAPI, "kind": "ClusterAddonList", "items": items})
}

func (a *API) createAddon(r *call) reply {
	var body addonBody
	if err := decode(r.Request, &body); err != nil {
		return refuse("%s", err)
	}
	spec, labels := body.Spec, body.Metadata.Labels
	c := a.visible(r.project, spec.ClusterID)
	switch _, known := addonKinds[spec.Type]; {
	case body.APIVersion != addonAPI || body.Kind != "ClusterAddon" || body.Metadata.Name == "" || body.Metadata.Namespace != "default":
		return refuse("the body is not a ClusterAddon in namespace default")
	case c == nil || !known || spec.Version == "" || labels[clusterLabel] != spec.ClusterID || labels["type"] != spec.Type:
		return fail(http.StatusUnprocessableEntity, "an add-on needs a cluster, a known type, a version and labels to match")
	case c.addons[spec.Type] != nil:
		return fail(http.StatusConflict, "clusteraddons %q already exists", body.Metadata.Name)
	}
	x := &addon{Addon: Addon{Version: spec.Version, Params: body.params()}, object: body.Metadata.Name}
	c.addons[spec.Type] = x
	a.startAddon(spec.Type, x)
	return reply{status: http.StatusCreated, body: addonView(c, spec.Type, x)}
}

// withAddon changes the add-on that the path names, and sets the operator to work on it.
func (a *API) withAddon(r *call, change func(*addon)) reply {
	for _, c := range a.clusters {
		for name, x := range c.addons {
			if c.project == r.project && x.object == r.PathValue("addon") {
				change(x)
				a.startAddon(name, x)
				return ok(addonView(c, name, x))
			}
		}
	}
	return fail(http.StatusNotFound, "clusteraddons %q not found", r.PathValue("addon"))
}

func (a *API) patchAddon(r *call) reply {
	var body addonBody
	if r.Header.Get("Content-Type") != "application/merge-patch+json" {
		return fail(http.StatusUnsupportedMediaType, "the body must be a merge patch")
	}
	if err := decode(r.Request, &body); err != nil {
		return refuse("%s", err)
	}
	if body.Spec.Version == "" {
		return fail(http.StatusUnprocessableEntity, "spec.version is required")
	}
	return a.withAddon(r, func(x *addon) {
		x.Version = body.Spec.Version
		if body.Spec.Override.Params != nil {
			x.Params = body.params()
		}
	})
}

func (a *API) deleteAddon(r *call) reply {
	return a.withAddon(r, func(x *addon) { x.Deleting = true })
}
