package soak

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// field is one of the four things about an object that a script changes.
type field string

const (
	size field = "size"
	// note is a label or a description.
	note field = "note"
	// shape is an attribute that forces a replacement.
	shape   field = "shape"
	version field = "version"
)

var fields = []field{size, note, shape, version}

// kind is a resource type: how to configure it, and how to see and change it in the simulator.
type kind struct {
	typeName, system string
	// weight is how often it is picked.
	weight   int
	styles   []style
	scalings []scaling
	// shapes are the values of its shape. Without any, a replacement changes the name.
	shapes []string
	// versions go from old to new.
	versions []string
	// stem starts its names, if not "ours".
	stem string
	// isPool says that it is a standalone pool. lacksNodes says that it takes no nodes block.
	isPool, lacksNodes bool

	// body is the HCL, with $name and a $ before each field to fill in.
	body string
	// lines gives more HCL, for what has another form in some configurations.
	lines func(resource) string
	// paths say where each field is, as ignore_changes takes it.
	paths map[field]string
	// key is the path in state of an object's key, and parent comes before the key in an import ID.
	key, parent string

	// writes narrow a wire fault to a create, a change or a destroy.
	writes map[action]sim.Fault
	// deferred maps the last word of a write's path to the field that it changes, where the simulator shows that only later.
	deferred  map[string]field
	hasTokens bool

	// furnish adds other people's objects, and list finds theirs and ours.
	furnish func(*stage, resource)
	list    func(*stage) []object
	// deeds are what someone else can do to an object.
	deeds map[deed]func(*stage, object)
}

var kinds = []*kind{tmcPool, tmcClassPool, tmcCluster, tmcClassCluster, rosaClassic, rosaHosted, fleet, pf9Cluster, claudieManifest}

// foundByName says that state knows an object by its name, so that a refresh finds a namesake.
func (k *kind) foundByName() bool { return k.key != "id" }

func (k *kind) isCluster() bool { return !k.isPool && k.system != fleet.system }

// object is the simulator's copy of anything.
type object struct {
	// key is what state knows it by, and uid tells it from a namesake.
	key, uid, name       string
	shape, note, version string
	// size is the count that was asked for, or an autoscaler's minimum.
	size int
	// capacity is how many nodes are up and not on their way out.
	capacity       int
	ready, leaving bool
	// detaching says that the server has accepted a detach, and still lists the node.
	detaching bool
	// instances has the template version of each of a fleet's running instances, by ID.
	instances map[string]string
	// leftovers are the provider's tags and settings that only unfinished work has a use for.
	leftovers []string
	// whole is the entire copy, to tell whether it was touched.
	whole string
}

func (o object) value(f field) string {
	return map[field]string{size: strconv.Itoa(o.size), note: o.note, shape: o.shape, version: o.version}[f]
}

func (o object) isStandIn() bool { return o.name == standInName }

func (o object) String() string {
	return fmt.Sprintf("%s (size %d, note %s, shape %q, version %q, ready %t, leaving %t, capacity %d)%s",
		o.key, o.size, o.note, o.shape, o.version, o.ready, o.leaving, o.capacity, strings.Join(o.leftovers, ","))
}

// passingMarks picks the provider's own tags or labels, but for those that an object keeps for good.
func passingMarks(tags map[string]string) []string {
	lasting := []string{fleetNameTag, "fleetpool-adopted", "fleetpool-nodes-after"}
	return where(slices.Collect(maps.Keys(tags)), func(key string) bool { return strings.HasPrefix(key, "fleetpool") && !slices.Contains(lasting, key) })
}

// find returns the object with that uid.
func find(objects []object, uid string) (object, bool) {
	for _, o := range objects {
		if o.uid == uid {
			return o, true
		}
	}
	return object{}, false
}

func where[T any](all []T, keeps func(T) bool) (kept []T) {
	for _, item := range all {
		if keeps(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func whole(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// theirNames are close to ours, and the last fits a name_prefix.
var theirNames = []string{"ours-0-x", "ours-spare-x", "ours-0-their"}

func byMethod(creates, changes string) map[action]sim.Fault {
	return map[action]sim.Fault{create: {Method: creates}, change: {Method: changes}, destroy: {Method: http.MethodDelete}}
}
