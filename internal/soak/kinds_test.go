package soak

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// kind is a resource type: how to configure it, and how to see it in the simulator.
type kind struct {
	typeName, system string
	// weight is how often it is picked.
	weight int
	styles []style
	// shapes are values of an attribute that forces a replacement. Without any, the name changes.
	shapes []string
	// stem starts its names, if not "ours".
	stem string
	// body is the HCL, with $naming, $name, $size, $note and $shape to fill in.
	body string
	// key is the path in state of an object's key.
	key string
	// writes narrow a wire fault to a create, a change or a destroy.
	writes    map[action]sim.Fault
	hasTokens bool
	// furnish adds other people's objects, and list finds theirs and ours.
	furnish func(*stage)
	list    func(*stage) []object
}

var kinds = []*kind{tmcPool, tmcClassPool, tmcCluster, tmcClassCluster, rosaClassic, rosaHosted, fleet, pf9Cluster, claudieManifest}

// object is the simulator's copy of anything.
type object struct {
	key, name, shape, note string
	size                   int
	ready                  bool
	// capacity is how many nodes are up and not on their way out.
	capacity int
	// whole is the entire copy, to tell whether it was touched.
	whole string
}

func (o object) String() string {
	return fmt.Sprintf("%s (size %d, note %s, shape %q, ready %t, capacity %d)", o.key, o.size, o.note, o.shape, o.ready, o.capacity)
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

func (r resource) address() string { return r.typeName + ".this" }

func (r resource) name() string {
	if len(r.shapes) > 0 {
		return "ours-0"
	}
	return fmt.Sprint(cmp.Or(r.stem, "ours"), "-", r.generation)
}

func (r resource) shape() string {
	if len(r.shapes) == 0 {
		return ""
	}
	return r.shapes[r.generation%len(r.shapes)]
}

func (r resource) hcl(hurried bool) string {
	const overlap = "\nlifecycle { create_before_destroy = true }"
	naming := map[style]string{
		plain:       `name = "$name"`,
		overlapping: `name = "$name"` + overlap,
		prefixed:    `name_prefix = "$name-"` + overlap,
		rotating:    "name = \"$name\"\ntemporary_name_for_rotation = \"ours-spare\"\nrotation_soak = \"50ms\"",
	}[r.style]
	limit := "60s"
	if hurried {
		limit = "2s"
	}
	body := strings.NewReplacer("$name", r.name(), "$size", fmt.Sprint(r.size), "$note", r.note, "$shape", r.shape()).
		Replace(strings.Replace(r.body, "$naming", naming, 1))
	return fmt.Sprintf("resource %q \"this\" {%s\ntimeouts {\ncreate = %q\nupdate = %[3]q\ndelete = \"60s\"\n}\n}\n", r.typeName, body, limit)
}
