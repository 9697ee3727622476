package claudie

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// short abbreviates the paths of edits, and long those of messages.
var (
	short = strings.NewReplacer("P.", "spec.providers.", "D.", "spec.nodePools.dynamic.", "S.", "spec.nodePools.static.",
		"K.", "spec.kubernetes.clusters.", "R.", "spec.loadBalancers.roles.", "L.", "spec.loadBalancers.clusters.")
	long = strings.NewReplacer("P[", "spec[0].providers[", "D[", "spec[0].node_pools[0].dynamic_pool[", "S[", "spec[0].node_pools[0].static[",
		"K[", "spec[0].kubernetes[0].clusters[", "R[", "spec[0].load_balancers[0].roles[", "L[", "spec[0].load_balancers[0].clusters[")
)

func edited(t *testing.T, edits string) document {
	t.Helper()
	return parse(t, full).with(strings.Split(short.Replace(edits), " & ")...)
}

func errorTexts(diags diag.Diagnostics) (texts []string) {
	for _, d := range diags {
		if d.Severity == diag.Error {
			texts = append(texts, d.Summary)
		}
	}
	return texts
}

const (
	secondBalancer = "L.1={name: back, roles: [web], pools: [edge], targetedK8s: dev, dns: {dnsZone: example.com, provider: names}}"
	spareRack      = "S.1={name: spare, nodes: [{endpoint: 192.0.2.20, secretRef: {name: a, namespace: b}}]}"
)

func TestEachBrokenRuleGivesOneErrorAtItsPath(t *testing.T) {
	wide := strings.Repeat("東", 13)
	for edits, want := range map[string]string{
		"metadata.name=My_App":         `metadata[0].name has "My_App", which is not a valid object name`,
		"metadata.namespace=a.b":       `metadata[0].namespace has "a.b"`,
		"metadata.labels.team=a b":     `metadata[0].labels["team"] has "a b", which is not a valid label value`,
		"metadata.annotations.a b=c":   `metadata[0].annotations has "a b", which is not a valid annotation key`,
		"P.0.providerType=Hetzner":     `P[0].provider_type must be one of aws,`,
		"P.0.secretRef.name=":          `P[0].secret_ref[0].name must not be empty`,
		"P.0.templatesRef={name: a}":   `P[0].templates_ref[0] conflicts with templates`,
		"P.0.templates.repository=git": `P[0].templates[0].repository must be a URL`,
		"P.0.templates.path=''":        `P[0].templates[0].path must not be empty`,
		"P.0.templates.tag=main":       `P[0].templates[0].tag must be a semantic version`,

		"P.2={name: cloud, providerType: aws, secretRef: {name: a, namespace: b}}": `P[2].name repeats the provider name "cloud" of P[0]`,
		"P.1.name=sixteen-letters- & L.0.dns.provider=sixteen-letters-":            `P[1].name "sixteen-letters-" has 16 characters`,
		"D.2.name=fifteen-letters & L.0.pools=[fifteen-letters]":                   `D[2].name "fifteen-letters" has 15 characters`,
		"D.2.name=" + wide + " & L.0.pools=[" + wide + "]":                         `D[2].name "` + wide + `" makes node names of 41 bytes`,
		spareRack + " & S.1.name=edge & L.0.pools=[edge]":                          `S[1].name repeats the pool name "edge" of D[2]`,
		"K.0.pools.compute=[batch]":                                                `S[0].name "rack" is in no cluster's control or compute list`,
		"S.0.nodes.1={endpoint: 192.0.2.10, secretRef: {name: a, namespace: b}}":   `S[0].nodes[1].endpoint repeats the address 192.0.2.10 of S[0].nodes[0]`,
		"S.0.annotations.room=" + strings.Repeat("x", 256<<10):                     `S[0].annotations holds 262148 bytes`,

		"D.0.providerSpec.name=nope":         `D[0].provider_spec[0].name names the provider "nope", which is not defined`,
		"D.0.providerSpec.name=names":        `D[0].provider_spec[0].name names the provider "names", whose type cloudflare has no machines`,
		"D.0.providerSpec.region=''":         `D[0].provider_spec[0].region must not be empty`,
		"D.0.serverType=''":                  `D[0].server_type must not be empty`,
		"D.0.image=' '":                      `D[0].image must not be empty`,
		"D.0.count=0":                        `D[0] (pool "control") needs a count above 0`,
		"D.0.count= & D.0.autoscaler={}":     `D[0] (pool "control") needs a count above 0`,
		"D.0.count=256":                      `D[0].count must be from 0 to 255, not 256`,
		"D.0.count=-1":                       `D[0].count must be from 0 to 255, not -1`,
		"D.1.count=2":                        `D[1].count conflicts with the autoscaler of pool "batch"`,
		"D.1.autoscaler.min=9":               `D[1].autoscaler[0].min of pool "batch" is 9, above its max of 8`,
		"D.1.autoscaler.min=-1":              `D[1].autoscaler[0].min must be from 0 to`,
		"D.1.autoscaler={min: 1}":            `D[1].autoscaler[0] of pool "batch" has a min and no max`,
		"D.1.storageDiskSize=49":             `D[1].storage_disk_size must be 0 or at least 50`,
		"D.1.machineSpec.memory=":            `D[1].machine_spec[0] needs both cpu_count and memory`,
		"D.1.machineSpec.nvidiaGpuCount=-1":  `D[1].machine_spec[0].nvidia_gpu_count must be from 0`,
		"D.1.labels.a/b/c=d":                 `D[1].labels has "a/b/c", which is not a valid label key`,
		"D.1.annotations.a b=c":              `D[1].annotations has "a b"`,
		"D.1.taints.0.effect=noschedule":     `D[1].taints[0].effect must be one of NoSchedule,`,
		"D.1.taints.0.key=''":                `D[1].taints[0].key has ""`,
		"D.1.taints.0.timeAdded=2024-10-18":  `D[1].taints[0].time_added must be a time with its offset`,
		"S.0.taints.0.value=a b":             `S[0].taints[0].value has "a b"`,
		"S.0.nodes.0.endpoint=host":          `S[0].nodes[0].endpoint must be an IP address, not "host"`,
		"S.0.nodes.0.secretRef.namespace=''": `S[0].nodes[0].secret_ref[0].namespace must not be empty`,
		"S.0.sshPort=65536":                  `S[0].ssh_port must be from 1 to 65535`,

		"K.1.name=dev":                        `K[1].name repeats the cluster name "dev" of K[0]`,
		"K.1.name=" + strings.Repeat("x", 29): `K[1].name "xxxxxxxxxxxxxxxxxxxxxxxxxxxxx" has 29 characters`,
		"K.0.version='1.30'":                  `K[0].version must be a full Kubernetes version`,
		"K.0.version=2.0.0":                   `K[0].version must be a full Kubernetes version`,
		"K.0.network=10.0.0.1/24":             `K[0].network "10.0.0.1/24" has host bits set; the network is "10.0.0.0/24"`,
		"K.0.network=fd00::/64":               `K[0].network must be an IPv4 CIDR`,
		"K.0.installationProxy={mode: auto}":  `K[0].installation_proxy[0].mode must be one of on, off, default`,
		"K.1.pools.control=[]":                `K[1].pools[0].control must list at least one pool`,
		"K.1.pools.compute=[nope]":            `K[1].pools[0].compute[0] names the pool "nope", which is not defined`,
		"K.1.pools.compute=[batch, batch]":    `K[1].pools[0].compute[1] lists the pool "batch" twice`,
		"K.1.pools.compute=[rack]":            `K[1].pools[0].compute[0] names the static pool "rack", whose machines K[0].pools[0].compute[1] already uses`,
		"K.0.pools.control=[control, rack]":   `K[0].pools[0].compute[1] names the static pool "rack"`,

		"R.1.name=api & L.0.roles=[api]": `R[1].name repeats the role name "api" of R[0]`,
		"R.1.protocol=http":              `R[1].protocol must be one of tcp, udp`,
		"R.1.port=65536":                 `R[1].port must be from 0 to 65535`,
		"R.1.targetPort=-1":              `R[1].target_port must be from 0 to 65535`,
		"R.1.targetPools=[]":             `R[1].target_pools must list at least one pool`,
		"R.1.targetPools=[nope]":         `R[1].target_pools[0] names the pool "nope"`,
		"R.1.targetPools=[rack, rack]":   `R[1].target_pools[1] lists the pool "rack" twice`,
		"R.1.targetPools=[edge]":         `L[0].roles[1] names the role "web", whose target pool "edge" is not in cluster "dev"`,
		"R.1.targetPort=6443":            `R[1].target_pools[0] names the pool "batch", which is in no control plane; the API role "web"`,
		"R.1.port=6443":                  `L[0].roles[1] puts the roles "api" and "web" both on tcp port 6443`,
		"L.0.roles=[]":                   `L[0].roles must list at least one role`,
		"L.0.roles=[nope]":               `L[0].roles[0] names the role "nope"`,
		"L.0.pools=[edge, edge]":         `L[0].pools[1] lists the pool "edge" twice`,
		"L.0.pools=[edge, rack]":         `L[0].pools[1] names the static pool "rack"`,
		"L.0.targetedK8s=nope":           `L[0].targeted_k8s names the cluster "nope"`,
		"L.0.dns=":                       `L[0] (load balancer "front") needs a dns block`,
		"L.0.dns.dnsZone=''":             `L[0].dns[0].dns_zone must not be empty`,
		"L.0.dns.provider=nope":          `L[0].dns[0].provider names the provider "nope"`,
		"L.0.dns.alternativeNames=[dev]": `L[0].dns[0].alternative_names[0] repeats the DNS name "dev.example.com"`,
		"P.1.providerType=openstack":     `L[0].dns[0].provider names the provider "names", whose type openstack has no DNS`,

		secondBalancer + " & L.1.name=front":       `L[1].name repeats the load balancer name "front"`,
		secondBalancer + " & L.1.pools=[]":         `L[1].pools must list at least one pool`,
		secondBalancer + " & L.1.dns.hostname=Dev": `L[1].dns[0].hostname repeats the DNS name "dev.example.com" of L[0].dns[0].hostname`,
		secondBalancer + " & L.1.roles=[api]":      `L[1].roles[0] attaches the API role "api" to cluster "dev", as L[0] already does`,

		secondBalancer + " & " + spareRack + " & L.0.pools=[edge, spare] & L.1.pools=[spare]": `L[1].pools[0] names the static pool "spare", whose machines L[0].pools[1] already uses`,
	} {
		t.Run(fmt.Sprintf("%.60s", edits), func(t *testing.T) {
			d := edited(t, edits)
			diags := CheckManifest(d.config())
			require.Len(t, errorTexts(diags), 1)
			assert.Contains(t, diags[0].Summary, long.Replace(want))
			assert.True(t, strings.HasPrefix(diags[0].Summary, attr.PathName(diags[0].AttributePath)+" "))
			assert.Empty(t, CheckManifest(d.with("validate=false").config()))
		})
	}
}

func TestWhatSomeReleaseAcceptsPasses(t *testing.T) {
	for _, edits := range []string{
		strings.Join(laterFields, " & "),
		"D.0.autoscaler={}", "D.0.count=255", "D.0.providerSpec.zone=", "D.1.autoscaler.max=1000", "D.1.machineSpec={nvidiaGpuCount: 1}",
		"K.0.version=1.99.0-rc.1+b", "K.0.network=8.0.0.0/8", "K.1.pools.compute=[control, batch, edge]",
		"P.1.providerType=hetznerdns", "L.0.dns.provider=cloud", "R.0.port=443", "R.1.port=6443 & R.1.protocol=udp", secondBalancer,
		"D.1.annotations.Example_A=b",
	} {
		assert.Empty(t, CheckManifest(edited(t, edits).config()), edits)
	}
}

func TestSuspectInputOnlyWarns(t *testing.T) {
	for edits, want := range map[string]string{"spec=": "has no Kubernetes cluster", "L.0.name=dev": "is also the name of a Kubernetes cluster"} {
		diags := CheckManifest(edited(t, edits).config())
		require.Len(t, diags, 1)
		assert.False(t, diags.HasError())
		assert.Contains(t, diags[0].Summary, want)
	}
}

func TestNoUnknownValueCausesAnErrorOrHidesAnUnrelatedOne(t *testing.T) {
	good := parse(t, full).with(laterFields...)
	bad := good.with("metadata.namespace=A")
	require.NoError(t, cty.Walk(good.config().Value().GetAttr(specKey), func(path cty.Path, _ cty.Value) (bool, error) {
		name := attr.PathName(append(cty.GetAttrPath(specKey), path...))
		assert.Empty(t, CheckManifest(good.config(name)), name)
		assert.Len(t, CheckManifest(bad.config(name)), 1, name)
		assert.NoError(t, immutableEdits(good.config(), good.config(name)), name)
		return true, nil
	}))
	assert.Empty(t, CheckManifest(bad.config(validateKey)))
}

func TestImmutableEdits(t *testing.T) {
	for edits, want := range map[string]string{
		"D.0.serverType=big":                     `D[0].server_type changes from "small" to "big", which Claudie cannot do to the existing pool "control"`,
		"D.0.image=debian":                       `D[0].image changes`,
		"D.0.providerSpec.name=names":            `D[0].provider_spec[0].name changes`,
		"D.0.providerSpec.region=b":              `D[0].provider_spec[0].region changes`,
		"D.0.providerSpec.zone=":                 `D[0].provider_spec[0].zone changes from "a" to unset`,
		"D.0.providerSpec.externalNetworkName=b": `D[0].provider_spec[0].external_network_name changes`,
		"D.0.storageDiskSize=":                   `D[0].storage_disk_size changes from 0 to unset`,
		"D.2.storageDiskSize=0":                  `D[2].storage_disk_size changes from unset to 0`,
		"D.0.machineSpec={}":                     `D[0].machine_spec is added or removed`,
		"D.1.machineSpec.memory=64":              `D[1].machine_spec[0].memory changes from 32 to 64`,
		"D.1.machineSpec.nvidiaGpuType=t4":       `D[1].machine_spec[0].nvidia_gpu_type changes`,
		"D.0.serverType=big & D.0.name=new":      "",
		"D.0.serverType=big & metadata.name=new": "",
		"D.0=":                                   "",
		"D.0.count=5 & D.1.labels= & D.1.storageDiskSize='0100' & D.1.machineSpec.nvidiaGpu=0": "",
	} {
		err := immutableEdits(parse(t, full).config(), edited(t, edits).config())
		if want == "" {
			assert.NoError(t, err, edits)
		} else if assert.ErrorContains(t, err, long.Replace(want), edits) {
			assert.ErrorContains(t, err, "Rename the pool")
		}
	}
}
