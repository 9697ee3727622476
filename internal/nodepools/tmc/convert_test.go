package tmc

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/objectmeta"
)

// drawPool draws a pool's attributes as a configuration could give them.
func drawPool(t *rapid.T) attr.Block {
	text := func() string { return rapid.String().Draw(t, "text") }
	labels := func() map[string]any {
		return attr.Map(rapid.MapOfN(rapid.StringMatching(`[a-z][a-z./-]{0,8}`), rapid.String(), 0, 3).Draw(t, "labels"))
	}
	size := func() string { return rapid.StringMatching(`([1-9][0-9]{0,5})?`).Draw(t, "size") }
	some := func(draw func() attr.Block) []any {
		var blocks []attr.Block
		for range rapid.IntRange(0, 3).Draw(t, "blocks") {
			blocks = append(blocks, draw())
		}
		return attr.List(blocks...)
	}

	spec := attr.Block{"worker_node_count": rapid.StringMatching(`0|[1-9][0-9]{0,3}`).Draw(t, "count"), "node_labels": labels(), "cloud_labels": labels()}
	switch kind := rapid.SampledFrom([]string{"tkg_service_vsphere", "tkg_vsphere", "tkg_aws"}).Draw(t, "kind"); kind {
	case "tkg_service_vsphere":
		spec[kind] = attr.List(attr.Block{"class": text(), "storage_class": text(), "failure_domain": text(), "volumes": some(func() attr.Block {
			capacity := math.Round(rapid.Float64Range(0, 9999).Draw(t, "capacity")*100) / 100
			return attr.Block{nameKey: text(), "mount_path": text(), "capacity": capacity, "pvc_storage_class": text()}
		})})
	case "tkg_vsphere":
		spec[kind] = attr.List(attr.Block{"vm_config": attr.List(attr.Block{"cpu": size(), "memory": size(), "disk_size": size()})})
	default:
		spec[kind] = attr.List(attr.Block{
			"class": text(), "storage_class": text(), "version": text(), "availability_zone": text(), "subnet_id": text(),
			"node_placement": some(func() attr.Block { return attr.Block{"aws_availability_zone": text()} }),
		})
	}
	return attr.Block{
		managementClusterKey: text(), provisionerKey: text(), clusterKey: text(), nameKey: text(),
		objectmeta.Key: attr.List(attr.Block{descriptionKey: text(), "labels": labels(), annotationsKey: labels()}),
		specKey:        attr.List(spec),
	}
}

func TestExpandThenFlattenReturnsWhatWentIn(t *testing.T) {
	resource := ResourceNodePool()
	throughSDK := func(t *rapid.T, values attr.Block) attr.Block {
		d := resource.Data(nil)
		require.NoError(t, values.Store(d))
		return attr.Values(d, poolKeys...)
	}
	acctest.Property(t, func(t *rapid.T) {
		in := throughSDK(t, drawPool(t))
		wire, err := json.Marshal(expandPool(in))
		require.NoError(t, err)
		var pool api.Pool
		require.NoError(t, json.Unmarshal(wire, &pool))
		require.Equal(t, in, throughSDK(t, flattenPoolAsWritten(pool.FullName, &pool, in)))
	})
}

func TestSparseRepliesFlatten(t *testing.T) {
	for _, reply := range []string{
		`{}`,
		`{"meta":null,"spec":null,"status":null,"later":{"a":1}}`,
		`{"spec":{"tkgVsphere":{}},"status":{"conditions":{"Ready":null}}}`,
		`{"spec":{"tkgAws":{"nodePlacement":[null]}}}`,
		`{"spec":{"tkgServiceVsphere":{"volumes":[{}]}}}`,
	} {
		var pool api.Pool
		require.NoError(t, json.Unmarshal([]byte(reply), &pool))
		d := ResourceNodePool().Data(nil)
		require.NoError(t, flattenPoolAsWritten(pool.FullName, &pool, nil).Store(d), reply)
		assert.Equal(t, "0", d.Get("spec.0.worker_node_count"), reply)
	}
}
