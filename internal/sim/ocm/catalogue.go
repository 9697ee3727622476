package ocm

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type machineType struct {
	Link
	Name        string `json:"name"`
	GenericName string `json:"generic_name"`
	Category    string `json:"category"`
	Size        string `json:"size"`
	CPU         Value  `json:"cpu"`
	Memory      Value  `json:"memory"`
	Provider    Link   `json:"cloud_provider"`
	CCSOnly     bool   `json:"ccs_only"`
}

// catalogue is what the server offers. Its clusters share it.
type catalogue struct {
	machineTypes []machineType
	// releases are in order.
	releases, channelGroups []string
}

// classicOnly is offered as an upgrade but not enabled for hosted pools.
const classicOnly = "4.17.2"

func builtinCatalogue() *catalogue {
	return &catalogue{
		machineTypes: builtinMachineTypes(), channelGroups: []string{"stable", "fast"},
		releases: []string{"4.13.9", "4.14.20", "4.15.8", "4.16.9", "4.17.1", classicOnly, "4.17.3", "4.17.4", "4.17.5", "4.18.2"},
	}
}

func newMachineType(provider, id, category, size string, cpu, gib float64) machineType {
	return machineType{
		Link: Link{"MachineType", id, Prefix + "/machine_types/" + id},
		Name: id + " - " + strings.ReplaceAll(category, "_", " "), GenericName: fmt.Sprintf("%s-%v-%v", category, cpu, gib),
		Category: category, Size: size, CPU: Value{cpu, "vCPU"}, Memory: Value{gib * (1 << 30), "B"},
		Provider: Link{Kind: "CloudProviderLink", ID: provider}, CCSOnly: !strings.HasPrefix(id, "m5."),
	}
}

func builtinMachineTypes() (all []machineType) {
	for _, family := range []struct {
		name, category string
		gibPerCPU      float64
	}{
		{"c6i", "compute_optimized", 2}, {"g5", "accelerated_computing", 4}, {"i4i", "storage_optimized", 8},
		{"m5", "general_purpose", 4}, {"m6i", "general_purpose", 4}, {"r6i", "memory_optimized", 8},
	} {
		for i, size := range []string{"large", "xlarge", "2xlarge", "4xlarge"} {
			cpu := float64(int(2) << i)
			all = append(all, newMachineType("aws", family.name+"."+size, family.category, size, cpu, cpu*family.gibPerCPU))
		}
	}
	return append(all, newMachineType("gcp", "custom-4-16384", "general_purpose", "small", 4, 16))
}

func (k *catalogue) awsMachineType(id string) (machineType, bool) {
	for _, t := range k.machineTypes {
		if t.ID == id && t.Provider.ID == "aws" {
			return t, true
		}
	}
	return machineType{}, false
}

func (a *API) listMachineTypes(r *http.Request) reply {
	return searched(a, r, "MachineTypeList", slices.Clone(a.machineTypes), func(t machineType) map[string]string {
		return map[string]string{"id": t.ID, "category": t.Category, "cloud_provider.id": t.Provider.ID}
	})
}

func (k *catalogue) getMachineType(r *http.Request) reply {
	for _, t := range k.machineTypes {
		if t.ID == r.PathValue("id") {
			return ok(t)
		}
	}
	return fail(http.StatusNotFound, "Machine type '%s' not found", r.PathValue("id"))
}

type release struct {
	VersionLink
	Enabled       bool `json:"enabled"`
	ROSAEnabled   bool `json:"rosa_enabled"`
	HostedEnabled bool `json:"hosted_control_plane_enabled"`
}

func versionID(raw, group string) string {
	if group == "stable" {
		return "openshift-v" + raw
	}
	return "openshift-v" + raw + "-" + group
}

// rawVersion returns the release that an ID names in a channel group, or "".
func (k *catalogue) rawVersion(id, group string) string {
	if i := slices.IndexFunc(k.releases, func(raw string) bool { return versionID(raw, group) == id }); i >= 0 {
		return k.releases[i]
	}
	return ""
}

func (k *catalogue) newer(a, b string) bool {
	return slices.Index(k.releases, a) > slices.Index(k.releases, b)
}

func minor(raw string) (n int) {
	_, _ = fmt.Sscanf(raw, "4.%d", &n) // Only known releases come here.
	return n
}

func (k *catalogue) versionLink(raw, group string) VersionLink {
	id := versionID(raw, group)
	return VersionLink{Link: Link{"VersionLink", id, Prefix + "/versions/" + id}, AvailableUpgrades: k.releases[slices.Index(k.releases, raw)+1:]}
}

func (k *catalogue) allReleases() []release {
	var all []release
	for _, group := range k.channelGroups {
		for _, raw := range k.releases {
			link := k.versionLink(raw, group)
			link.Kind, link.RawID, link.ChannelGroup = "Version", raw, group
			all = append(all, release{VersionLink: link, Enabled: true, ROSAEnabled: true, HostedEnabled: raw != classicOnly})
		}
	}
	return all
}

func (a *API) listVersions(r *http.Request) reply {
	return searched(a, r, "VersionList", a.allReleases(), func(v release) map[string]string {
		return map[string]string{"id": v.ID, "raw_id": v.RawID, "channel_group": v.ChannelGroup, "enabled": "t", "rosa_enabled": "t"}
	})
}

func (k *catalogue) getVersion(r *http.Request) reply {
	for _, v := range k.allReleases() {
		if v.ID == r.PathValue("id") {
			return ok(v)
		}
	}
	return fail(http.StatusNotFound, "Version '%s' not found", r.PathValue("id"))
}
