package daytwo_test

import (
	"encoding/json"
	"strings"

	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// object is the server's copy of one resource of testdata/every_type.tf.
type object struct {
	importID string
	// uid tells an object from a later one of its name, where the API has such a thing.
	uid           string
	labels, marks map[string]string
}

// objects returns those that exist, by resource type.
func objects(w world.World) map[string]object {
	found := map[string]object{}
	const parent = "supervisor-1/team-a/"
	addTMC := func(kind, id string, meta simtmc.Meta, labels map[string]string) {
		found["fleetpool_tmc_"+kind] = object{id, meta.UID, labels, meta.Annotations}
	}
	if o := w.TMC.Group("mine"); o != nil {
		addTMC("cluster_group", "mine", o.Meta, o.Meta.Labels)
	}
	if o := w.TMC.Cluster(cluster("plain")); o != nil {
		addTMC("cluster", parent+"plain", o.Meta, o.Meta.Labels)
	}
	if o := w.TMC.ClassCluster(cluster("built")); o != nil {
		addTMC("tanzu_kubernetes_cluster", parent+"built", o.Meta, o.Meta.Labels)
	}
	if o := w.TMC.Pool(simtmc.Demo.Pool("mine")); o != nil {
		addTMC("cluster_node_pool", parent+"demo/mine", o.Meta, o.Meta.Labels)
	}
	if o := w.TMC.ClassPool(cluster("classy").ClassPool("mine")); o != nil {
		addTMC("tanzu_kubernetes_node_pool", parent+"classy/mine", o.Meta, o.Spec.Metadata.Labels)
	}
	if o := w.ROSA.MachinePool("classic", "mine"); o != nil {
		found["fleetpool_rosa_machine_pool"] = object{"classic,mine", "", o.Labels, o.Labels}
	}
	if o := w.ROSA.NodePool("hcp", "mine"); o != nil {
		found["fleetpool_rosa_hcp_machine_pool"] = object{"hcp,mine", "", o.Labels, o.Labels}
	}
	if o := w.Kube.Manifest("claudie", "mine"); o != nil {
		found["fleetpool_claudie_input_manifest"] = object{"claudie/mine", o.Metadata.UID, o.Metadata.Labels, o.Metadata.Annotations}
	}
	// The newest wins, so a twin shows as another uid.
	for _, o := range w.EC2.Fleets() {
		if !strings.HasPrefix(o.State, "deleted") {
			found["fleetpool_ec2_fleet"] = object{o.ID, o.ID, o.Tags, o.Tags}
		}
	}
	for _, o := range w.PF9.Clusters("mine") {
		var tags map[string]string
		text, _ := json.Marshal(o.Fields["tags"]) // It came from JSON.
		_ = json.Unmarshal(text, &tags)           // Tags of another shape fail the test as missing.
		found["fleetpool_pf9_cluster"] = object{o.ID, o.ID, tags, tags}
	}
	return found
}
