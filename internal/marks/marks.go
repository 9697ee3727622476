// Package marks declares every key under which the provider notes something on a server.
// A later release must still understand each, so none may change its spelling or its meaning.
package marks

// The core's marks on any object: an annotation at TMC and Claudie, a label at ROSA, and a tag
// at EC2 and Platform9. A resource stores them like any other entry, and plans never show them.
// Labels reach Nodes, so at ROSA only a stand-in gets any. A pool keeps those of an earlier release.
const (
	// Adopted holds the random marker of the state entry that took the object over. It guards a delete.
	Adopted = "fleetpool-adopted"
	// StandInFor says whose stand-in a pool is.
	StandInFor = "fleetpool-stand-in-for"
	// Trigger says which change of rotation_trigger a pool was made for. On a stand-in, it says so of the pool that is there now.
	Trigger = "fleetpool-rotation"
	// Triggered is on a stand-in that was made for a change of rotation_trigger. It has the Trigger that the new pool is to get.
	Triggered = "fleetpool-rotation-to"
	// Drains is on the stand-in of a rotation that drains, while state has no drain block yet.
	Drains = "fleetpool-drains"
	// NodesAfter is when the youngest Node of a pool's predecessor was created, in Unix seconds.
	NodesAfter = "fleetpool-nodes-after"
	// PoolNodesAfter is a pool's NodesAfter, on its stand-in.
	PoolNodesAfter = "fleetpool-pool-nodes-after"
)

// The tags of an EC2 fleet.
const (
	// FleetName holds a fleet's name, which EC2 has no field for.
	FleetName = "fleetpool-name"
	// FleetRoll holds the record of an unfinished roll.
	FleetRoll = "fleetpool-roll"
)

// PoolDeleting is a label that a ROSA hosted pool gets before its delete. OCM lists a deleted
// pool like a live one until its nodes are gone, so nothing else tells a later process.
const PoolDeleting = "fleetpool-deleting"

// ManifestLastWrite is the annotation that says what Claudie has yet to build of a manifest.
const ManifestLastWrite = "fleetpool-last-write"

// The marks in a workload cluster. All but the taint are annotations.
const (
	// NodeDrain says what we did to a Node, so that a rerun can go on from there, or undo that and no more.
	NodeDrain = "fleetpool-drain"
	// PodReleased is on a pod that a drain has taken from its ReplicaSet.
	PodReleased = "fleetpool-released"
	// LeavingTaint asks the scheduler to avoid a Node that a later batch will drain.
	LeavingTaint = "fleetpool-leaving"
	// CountsPrefix, with a rollout's key, is on the Lease default/fleetpool. It holds how many Ready pods each moved workload had.
	CountsPrefix = "fleetpool/"
)
