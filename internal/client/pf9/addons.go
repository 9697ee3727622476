package pf9

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	addonsPath   = "/sunpike/apis/sunpike.platform9.com/v1alpha2/namespaces/default/clusteraddons"
	clusterLabel = "sunpike.pf9.io/cluster"
)

// AddonType is what is known of a type of add-on.
type AddonType struct {
	// Preinstalled is true if a new cluster gets it unasked.
	Preinstalled bool
	// Params are those that it needs. An empty value means that there is no default.
	Params map[string]string
	// versionKey is its name among the default versions, where that differs.
	versionKey string
}

// AddonTypes returns the documented add-ons by name. A server may have more.
func AddonTypes() map[string]AddonType {
	return map[string]AddonType{
		"coredns":              {Preinstalled: true, Params: map[string]string{"dnsMemoryLimit": "170Mi", "dnsDomain": "cluster.local"}},
		"kubernetes-dashboard": {Preinstalled: true, versionKey: "dashboard"},
		"metrics-server":       {Preinstalled: true, versionKey: "metricsserver", Params: map[string]string{"metricsCpuLimit": "100m", "metricsMemoryLimit": "300Mi"}},
		"monitoring":           {Preinstalled: true, Params: map[string]string{"retentionTime": "7d"}},
		"metallb":              {Params: map[string]string{"MetallbIpRange": ""}},
		"kubevirt":             {versionKey: "kubevirtaddon"},
		"luigi":                {},
		"metal3":               {Params: map[string]string{"Metal3DhcpInterface": "", "Metal3DhcpRange": "", "Metal3DhcpGateway": ""}},
	}
}

// Addon is an add-on of one cluster.
type Addon struct {
	Name, Version  string
	Params         map[string]string
	Phase, Message string
	Healthy        bool
	// Deleting is true for an object that lingers while it is uninstalled.
	Deleting bool

	object, cluster string
}

// Up reports whether it is installed and passes its health check.
func (a Addon) Up() bool { return a.Phase == "Installed" && a.Healthy }

// Failed reports whether its phase is one of failure.
func (a Addon) Failed() bool {
	return slices.Contains([]string{"InstallAddonError", "UninstallAddonError", "Failed"}, a.Phase)
}

// Addons are the add-ons of a cluster, by name.
type Addons map[string]Addon

// Live returns the named add-on, unless it is absent or on its way out.
func (all Addons) Live(name string) (Addon, bool) {
	a, ok := all[name]
	return a, ok && !a.Deleting
}

// AddonSpec is what is wanted of an add-on. It leaves alone a version and params that it does not give.
type AddonSpec struct {
	Name, Version string
	Params        map[string]string
	Enabled       bool
}

// MetBy reports whether there is nothing to write.
func (s AddonSpec) MetBy(all Addons) bool {
	a, live := all.Live(s.Name)
	if !live || !s.Enabled {
		return live == s.Enabled
	}
	for name, value := range s.Params {
		if a.Params[name] != value {
			return false
		}
	}
	return s.Version == "" || s.Version == a.Version
}

// MissingParams names the params without which the add-on cannot be installed anew.
func (s AddonSpec) MissingParams() []string {
	var missing []string
	for name, fallback := range AddonTypes()[s.Name].Params {
		if _, given := s.Params[name]; s.Enabled && !given && fallback == "" {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	return missing
}

type addonObject struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Metadata   struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
		DeletedAt string            `json:"deletionTimestamp,omitempty"`
	} `json:"metadata,omitzero"`
	Spec struct {
		ClusterID string  `json:"clusterID,omitempty"`
		Type      string  `json:"type,omitempty"`
		Version   Scalar  `json:"version"`
		Watch     Boolean `json:"watch,omitzero"`
		Override  Object[struct {
			Params []addonParam `json:"params,omitempty"`
		}] `json:"override"`
	} `json:"spec"`
	Status Object[struct {
		Phase   Scalar `json:"phase"`
		Healthy Scalar `json:"healthy"`
		Message Scalar `json:"message"`
	}] `json:"status,omitzero"`
}

type addonParam struct {
	Name  string `json:"name"`
	Value Scalar `json:"value"`
}

func (o addonObject) addon() Addon {
	status := o.Status.Value
	a := Addon{
		Name: cmp.Or(o.Spec.Type, o.Metadata.Labels["type"]), Version: o.Spec.Version.String(), Params: map[string]string{},
		Phase: status.Phase.String(), Message: status.Message.String(), Healthy: status.Healthy.Bool(),
		Deleting: o.Metadata.DeletedAt != "", object: o.Metadata.Name, cluster: o.Metadata.Labels[clusterLabel],
	}
	for _, p := range o.Spec.Override.Value.Params {
		a.Params[p.Name] = p.Value.String()
	}
	return a
}

// Addons lists the add-ons of a cluster.
func (c *Client) Addons(ctx context.Context, id string, fresh client.Freshness) (Addons, error) {
	return c.addons.Get(ctx, project{}, id, fresh)
}

func (c *Client) addonsByCluster(ctx context.Context, _ project) (client.Listing[Addons], error) {
	items, err := c.listAddons(ctx, request{resend: client.ResendNever})
	return client.Listing[Addons]{Items: items, Calls: 1}, err
}

func (c *Client) getAddons(ctx context.Context, _ project, id string) (Addons, error) {
	items, err := c.listAddons(ctx, request{query: url.Values{"labelSelector": {clusterLabel + "=" + id}}})
	if err != nil {
		return nil, fmt.Errorf("listing add-ons: %w", err)
	}
	return items[id], nil
}

// listAddons groups by label, because an object's name does not always start with its cluster's ID.
func (c *Client) listAddons(ctx context.Context, r request) (map[string]Addons, error) {
	r.path = addonsPath
	reply, err := fetch[struct {
		Items []addonObject `json:"items"`
	}](ctx, c, r)
	byCluster := map[string]Addons{}
	for _, item := range reply.Items {
		a := item.addon()
		if byCluster[a.cluster] == nil {
			byCluster[a.cluster] = Addons{}
		}
		if _, live := byCluster[a.cluster].Live(a.Name); !live {
			byCluster[a.cluster][a.Name] = a
		}
	}
	return byCluster, err
}

// SetAddon installs, edits or uninstalls one add-on. Each try starts from a read, so an
// add-on that appeared meanwhile is edited and one that is on its way out is outwaited.
func (c *Client) SetAddon(ctx context.Context, id string, want AddonSpec) error {
	return c.change(ctx, id, func() error {
		all, err := c.getAddons(ctx, project{}, id)
		if err != nil || want.MetBy(all) {
			return err
		}
		switch have, exists := all[want.Name]; {
		case !exists:
			return c.createAddon(ctx, id, want)
		case have.Deleting && have.Failed():
			return fmt.Errorf("its earlier installation cannot be removed: %s: %s", have.Phase, have.Message)
		case have.Deleting:
			return notYet{errors.New("its earlier installation is still being removed")}
		case !want.Enabled:
			return c.write(ctx, request{method: http.MethodDelete, path: addonsPath + client.Path(have.object)})
		default:
			// A merge patch replaces the list of params whole, and must always name the version.
			patch := newAddonObject(cmp.Or(want.Version, have.Version), have.Params, want.Params)
			return c.write(ctx, request{method: http.MethodPatch, path: addonsPath + client.Path(have.object), body: patch})
		}
	})
}

func (c *Client) createAddon(ctx context.Context, id string, want AddonSpec) error {
	if missing := want.MissingParams(); len(missing) > 0 {
		return fmt.Errorf("it needs the params %q", missing)
	}
	known := AddonTypes()[want.Name]
	if want.Version == "" {
		defaults, err := fetch[map[string]Scalar](ctx, c, request{path: client.Path("clusters", id, "addonversions")})
		if err != nil {
			return err
		}
		if want.Version = cmp.Or(defaults[known.versionKey].String(), defaults[want.Name].String()); want.Version == "" {
			return errors.New("the server has no default version of it; check its name, or set its version")
		}
	}
	o := newAddonObject(want.Version, known.Params, want.Params)
	o.APIVersion, o.Kind = "sunpike.platform9.com/v1alpha2", "ClusterAddon"
	o.Metadata.Name, o.Metadata.Namespace = id+"-"+want.Name, "default"
	o.Metadata.Labels = map[string]string{clusterLabel: id, "type": want.Name}
	o.Spec.ClusterID, o.Spec.Type, o.Spec.Watch = id, want.Name, Boolean{Text("true")}
	return c.write(ctx, request{method: http.MethodPost, path: addonsPath, body: o})
}

func newAddonObject(version string, base, overlay map[string]string) addonObject {
	params := map[string]string{}
	maps.Copy(params, base)
	maps.Copy(params, overlay)
	var o addonObject
	o.Spec.Version = Text(version)
	for _, name := range slices.Sorted(maps.Keys(params)) {
		o.Spec.Override.Value.Params = append(o.Spec.Override.Value.Params, addonParam{Name: name, Value: Text(params[name])})
	}
	return o
}
