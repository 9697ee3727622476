package claudie

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/require"
	hclcty "github.com/zclconf/go-cty/cty"
	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const address = ManifestName + ".this"

// small is the least that Claudie builds.
const small = `
metadata: {name: this, namespace: claudie}
spec:
  providers:
  - {name: cloud, providerType: hetzner, secretRef: {name: token, namespace: claudie}}
  nodePools:
    dynamic:
    - {name: control, serverType: small, image: ubuntu, count: 1, providerSpec: {name: cloud, region: fsn1, zone: a}}
  kubernetes:
    clusters:
    - {name: dev, version: 1.34.1, network: 10.0.0.0/24, pools: {control: [control], compute: []}}
`

// full sets every field of Claudie v0.9.0, in ways that the operator rewrites.
const full = `
metadata: {name: this, namespace: claudie, labels: {team: a, blank: ""}, annotations: {example.com/note: "x\u0085y\u007f"}}
spec:
  providers:
  - name: cloud
    providerType: hetzner
    secretRef: {name: token, namespace: claudie}
    templates: {repository: "https://git.example.com/t", path: hetzner, tag: v0.9.0}
  - {name: names, providerType: cloudflare, secretRef: {name: dns, namespace: claudie}}
  nodePools:
    dynamic:
    - {name: control, serverType: small, image: ubuntu, count: 3, storageDiskSize: 0, labels: {}, providerSpec: {name: cloud, region: fsn1, zone: a}}
    - name: batch
      serverType: flex
      image: ubuntu
      count: 0
      autoscaler: {min: 0, max: 8}
      storageDiskSize: 100
      machineSpec: {cpuCount: 4, memory: 32}
      providerSpec: {name: cloud, region: fsn1, zone: b}
      labels: {example.com/tier: batch, blank: ""}
      annotations: {note: "a: b"}
      taints:
      - {key: batch, effect: NoExecute, value: "", timeAdded: "2024-10-18T11:30:00.5+02:00"}
    - {name: edge, serverType: small, image: ubuntu, count: 2, providerSpec: {name: cloud, region: fsn1, zone: a}}
    static:
    - name: rack
      nodes:
      - {endpoint: 192.0.2.10, username: ubuntu, secretRef: {name: ssh, namespace: claudie}}
      labels: {rack: a}
      annotations: {room: cellar}
      taints: [{key: disk, effect: NoSchedule, value: local, timeAdded: "2024-10-18T09:30:00Z"}]
  kubernetes:
    clusters:
    - {name: dev, version: 1.34.1, network: 10.0.0.0/24, pools: {control: [control], compute: [batch, rack]}}
    - {name: test, version: v1.34.2, network: 10.0.1.0/24, pools: {control: [control], compute: []}}
  loadBalancers:
    roles:
    - {name: api, protocol: tcp, port: 6443, targetPort: 6443, targetPools: [control]}
    - {name: web, protocol: tcp, port: 80, targetPort: 30080, targetPools: [batch]}
    clusters:
    - {name: front, roles: [api, web], pools: [edge], targetedK8s: dev, dns: {dnsZone: example.com, provider: names, hostname: dev}}
`

// laterFields adds to full what Claudie v0.15.0 has besides.
var laterFields = []string{
	"spec.nodePools.dynamic.0.spot=false",
	"spec.nodePools.dynamic.1.spot=true",
	"spec.nodePools.dynamic.1.providerSpec.externalNetworkName=public",
	"spec.nodePools.dynamic.1.machineSpec={cpuCount: 4, memory: 32, nvidiaGpu: 1, nvidiaGpuCount: 2, nvidiaGpuType: t4}",
	"spec.nodePools.static.0.sshPort=2222",
	`spec.kubernetes.clusters.0.installationProxy={mode: "on", endpoint: "http://proxy.example.com", noProxy: a.example.com}`,
	"spec.loadBalancers.roles.1.settings={proxyProtocol: false, stickySessions: true}",
	"spec.loadBalancers.clusters.0.dns.alternativeNames=[www]",
}

// document is a manifest as Claudie reads it. Tests derive their
// configurations from one by rules that share nothing with the provider.
type document map[string]any

func parse(tb testing.TB, text string) (d document) {
	tb.Helper()
	require.NoError(tb, yaml.Unmarshal([]byte(text), &d))
	return d
}

// with returns a copy after edits of the form dotted.path=YAML. An empty value deletes.
func (d document) with(edits ...string) document {
	var tree any
	must(json.Unmarshal([]byte(d.json()), &tree))
	for _, edit := range edits {
		path, text, _ := strings.Cut(edit, "=")
		var value any
		must(yaml.Unmarshal([]byte(text), &value))
		tree = put(tree, strings.Split(path, "."), value)
	}
	return tree.(map[string]any)
}

func put(node any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if list, ok := node.([]any); ok {
		i, err := strconv.Atoi(path[0])
		must(err)
		if i == len(list) {
			list = append(list, nil)
		}
		list[i] = put(list[i], path[1:], value)
		return slices.DeleteFunc(list, func(item any) bool { return item == nil })
	}
	object, ok := node.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	if object[path[0]] = put(object[path[0]], path[1:], value); object[path[0]] == nil {
		delete(object, path[0])
	}
	return object
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (d document) get(path string) any { return acctest.Instance{Attributes: d}.Get(path) }

func (d document) json() string { return jsonText(d) }

func jsonText(value any) string {
	text, err := json.Marshal(value)
	must(err)
	return string(text)
}

var capital = regexp.MustCompile(`[A-Z]`)

// arguments renames a document's fields as Terraform has them, with each block as a list.
func arguments(object map[string]any) map[string]any {
	renamed := map[string]any{}
	for key, value := range object {
		name := strings.ToLower(capital.ReplaceAllString(strings.Replace(key, "dynamic", "dynamicPool", 1), "_$0"))
		if child, ok := value.(map[string]any); ok && key != "labels" && key != "annotations" {
			value = []any{child}
		}
		if children := nested(value); children != nil {
			list := []any{}
			for _, child := range children {
				list = append(list, arguments(child))
			}
			value = list
		}
		if key != "apiVersion" && key != "kind" {
			renamed[name] = value
		}
	}
	return renamed
}

func nested(value any) (children []map[string]any) {
	list, _ := value.([]any)
	for _, item := range list {
		if child, ok := item.(map[string]any); ok {
			children = append(children, child)
		}
	}
	return children
}

// hclBody writes arguments as HCL. A string that starts with $$ is an expression.
func hclBody(object map[string]any) string {
	var body strings.Builder
	for _, name := range slices.Sorted(maps.Keys(object)) {
		for _, child := range nested(object[name]) {
			fmt.Fprintf(&body, "%s {\n%s}\n", name, hclBody(child))
		}
		if nested(object[name]) == nil {
			fmt.Fprintf(&body, "%s = %s\n", name, hclValue(object[name]))
		}
	}
	return body.String()
}

func hclValue(value any) string {
	switch typed := value.(type) {
	case string:
		if expression, ok := strings.CutPrefix(typed, "$$"); ok {
			return expression
		}
		return string(hclwrite.TokensForValue(hclcty.StringVal(typed)).Bytes())
	case map[string]any:
		pairs := ""
		for key, item := range typed {
			pairs += hclValue(key) + " = " + hclValue(item) + "\n"
		}
		return "{\n" + pairs + "}"
	}
	return jsonText(value)
}

// untilApply is an edit's value for an expression that is unknown at plan.
func untilApply(expression string) string {
	return strconv.Quote(`$$timestamp() != "" ? ` + expression + ` : null`)
}

func (d document) dataSource(label string) string {
	return fmt.Sprintf("data %q %q {\n%s}\n", ManifestName, label, hclBody(arguments(d)))
}

// resource has a short settle time unless the document sets one. Its label is its name.
func (d document) resource(lines ...string) string {
	if d["settleTime"] == nil {
		d = d.with("settleTime=300ms")
	}
	return fmt.Sprintf("resource %q %q {\n%s%s\n}\n", ManifestName, d.get("metadata.name"), hclBody(arguments(d)), strings.Join(lines, "\n"))
}

var manifestValueType = resourceManifest().CoreConfigSchema().ImpliedType()

// config is the document as Terraform would hand it over, with the named values unknown.
func (d document) config(unknown ...string) attr.Config {
	value, err := ctyjson.Unmarshal([]byte(jsonText(arguments(d))), manifestValueType)
	must(err)
	value, err = cty.Transform(value, func(path cty.Path, v cty.Value) (cty.Value, error) {
		if slices.Contains(unknown, attr.PathName(path)) {
			return cty.UnknownVal(v.Type()), nil
		}
		return v, nil
	})
	must(err)
	return attr.NewConfig(value)
}
