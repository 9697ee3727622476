package tmc

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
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

	spec := attr.Block{nodeCountKey: rapid.StringMatching(`0|[1-9][0-9]{0,3}`).Draw(t, "count"), nodeLabelsKey: labels(), cloudLabelsKey: labels()}
	switch kind := rapid.SampledFrom([]string{serviceVsphereKey, vsphereKey, awsKey}).Draw(t, "kind"); kind {
	case serviceVsphereKey:
		spec[kind] = attr.List(attr.Block{classKey: text(), storageClassKey: text(), failureDomainKey: text(), volumesKey: some(func() attr.Block {
			capacity := math.Round(rapid.Float64Range(0, 9999).Draw(t, "capacity")*100) / 100
			return attr.Block{nameKey: text(), mountPathKey: text(), capacityKey: capacity, volumeClassKey: text()}
		})})
	case vsphereKey:
		spec[kind] = attr.List(attr.Block{vmConfigKey: attr.List(attr.Block{cpuKey: size(), memoryKey: size(), diskSizeKey: size()})})
	default:
		spec[kind] = attr.List(attr.Block{
			classKey: text(), storageClassKey: text(), versionKey: text(), zoneKey: text(), subnetKey: text(),
			placementKey: some(func() attr.Block { return attr.Block{placementZoneKey: text()} }),
		})
	}
	return attr.Block{
		managementClusterKey: text(), provisionerKey: text(), clusterKey: text(), nameKey: text(),
		MetaKey: attr.List(attr.Block{descriptionKey: text(), labelsKey: labels(), annotationsKey: labels()}),
		specKey: attr.List(spec),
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
		require.Equal(t, in, throughSDK(t, flattenManagedPool(pool.FullName, &pool, in)))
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
		require.NoError(t, flattenManagedPool(pool.FullName, &pool, nil).Store(d), reply)
		assert.Equal(t, "0", d.Get("spec.0.worker_node_count"), reply)
	}
}
