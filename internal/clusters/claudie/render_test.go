package claudie

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestDataSourceReproducesTheVendorsYAML(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		config, golden := "", map[string]string{}
		for name, validate := range map[string]string{"minimal": "", "every-field": "", "hostile-strings": "false"} {
			golden[name] = string(acctest.Shared(t, "cases/claudie/"+name+".yaml"))
			config += parse(t, golden[name]).with("validate=" + validate).dataSource(name)
		}
		w := acctest.NewWorkspace(t, cli, nil).Config(config)
		w.Apply()
		for name, want := range golden {
			assert.Equal(t, want, w.State()["data."+ManifestName+"."+name].Get(yamlKey), name)
		}
		w.PlansNothing()
	})
}

func TestRulesAreCheckedAtPlanAndUnknownValuesAtApply(t *testing.T) {
	acctest.Each(t, acctest.Ends, func(t *testing.T, cli acctest.CLI) {
		late := edited(t, "D.0.count="+untilApply("300"))
		broken := late.with("spec.kubernetes.clusters.0.network=nope", "spec.loadBalancers.clusters.0.targetedK8s=gone")
		w := acctest.NewWorkspace(t, cli, nil)
		w.Config(broken.dataSource("this") + edited(t, "D.1.autoscaler.min=9 & R.1.protocol=http").resource())
		result := w.PlanFails(`network must be an IPv4 CIDR`, `names the cluster "gone"`, `is 9, above its max of 8`, `must be one of tcp, udp`)
		assert.NotContains(t, result.Text, "255")
		assert.Contains(t, result.Text, `network = "nope"`, "the line is quoted")

		w.Config(late.dataSource("this") + late.resource())
		w.Must("plan")
		result = w.ApplyFails()
		assert.Equal(t, 2, strings.Count(result.Text, "count must be from 0 to 255, not 300"), result.Text)

		w.Config(parse(t, small).with("validate=false", "metadata.annotations.<<=a").dataSource("this"))
		w.PlanFails(`metadata[0].annotations has the key "<<", which would not read back`)
	})
}

func TestEveryFieldIsRenderedAndFlattened(t *testing.T) {
	d := parse(t, full).with(laterFields...).with("spec.providers.1.templatesRef={name: a, namespace: b}", "apiVersion=claudie.io/v1beta1", "kind=InputManifest")
	rendered, diags := render(d.config())
	require.Empty(t, diags)
	assert.Equal(t, d, parse(t, rendered))

	// What Read would store must give the same spec again, and the fixture must leave no attribute out.
	want := expandManifest(d.config()).Spec
	data := resourceManifest().Data(nil)
	data.SetId("a/b")
	require.NoError(t, data.Set(specKey, flattenSpec(want)))
	state, err := data.State().AttrsAsObjectValue(manifestValueType)
	require.NoError(t, err)
	assert.True(t, sameSpec(want, expandManifest(attr.NewConfig(state)).Spec))

	set := func(value cty.Value) map[string]bool {
		names := map[string]bool{}
		require.NoError(t, cty.Walk(value.GetAttr(specKey), func(path cty.Path, v cty.Value) (bool, error) {
			path = slices.DeleteFunc(path.Copy(), func(step cty.PathStep) bool { _, ok := step.(cty.IndexStep); return ok })
			names[attr.PathName(path)] = names[attr.PathName(path)] || !attr.IsZero(v)
			return true, nil
		}))
		return names
	}
	configured := set(d.config().Value())
	assert.Equal(t, configured, set(state))
	for name, isSet := range configured {
		assert.True(t, isSet || strings.HasSuffix(name, "proxy_protocol") || strings.Contains(name, "dynamic_pool.taints.value") || strings.HasSuffix(name, ".min"), name)
	}
}

func TestOnlyWhatIsConfiguredIsWritten(t *testing.T) {
	configured := edited(t, "D.0.spot=false")
	// The plan holds zeros that nobody set, and a count that ignore_changes has kept.
	planned := edited(t, "D.0.labels= & D.2.spot=false & D.2.labels={} & D.2.providerSpec.externalNetworkName='' & D.2.count=7")
	got := expandManifest(attr.NewConfig(asWritten(planned.config().Value(), configured.config().Value())))
	assert.JSONEq(t, jsonText(edited(t, "D.0.spot=false & D.2.count=7")["spec"]), jsonText(got.Spec))
}

func TestAnyStringReadsBackOrIsRefusedWithItsPath(t *testing.T) {
	awkward := rapid.SampledFrom([]string{
		" ", "\n", "\r", "\t", "\x00", "\x7f", "\u0080", "\u0085", "\u00a0", "\u2028", "\u2029", "\ufeff", "\ufffd", "\ufffe", "🚀", "<<", "=", "---", "...",
		": ", " #", "- ", "? ", "'", `"`, `\`, "|", ">", "!", "&", "*", "~", "null", "y", "on", "0", "1", "0x", "0b", "e3", ".", "_", "-", ".inf", "2024-10-18", "12:30",
		strings.Repeat("word ", 20), strings.Repeat("k", 1100),
	})
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(awkward, awkward, rapid.StringN(0, 3, -1)), 0, 4), func(parts []string) string {
		return cty.NormalizeString(strings.Join(parts, "")) // As Terraform does to every string.
	})
	base := parse(t, small)
	acctest.Property(t, func(t *rapid.T) {
		for range 5 {
			annotations, image := rapid.MapOfN(text, text, 1, 4).Draw(t, "annotations"), text.Draw(t, "image")
			d := base.with()
			put(map[string]any(d), []string{"metadata", "annotations"}, annotations)
			put(map[string]any(d), strings.Split("spec.nodePools.dynamic.0.image", "."), image)

			rendered, diags := render(d.config())
			if diags.HasError() {
				for _, refusal := range diags {
					require.Regexp(t, `^(metadata\[0\].annotations|spec.*\.image)`, attr.PathName(refusal.AttributePath), refusal.Summary)
					require.Contains(t, refusal.Summary, `has the key "<<"`, "nothing else needs refusing")
				}
				continue
			}
			var read document
			require.NoError(t, yaml.Unmarshal([]byte(rendered), &read))
			require.Equal(t, attr.Map(annotations), read.get("metadata.annotations"))
			require.Equal(t, image, read.get("spec.nodePools.dynamic.0.image"))
		}
	})
}

func TestKeysAreInTheLibrarysOrderAndNeverVary(t *testing.T) {
	key := rapid.StringMatching(`[aB0129._é-]{0,5}`)
	acctest.Property(t, func(t *rapid.T) {
		for range 20 {
			prefix := key.Draw(t, "prefix")
			pair := map[string]int{prefix + key.Draw(t, "a"): 1, prefix + key.Draw(t, "b"): 2}
			want, err := yaml.Marshal(pair)
			require.NoError(t, err)
			got, err := toYAML(pair)
			require.NoError(t, err)
			require.Equal(t, string(want), got)
		}
	})
	seen := map[string]bool{}
	for range 50 {
		got, err := toYAML(map[string]int{"n2": 0, "n10": 0, "n1a": 0})
		require.NoError(t, err)
		seen[got] = true
	}
	assert.Len(t, seen, 1)
}

type vendorObject struct {
	Attributes map[string]struct {
		Required, Optional bool
		Nested             *vendorObject `json:"nested_type"`
	}
}

func TestSchemaHasTheVendorsAttributes(t *testing.T) {
	var vendor struct {
		DataSources map[string]vendorObject `json:"data_sources"`
	}
	require.NoError(t, json.Unmarshal(acctest.Shared(t, "schemas/claudie.json"), &vendor))
	var compare func(path string, ours attributes, theirs vendorObject)
	compare = func(path string, ours attributes, theirs vendorObject) {
		require.NotEmpty(t, theirs.Attributes, path)
		for name, want := range theirs.Attributes {
			got := ours[strings.Replace(name, "dynamic", "dynamic_pool", 1)]
			require.NotNil(t, got, path+name)
			if !strings.HasSuffix(path, "machine_spec.") { // Optional from Claudie v0.9.14.
				assert.Equal(t, []bool{want.Required, want.Optional}, []bool{got.Required, got.Optional}, path+name)
			}
			if want.Nested != nil {
				compare(path+name+".", got.Elem.(*schema.Resource).Schema, *want.Nested)
			}
		}
	}
	compare("", dataSourceManifest().Schema, vendor.DataSources["k8s_claudie_io_input_manifest_v1beta1_manifest"])
}
