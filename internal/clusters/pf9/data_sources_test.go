package pf9_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simpf9 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// serveSamples answers with the sample replies, which our simulator had no part in.
func serveSamples(t *testing.T, id string) string {
	sample := func(name string) string { return string(acctest.Shared(t, "cases/pf9/"+name+".json")) }
	var all, hosts []map[string]any
	require.NoError(t, json.Unmarshal([]byte(sample("nodes")), &all))
	require.NoError(t, json.Unmarshal([]byte(sample("hosts")), &hosts))
	text := func(value any) string {
		out, err := json.Marshal(value)
		require.NoError(t, err)
		return string(out)
	}
	const project = "4f8a2c6e1b3d45709a8c7e6d5f4b3a21"
	const base = "/qbert/v4/" + project
	replies := map[string]string{
		"/keystone/v3/auth/tokens":          `{"token": {"project": {"id": "` + project + `"}}}`,
		base + "/clusters":                  "[" + sample("cluster") + "]",
		base + "/clusters/" + id:            sample("cluster"),
		base + "/nodes":                     sample("nodes"),
		base + "/clusters/" + id + "/nodes": text(slices.DeleteFunc(all, func(n map[string]any) bool { return n["clusterUuid"] != id })),
		base + "/sunpike/apis/sunpike.platform9.com/v1alpha2/namespaces/default/clusteraddons": sample("addons"),
		"/resmgr/v1/hosts": sample("hosts"),
	}
	for _, host := range hosts {
		replies[fmt.Sprint("/resmgr/v1/hosts/", host["id"])] = text(host)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Subject-Token", "token")
		_, _ = w.Write([]byte(replies[r.URL.Path]))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// assertVendorValue compares with the vendor's shape, where a block is an object and unset is null.
func assertVendorValue(t *testing.T, path string, want, got any) {
	object, isObject := want.(map[string]any)
	blocks, isBlock := got.([]any)
	switch {
	case want == nil:
		assert.Empty(t, got, path)
	case isObject && isBlock:
		require.Len(t, blocks, 1, path)
		for key, value := range object {
			require.Contains(t, blocks[0], key, path)
			assertVendorValue(t, path+"."+key, value, blocks[0].(map[string]any)[key])
		}
	default:
		assert.Equal(t, want, got, path)
	}
}

func TestDataSourcesReadTheSampleReplies(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		var want map[string]any
		require.NoError(t, json.Unmarshal(acctest.Shared(t, "cases/pf9/cluster-expected.json"), &want))
		require.Len(t, want, 65)
		const node = "a1000000-0000-4000-8000-00000000000"
		w := acctest.NewWorkspace(t, cli, map[string]string{"DU_FQDN": serveSamples(t, want["id"].(string)), "DU_USERNAME": "u", "DU_PASSWORD": "p"})
		w.Config(fmt.Sprintf(`
data "fleetpool_pf9_cluster" "by_id" { id = %q }
data "fleetpool_pf9_cluster" "by_name" { name = "edge-a" }
data "fleetpool_pf9_host" "warned" { id = "%[2]s4" }
data "fleetpool_pf9_host" "bare" { id = "%[2]s5" }
data "fleetpool_pf9_nodes" "all" {}
`, want["id"], node)).Apply()

		state := w.State()
		for _, label := range []string{"by_id", "by_name"} {
			got := state["data.fleetpool_pf9_cluster."+label].Attributes
			for key, value := range want {
				require.Contains(t, got, key)
				if key != "addons" {
					assertVendorValue(t, key, value, got[key])
				}
			}
			var names []string
			for _, a := range got["addons"].([]any) {
				name := a.(map[string]any)["name"].(string)
				names = append(names, name)
				assertVendorValue(t, name, want["addons"].(map[string]any)[name], []any{a})
			}
			assert.Equal(t, []string{"coredns", "kubernetes-dashboard", "metrics-server", "monitoring"}, names)
		}
		assert.Subset(t, state["data.fleetpool_pf9_host.warned"].Attributes, map[string]any{
			"hostname": "node-4", "message": "example warning text", "responding": false, "last_response_time": "2024-05-02 08:41:07.250", "roles": []any{"pf9-kube"},
			"interfaces": []any{map[string]any{"name": "ens3", "ip": "192.0.2.14"}, map[string]any{"name": "ens4", "ip": "198.51.100.14"}},
		})
		assert.Empty(t, state["data.fleetpool_pf9_host.bare"].Get("interfaces"))
		assert.Subset(t, state["data.fleetpool_pf9_nodes.all"].Get("nodes.4"), map[string]any{"id": node + "5", "primary_ip": "", "cluster_name": "", "status": "converging"})
	})
}

func TestEveryFilterNarrowsTheResult(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		dev := f.pf9.AddProject("dev")
		edge := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "edge", "tags": simpf9.Fields{"Env": "prod"}}, Masters: nodes(1), Workers: nodes(2)})
		b := f.pf9.AddCluster(dev, simpf9.Cluster{Fields: simpf9.Fields{"name": "b", "tags": simpf9.Fields{"Env": ""}}})
		a := f.pf9.AddCluster(dev, simpf9.Cluster{Fields: simpf9.Fields{"name": "a"}})
		f.pf9.EditNode(nodes(5)[0], func(n *simpf9.Node) { n.Silent, n.Warning = true, "disk is full" })
		f.pf9.EditNode(nodes(6)[0], func(n *simpf9.Node) { n.Status, n.IP = "converging", "" })

		is := func(name string, values ...string) string {
			return block("filters", fmt.Sprintf("name = %q", name), `values = ["`+strings.Join(values, `", "`)+`"]`)
		}
		like := func(name, regex string) string {
			return block("filters", fmt.Sprintf("name = %q", name), fmt.Sprintf("regexes = [%q]", regex))
		}
		one := func(name, value string) string { return strings.Replace(is(name, value), "filters", "filter", 1) }
		everyNode, pool := nodes(1, 2, 3, 4, 5, 6), []string{simpf9.DefaultPool}
		cases := []struct {
			kind, body string
			want       []string
		}{
			{"cluster", "", []string{a, b, edge}},
			{"cluster", is("name", "edge", "a"), []string{a, edge}},
			{"cluster", is("tenant", "dev"), []string{a, b}},
			{"cluster", is("tenant_id", simpf9.Service.ID), []string{edge}},
			{"cluster", like("tags:Env", "^p"), []string{edge}},
			{"cluster", is("Tags:Env", ""), []string{b}},
			{"node", is("id", strings.ToUpper(nodes(3)[0])), nodes(3)},
			{"node", like("name", "-[24]"), nodes(2, 4)},
			{"node", is("status", "converging"), nodes(6)},
			{"node", is("primary_ip", "192.0.2.13"), nodes(3)},
			{"node", is("is_master", "True"), nodes(1)},
			{"node", is("api_responding", "false") + is("cluster_uuid", edge), nodes(2)},
			{"node", is("cluster_name", "") + is("status", "ok"), nodes(3, 4, 5)},
			{"node", is("node_pool_name", "defaultPool") + is("node_pool_uuid", simpf9.DefaultPool), everyNode},
			{"node", is("node_pool_name", "default"), nil},
			{"node", one("cluster_name", "edge"), nodes(1, 2)},
			{"host", is("id", nodes(2)[0]), nodes(2)},
			{"host", is("hostname", "node-3"), nodes(3)},
			{"host", is("os_family", "Linux") + is("arch", "x86_64") + like("os_info", "jammy") + is("roles", "pf9-kube"), everyNode},
			{"host", is("roles", "pf9-ostackhost"), nil},
			{"host", like("message", "full") + is("responding", "false"), nodes(5)},
			{"host", is("role_status", ""), nodes(6)},
			{"nodepool", one("name", "defaultPool"), pool},
			{"nodepool", one("cloud_provider_name", "platform9"), pool},
			{"nodepool", one("cloud_provider_uuid", "c10d0000-0000-4000-8000-000000000001"), pool},
		}
		config := ""
		for i, c := range cases {
			result := c.kind + "_ids"
			if c.kind == "nodepool" {
				result = "nodepools[*].id"
			}
			config += block(fmt.Sprintf(`data "fleetpool_pf9_%ss" "f%d"`, c.kind, i), c.body) +
				fmt.Sprintf("output \"f%d\" { value = join(\" \", data.fleetpool_pf9_%ss.f%[1]d.%[3]s) }\n", i, c.kind, result)
		}
		f.Config(config + fmt.Sprintf(`data "fleetpool_pf9_node" "one" { id = %q }`, nodes(1)[0])).Apply()
		for i, c := range cases {
			assert.Equal(t, strings.Join(c.want, " "), f.Output(fmt.Sprint("f", i)), c.body)
		}
		state := f.State()
		assert.Equal(t, map[string]any{"name": "a", "import_id": a, "tenant": "dev", "tenant_id": dev.ID}, state["data.fleetpool_pf9_clusters.f0"].Get("clusters.0"))
		assert.Equal(t, map[string]any{
			"id": nodes(1)[0], "name": "node-1", "status": "ok", "primary_ip": "192.0.2.11", "is_master": true, "api_responding": true, "cluster_name": "edge", "cluster_uuid": edge,
			"node_pool_name": "defaultPool", "node_pool_uuid": simpf9.DefaultPool, "project_id": simpf9.Service.ID, "actual_kube_role_version": simpf9.Versions[0],
		}, state["data.fleetpool_pf9_node.one"].Attributes)
		f.PlansNothing()
	})
}

func TestKubeconfigHasEachKindOfCredential(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		id := f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "a: #b"}, Masters: nodes(1)})
		config := ""
		for label, method := range map[string]string{"token": "null", "password": `"Password"`, "certificate": `"certificate"`} {
			config += block(fmt.Sprintf(`data "fleetpool_pf9_kubeconfig" %q`, label), fmt.Sprintf("id = %q", id), "authentication_method = "+method)
		}
		f.Config(config).Apply()
		state := f.State()
		get := func(label, path string) any { return state["data.fleetpool_pf9_kubeconfig."+label].Get(path) }
		encode := base64.StdEncoding.EncodeToString

		assert.Equal(t, map[string]any{
			"name": "default", "cluster": "a: #b", "username": simpf9.Username, "host": "https://192.0.2.11", "insecure": false, "token": "",
			"cluster_ca_certificate": encode(f.Identity.CertPEM), "client_certificate": encode(f.Identity.CertPEM), "client_key": encode(f.Identity.KeyPEM),
		}, get("certificate", "kubeconfigs.0"))
		token := f.Requests().Calls()[0].Header.Get("X-Auth-Token")
		assert.Equal(t, token, get("token", "kubeconfigs.0.token"))
		assert.Contains(t, get("token", "raw"), "token: "+token+"\n")
		login, err := base64.StdEncoding.DecodeString(get("password", "kubeconfigs.0.token").(string))
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`{"username": %q, "password": %q}`, simpf9.Username, simpf9.Password), string(login))
		checkAgainstSpec(t, f.Requests())
	})
}

func TestWhatDoesNotExistIsAnError(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		twin := simpf9.Cluster{Fields: simpf9.Fields{"name": "twin"}}
		first, second := f.pf9.AddCluster(simpf9.Service, twin), f.pf9.AddCluster(simpf9.Service, twin)
		id := nodes(99)[0]
		config := `data "fleetpool_pf9_cluster" "twin" { name = "twin" }` + "\n" + `data "fleetpool_pf9_cluster" "none" { name = "none" }` + "\n" +
			block(`data "fleetpool_pf9_nodes" "empty"`, block("filters", `name = "id"`))
		for _, kind := range []string{"cluster", "node", "host", "kubeconfig"} {
			config += fmt.Sprintf("data \"fleetpool_pf9_%s\" \"x\" { id = %q }\n", kind, id)
		}
		f.Config(config).PlanFails("set id to one of "+first+", "+second, `no cluster named "none"`, "filters[0] needs values or regexes",
			"reading cluster "+id+": the tenant has no such cluster", "reading node "+id, "reading host "+id, "reading the kubeconfig of cluster "+id)
	})
}

func TestExamplesApply(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.pf9.AddCluster(simpf9.Service, simpf9.Cluster{Fields: simpf9.Fields{"name": "old", "tags": simpf9.Fields{"env": "test"}}, Masters: nodes(4)})
		files, err := filepath.Glob(filepath.Join(acctest.Root(), "examples", "*", "fleetpool_pf9_*", "*.tf"))
		require.NoError(t, err)
		require.Len(t, files, 9)
		for i, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			f.WriteFile(fmt.Sprint(i, ".tf"), string(text))
		}
		f.Apply()
		assert.Equal(t, nodes(2, 3), f.served().Workers)
		assert.Equal(t, map[string]any{"old": simpf9.Versions[3]}, f.Output("upgrades"))
	})
}
