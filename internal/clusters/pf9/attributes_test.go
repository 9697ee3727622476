package pf9_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/clusters/pf9"
	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const refused acctest.Action = "refused"

// settings has a value for each attribute that is not the default, what the
// server must then hold, and what the same edit to an existing cluster plans.
var settings = []struct {
	path, hcl string
	json      string
	served    any
	action    acctest.Action
}{
	{"allow_workloads_on_master", "true", "allowWorkloadsOnMaster", 1.0, acctest.Replace},
	{"calico_ip_ip_mode", `"never"`, "calicoIpIpMode", "Never", refused},
	{"calico_ipv4", `"none"`, "calicoIPv4", "none", acctest.Replace},
	{"calico_ipv4_detection_method", `"interface=ens.*"`, "calicoIPv4DetectionMethod", "interface=ens.*", acctest.Update},
	{"calico_ipv6", `"autodetect"`, "calicoIPv6", "autodetect", acctest.Replace},
	{"calico_ipv6_detection_method", `"can-reach=2001:db8::1"`, "calicoIPv6DetectionMethod", "can-reach=2001:db8::1", acctest.Replace},
	{"calico_ipv6_pool_block_size", "120", "calicoIPv6PoolBlockSize", "120", acctest.Replace},
	{"calico_ipv6_pool_cidr", `"2001:DB8::/64"`, "calicoIPv6PoolCidr", "2001:db8::/64", refused},
	{"calico_ipv6_pool_nat_outgoing", "true", "calicoIPv6PoolNatOutgoing", 1.0, acctest.Replace},
	{"calico_limits.node_cpu_limit", `"1"`, "calicoNodeCpuLimit", "1", refused},
	{"calico_limits.node_memory_limit", `"1Gi"`, "calicoNodeMemoryLimit", "1Gi", refused},
	{"calico_limits.typha_cpu_limit", `"2"`, "calicoTyphaCpuLimit", "2", refused},
	{"calico_limits.typha_memory_limit", `"2Gi"`, "calicoTyphaMemoryLimit", "2Gi", refused},
	{"calico_limits.controller_cpu_limit", `"3"`, "calicoControllerCpuLimit", "3", refused},
	{"calico_limits.controller_memory_limit", `"3Gi"`, "calicoControllerMemoryLimit", "3Gi", refused},
	{"calico_nat_outgoing", "false", "calicoNatOutgoing", 0.0, refused},
	{"calico_v4_block_size", "24", "calicoV4BlockSize", "24", refused},
	{"cert_expiry_hrs", "48", "certExpiryHrs", 48.0, acctest.Update},
	{"container_runtime", `"docker"`, "containerRuntime", "docker", refused},
	{"containers_cidr", `"10.30.0.0/16\n"`, "containersCidr", "10.30.0.0/16", acctest.Replace},
	{"services_cidr", `"10.31.0.0/16"`, "servicesCidr", "10.31.0.0/16", acctest.Replace},
	{"cpu_manager_policy", `"static"`, "cpuManagerPolicy", "static", acctest.Replace},
	{"topology_manager_policy", `"restricted"`, "topologyManagerPolicy", "restricted", acctest.Replace},
	{"reserved_cpus", `"0-1, 8"`, "reservedCPUs", "0-1,8", acctest.Replace},
	{"custom_registry.url", `"registry.example.com"`, "customRegistryUrl", "registry.example.com", acctest.Update},
	{"custom_registry.repo_path", `"pmk"`, "customRegistryRepoPath", "pmk", ""},
	{"custom_registry.cert_path", `"/etc/ca.pem"`, "customRegistryCertPath", "/etc/ca.pem", ""},
	{"custom_registry.username", `"robot"`, "customRegistryUsername", "robot", ""},
	{"custom_registry.password", `" p\"w "`, "customRegistryPassword", ` p"w `, ""},
	{"custom_registry.skip_tls", "true", "customRegistrySkipTls", 1.0, ""},
	{"custom_registry.self_signed_certs", "true", "customRegistrySelfSignedCerts", 1.0, ""},
	{"docker_centos_package_repo_url", `"https://rpm.example.com"`, "dockerCentosPackageRepoUrl", "https://rpm.example.com", acctest.Replace},
	{"docker_ubuntu_package_repo_url", `"https://deb.example.com"`, "dockerUbuntuPackageRepoUrl", "https://deb.example.com", acctest.Replace},
	{"docker_private_registry", `"d.example.com"`, "dockerPrivateRegistry", "d.example.com", acctest.Replace},
	{"gcr_private_registry", `"g.example.com"`, "gcrPrivateRegistry", "g.example.com", acctest.Replace},
	{"k8s_private_registry", `"k.example.com"`, "k8sPrivateRegistry", "k.example.com", acctest.Replace},
	{"quay_private_registry", `"q.example.com"`, "quayPrivateRegistry", "q.example.com", acctest.Replace},
	{"docker_root", `"/data"`, "dockerRoot", "/data", acctest.Replace},
	{"enable_catapult_monitoring", "false", "enableCatapultMonitoring", false, refused},
	{"etcd.data_dir", `"/etcd"`, "etcdDataDir", "/etcd", acctest.Replace},
	{"etcd.election_timeout_ms", "2000", "etcdElectionTimeoutMs", "2000", acctest.Replace},
	{"etcd.heartbeat_interval_ms", "200", "etcdHeartbeatIntervalMs", "200", acctest.Replace},
	{"external_dns_name", `"api.example.com"`, "externalDnsName", "api.example.com", acctest.Replace},
	{"felix_ipv6_support", "true", "felixIPv6Support", 1.0, acctest.Replace},
	{"ipv6", "true", "ipv6", 1.0, acctest.Replace},
	{"flannel_iface_label", `"ens4"`, "flannelIfaceLabel", "ens4", acctest.Replace},
	{"flannel_public_iface_label", `"ens5"`, "flannelPublicIfaceLabel", "ens5", acctest.Replace},
	{"interface_detection_method", `"InterfaceName"`, "interfaceDetectionMethod", "InterfaceName", acctest.Replace},
	{"interface_name", `"ens6"`, "interfaceName", "ens6", acctest.Replace},
	{"interface_reachable_ip", `"192.0.2.1"`, "interfaceReachableIP", "192.0.2.1", acctest.Replace},
	{"k8s_api_port", "6443", "k8sApiPort", "6443", acctest.Replace},
	{"k8s_config.api_server_runtime_config", `"api/all=true"`, "runtimeConfig", "api/all=true", acctest.Replace},
	{"k8s_config.api_server_flags", `["--z=1", "--a=x,y"]`, "apiServerFlags", `["--z=1","--a=x,y"]`, acctest.Replace},
	{"k8s_config.controller_manager_flags", `["--c"]`, "controllerManagerFlags", `["--c"]`, acctest.Replace},
	{"k8s_config.scheduler_flags", `["--s"]`, "schedulerFlags", `["--s"]`, acctest.Replace},
	{"kube_role_version", `"v1.28.6-pmk.40"`, "kubeRoleVersion", "1.28.6-pmk.40", acctest.Update},
	{"master_vip_ipv4", `"192.0.2.100"`, "masterVipIpv4", "192.0.2.100", ""},
	{"master_vip_iface", `"ens3"`, "masterVipIface", "ens3", ""},
	{"mtu_size", "9000", "mtuSize", "9000", acctest.Replace},
	{"node_pool_uuid", `"` + strings.ToUpper(simpf9.DefaultPool) + `"`, "nodePoolUuid", simpf9.DefaultPool, ""},
	{"privileged", "false", "privileged", 0.0, acctest.Replace},
	{"tags", `{ "a b" = "c&d" }`, "tags", simpf9.Fields{"a b": "c&d"}, acctest.Update},
	{"use_hostname", "true", "useHostname", true, acctest.Replace},
}

// body writes attributes, by dotted path, as HCL.
func body(values map[string]string) string {
	text, blocks := "", map[string][]string{}
	for path, value := range values {
		if name, key, isNested := strings.Cut(path, "."); isNested {
			blocks[name] = append(blocks[name], key+" = "+value)
		} else {
			text += path + " = " + value + "\n"
		}
	}
	for name, items := range blocks {
		text += block(name, items...)
	}
	return text
}

func TestEveryAttributeReachesTheServerAndIsReadBack(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		values := map[string]string{}
		for _, s := range settings {
			values[s.path] = s.hcl
		}
		f.use(cluster{body: body(values) + block("etcd_backup", "daily {}", block("interval", `backup_interval = "120M"`))}).Apply()
		got := f.served()
		maps.Copy(got.Fields, got.Fields["cloudProperties"].(simpf9.Fields))
		for _, s := range settings {
			assert.Equal(t, s.served, got.Fields[s.json], s.path)
		}
		assert.Subset(t, got.Fields["etcdBackup"], simpf9.Fields{
			"isEtcdBackupEnabled": 1.0, "dailyBackupTime": "02:00", "maxTimestampBackupCount": 3.0, "intervalInHours": 2.0, "maxIntervalBackupCount": 3.0,
			"storageProperties": simpf9.Fields{"localPath": "/etc/pf9/etcd-backup"},
		})
		f.PlansNothing()
		f.Forget()
		f.Must("import", address, got.ID)
		f.PlansNothing()

		values["cert_expiry_hrs"], values["custom_registry.password"], values["custom_registry.skip_tls"] = "1", `"new"`, "false"
		f.use(cluster{body: body(values) + block("etcd_backup", `storage_local_path = "/b"`, block("interval", `backup_interval = "45m"`, "max_backups_to_retain = 9"))}).Apply()
		got = f.served()
		assert.Subset(t, got.Fields, simpf9.Fields{"certExpiryHrs": 1.0, "customRegistryPassword": "new", "customRegistrySkipTls": 0.0, "customRegistryUsername": "robot"})
		assert.Subset(t, got.Fields["etcdBackup"], simpf9.Fields{"dailyBackupTime": "", "intervalInMins": 45.0, "maxIntervalBackupCount": 9.0, "storageProperties": simpf9.Fields{"localPath": "/b"}})
		f.PlansNothing()

		maps.DeleteFunc(values, func(path, _ string) bool {
			return strings.HasPrefix(path, "custom_registry") || path == "tags" || path == "calico_ipv4_detection_method"
		})
		f.use(cluster{body: body(values)}).Apply()
		got = f.served()
		assert.Subset(t, got.Fields, simpf9.Fields{
			"tags": simpf9.Fields{}, "customRegistryUrl": "", "customRegistryPassword": "", "customRegistrySelfSignedCerts": 0.0, "calicoIPv4DetectionMethod": "first-found",
		})
		assert.Subset(t, got.Fields["etcdBackup"], simpf9.Fields{"isEtcdBackupEnabled": 0.0})
		f.use(cluster{body: body(values) + "tags = {}"}).PlansNothing()
		checkAgainstSpec(t, f.Requests())
		assert.Equal(t, []string{"create", "attach master 1 2", "PUT", "PUT"}, f.writes())
	})
}

func TestCreateSendsTheDefaultsAndAConfiguredFalse(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.use(cluster{body: "ipv6 = false"}).Apply()
		assert.JSONEq(t, fmt.Sprintf(`{
			"name": "edge", "masterNodes": %s, "workerNodes": %s, "nodePoolUuid": %q, "kubeRoleVersion": "1.29.2-pmk.7", "monitoring": {}, "tags": {},
			"allowWorkloadsOnMaster": false, "privileged": true, "useHostname": false, "enableCatapultMonitoring": true, "ipv6": 0,
			"containerRuntime": "containerd", "cpuManagerPolicy": "none", "topologyManagerPolicy": "none", "interfaceDetectionMethod": "FirstFound",
			"networkPlugin": "calico", "containersCidr": "10.20.0.0/16", "servicesCidr": "10.21.0.0/16", "mtuSize": "1440",
			"calicoIpIpMode": "Always", "calicoNatOutgoing": true, "calicoV4BlockSize": "26", "calicoIPv4DetectionMethod": "first-found",
			"etcdBackup": {"isEtcdBackupEnabled": 0}
		}`, set(1), set(2), simpf9.DefaultPool), string(f.Requests().Writes()[0].Body))
	})
}

// planEdits plans many edits of the imported cluster in one command, on copies of its state.
func (f *fixture) planEdits(state []byte, edits map[string]cluster) *acctest.Workspace {
	var file map[string]any
	require.NoError(f.t, json.Unmarshal(state, &file))
	original, config := file["resources"].([]any)[0].(map[string]any), ""
	var copies []any
	for label, c := range edits {
		resource := maps.Clone(original)
		resource["name"], c.label = label, label
		copies, config = append(copies, resource), config+c.String()
	}
	file["resources"] = copies
	state, err := json.Marshal(file)
	require.NoError(f.t, err)
	f.WriteFile("terraform.tfstate", string(state))
	return f.Config(config)
}

func TestEachChangeIsPlannedAsWhatItCosts(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.adopt()
		state, err := os.ReadFile(filepath.Join(f.Dir, "terraform.tfstate"))
		require.NoError(t, err)

		possible := map[string]cluster{
			"same": {}, "name": {name: `"new"`}, "plugin": {body: `network_plugin = "flannel"`}, "pool": {body: fmt.Sprintf("node_pool_uuid = %q", nodes(1)[0])},
			"percent": {body: "batch_upgrade_percent = 5"}, "limit_as_it_is": {body: block("calico_limits", `node_cpu_limit = "250m"`)},
		}
		want := acctest.Actions{
			pf9.ResourceName + ".name": acctest.Replace, pf9.ResourceName + ".plugin": acctest.Replace,
			pf9.ResourceName + ".pool": acctest.Replace, pf9.ResourceName + ".percent": acctest.Update,
		}
		impossible := map[string]cluster{
			"vip": {body: "master_vip_ipv4 = \"192.0.2.100\"\nmaster_vip_iface = \"ens3\""}, "skip": {body: version(4)}, "back": {body: `kube_role_version = "1.27.10-pmk.9"`},
		}
		messages := []string{`master_vip_iface (from "" to "ens3"), master_vip_ipv4 (from`, "cannot skip a minor release", "cannot go back", "terraform taint"}
		for _, s := range settings {
			label, edit := strings.ReplaceAll(s.path, ".", "_"), cluster{body: body(map[string]string{s.path: s.hcl})}
			if s.action == refused {
				impossible[label], messages = edit, append(messages, "cannot change "+strings.ReplaceAll(s.path, ".", "[0].")+" (from")
			} else if s.action != "" {
				possible[label], want[pf9.ResourceName+"."+label] = edit, s.action
			}
		}
		assert.Equal(t, want, f.planEdits(state, possible).Plan())
		f.planEdits(state, impossible).PlanFails(messages...)
	})
}

func TestMistakesAreRefusedAtPlan(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		data := func(kind string, items ...string) string {
			return block(fmt.Sprintf(`data "fleetpool_pf9_%s" "d%d"`, kind, len(items[0])), items...)
		}
		config := data("nodes", block("filters", `name = "colour"`, `values = ["red"]`)) + data("hosts", block("filters", `name = "arch"`, `regexes = ["("]`)) +
			data("clusters", block("filters", `name = "tags:"`, `values = [""]`)) + data("nodepools", block("filter", `name = "size"`, `values = [""]`)) +
			data("cluster", `name = "a"`, fmt.Sprintf("id = %q", nodes(1)[0])) + data("kubeconfig", `id = "x"`, `authentication_method = "oidc"`)
		messages := []string{
			`filters[0].name must be one of id, name, status`, "must be a regular expression", `tags:KEY, not "tags:"`, `filter[0].name must be one of name, cloud_provider_name`,
			"only one of `id,name`", `id must be a UUID`, `must be one of token, password, certificate, not "oidc"`,
		}
		for message, c := range map[string]cluster{
			`containers_cidr must be an address range such as "10.20.0.0/16", not "10.0.0.0"`: {body: `containers_cidr = "10.0.0.0"`},
			"containers_cidr 10.20.0.0/16 overlaps services_cidr 10.20.8.0/24":                {body: `services_cidr = "10.20.8.0/24"`},
			"which is also in master_nodes":                                                   {workers: strings.ToUpper(set(1, 2))},
			`not "node-1"`:                                                                    {masters: `["node-1"]`},
			"worker_nodes must be set when allow_workloads_on_master is false":                {workers: "null", body: "allow_workloads_on_master = false"},
			`network_plugin must be one of calico, flannel, not "weave"`:                      {body: `network_plugin = "weave"`},
			`calico_ip_ip_mode must be one of Always, CrossSubnet, Never, not ""`:             {body: `calico_ip_ip_mode = ""`},
			"ipv6 needs network_plugin":                                                       {body: "ipv6 = true\nnetwork_plugin = \"flannel\""},
			"master_vip_ipv4 needs master_vip_iface":                                          {body: `master_vip_ipv4 = "192.0.2.1"`},
			"etcd_backup[0].daily[0].backup_time must be a 24-hour time":                      {body: block("etcd_backup", block("daily", `backup_time = "24:00"`))},
			"etcd_backup[0].interval[0].backup_interval must be whole hours":                  {body: block("etcd_backup", block("interval", `backup_interval = "1h30m"`))},
			"etcd_backup[0] needs a daily block":                                              {body: "etcd_backup {}"},
			"addons has two blocks named luigi":                                               {body: addon("luigi") + addon("LUIGI", "enabled = false")},
			"kube_role_version must be a role version":                                        {body: `kube_role_version = "1.28"`},
			"batch_upgrade_percent to be in the range (1 - 100)":                              {body: "batch_upgrade_percent = 0"},
		} {
			c.label = fmt.Sprint("c", len(messages))
			config, messages = config+c.String(), append(messages, message)
		}
		f.Config(config).PlanFails(messages...)
		f.use(cluster{body: addon("metallb")}).PlanFails("metallb needs the params MetallbIpRange")
		assert.Empty(t, f.Requests())
	})
}
