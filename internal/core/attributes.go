package core

import (
	"maps"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/timeouts"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodepools"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
)

const (
	protectionKey  = lifecycle.ProtectionKey
	rolloutsKey    = "rollouts"
	fingerprintKey = "fingerprint"
	markerKey      = "adoption_marker"
	groupKey       = lifecycle.GroupKey
)

func declare(t lifecycle.Type, r *schema.Resource) {
	r.Schema[protectionKey] = &schema.Schema{
		Type: schema.TypeBool,
		Description: "While state has this as `true`, every delete of the object is refused, whether it comes from a destroy, a replacement, a taint or a rotation. " +
			"Apply `false` first, or set `" + allowDeleteVariable + "` to the object's import ID for one run.",
		Optional: true,
		Default:  false,
	}
	r.Schema[fingerprintKey] = attr.Computed(schema.TypeString,
		"Tells the object that the last refresh found from a later one of the same name, which an apply neither changes nor deletes. Empty where the ID does that.")
	r.Schema[markerKey] = attr.Computed(schema.TypeString,
		"Random value that ties this entry in state to an object that it took over, as with `adopt_existing`; otherwise empty. An entry with another value never deletes that object.")
	if r.Schema[lifecycle.ReadyKey] != nil {
		r.Schema[rolloutsKey] = attr.Computed(schema.TypeInt,
			"Starts at 0, and rises by one in the plan of each update that replaces or restarts nodes, such as a rotation or an upgrade. It is unknown while that depends on an unknown value.")
		r.Schema[unfinishedKey] = attr.Computed(schema.TypeString,
			"Empty, unless the object's create failed or was cut short and no apply has finished it since. A cluster that was only slow is then kept, although it is tainted.")
	}
	r.ValidateRawResourceConfigFuncs = append(r.ValidateRawResourceConfigFuncs, attr.Check(timeouts.Check), attr.Check(attr.CheckMapKeys))
	if t.Size != nil {
		nodepools.DeclareScaling(*t.Size, r)
	}
	if r.Schema[rolloutsKey] != nil {
		r.Schema[checksKey] = checksSchema()
		declareOnFailure(t, r)
		r.Schema[groupKey] = &schema.Schema{
			Type: schema.TypeString,
			Description: "Any name. Objects with the same name take turns at the updates that raise `" + rolloutsKey + "` or detach nodes, within one apply and one provider configuration. " +
				"Each waits until it is done, whatever `wait_for_ready` or `wait_for_upgrade` says. After one fails, the others do not start.",
			Optional: true,
		}
	}
	if t.Nodes != nil {
		nodes.Declare(*t.Nodes, r)
	}
	if t.Pool != nil {
		nodepools.DeclarePrefix(*t.Pool, r)
		nodepools.DeclareRotation(*t.Pool, r)
	}
}

// values are top-level attributes by name.
type values map[string]cty.Value

// with sets the values on the object, and skips those that its type does not have.
func with(object cty.Value, set values) cty.Value {
	if object.IsNull() {
		return object
	}
	attributes := object.AsValueMap()
	for key, value := range set {
		if _, declared := attributes[key]; declared {
			attributes[key] = value
		}
	}
	return cty.ObjectVal(attributes)
}

// withNulls applies [lifecycle.Type.NullWithout] to a plan or a state.
func (r *Resource) withNulls(object cty.Value) cty.Value {
	for key, block := range r.t.NullWithout {
		if attr.NewConfig(object).Block(block).IsUnset() {
			object = with(object, values{key: cty.NullVal(object.Type().AttributeType(key))})
		}
	}
	return object
}

// completed fills in the attributes that an import, or a state from an earlier release, lacks. Otherwise the SDK would plan an update.
func (r *Resource) completed(state cty.Value) cty.Value {
	missing := values{
		fingerprintKey: cty.StringVal(""), markerKey: cty.StringVal(""), rolloutsKey: cty.Zero,
		lifecycle.ReadyKey: cty.False, nodepools.LiveCountKey: cty.Zero, nodepools.PendingKey: cty.False, nodes.ReadyKey: cty.Zero,
		nodes.HadKey: cty.BoolVal(storedReadyNodes(state) > 0),
	}
	missing[unfinishedKey] = cty.StringVal("")
	if ready := attr.At(state, lifecycle.ReadyKey); ready.IsSet() && !ready.Bool() && r.waits(state) {
		missing[unfinishedKey] = cty.StringVal(earlierRelease)
	}
	maps.DeleteFunc(missing, func(key string, _ cty.Value) bool {
		return !r.has(key) || state.IsNull() || !state.GetAttr(key).IsNull()
	})
	if len(missing) > 0 {
		state = with(state, missing)
	}
	return r.sdk.WithMissingDefaults(state)
}
