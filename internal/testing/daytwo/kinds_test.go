package daytwo_test

import (
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simworld "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// kind is a resource type: how to configure it, and how to see and change it in the simulator.
type kind struct {
	typeName, system string
	// stem starts the name of each of its objects.
	stem string
	// body is its HCL, with $name, $size, $team, $shape and $version to fill in.
	body string
	// sizing is HCL that has another form if the resource autoscales, or needs nodes from the simulator.
	sizing func(simworld.World, *resource) string
	// shapes are values of an attribute that cannot change in place. Without any, only the name is such.
	shapes []string
	// versions go from old to new.
	versions []string
	// sizePath and shapePath are as ignore_changes takes them.
	sizePath, shapePath string

	// update and remove narrow a wire fault to the writes of a resize, and to a delete.
	update, remove sim.Fault
	// find gives the server's objects of that name.
	find func(w simworld.World, name string) []served

	// The rest is what someone else can do. A namesake has theirTeam, and the last of the shapes if nothing else would show.
	scale    func(w simworld.World, o served, size int)
	recreate func(simworld.World, served)
	fail     func(simworld.World, served)
	mend     func(simworld.World, served)
}

// served is the server's copy of an object.
type served struct {
	name, importID string
	// uid tells it from a namesake.
	uid                  string
	team, shape, version string
	size                 int
	ready                bool
}

const (
	theirTeam = "theirs"
	// noCapacity is the reason of every failure that can be given one.
	noCapacity = "InsufficientInstanceCapacity"
)

var (
	everyKind = []*kind{tmcGroup, tmcCluster, tmcClassCluster, tmcPool, tmcClassPool, rosaClassic, rosaHosted, fleet, pf9Cluster, manifest}
	sized     = without(everyKind, tmcGroup)
	// awaited are those whose API shows when their nodes are up.
	awaited    = without(sized, rosaClassic)
	upgradable = []*kind{tmcCluster, tmcClassCluster, rosaHosted, pf9Cluster, manifest}
	pools      = []*kind{tmcPool, tmcClassPool, rosaClassic, rosaHosted}
	// shapedPools rotate for a change of their spec. A ClusterClass pool does only for rotation_trigger.
	shapedPools = without(pools, tmcClassPool)
	clusters    = []*kind{tmcCluster, tmcClassCluster, pf9Cluster, manifest}
	// madeInSteps get their nodes or pools from requests that follow the create.
	madeInSteps = []*kind{tmcClassCluster, pf9Cluster}
	// numbered get their ID from the server, so a namesake never has it.
	numbered = []*kind{fleet, pf9Cluster}
)

func without(kinds []*kind, others ...*kind) []*kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return slices.Contains(others, k) })
}
