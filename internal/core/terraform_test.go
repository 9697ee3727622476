package core_test

import (
	"context"
	"io"
	"log"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-cty/cty"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/tfvalue"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/nodes"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard) // The SDK logs there for Terraform to filter.
	m.Run()
}

// config is a resource block.
type config map[string]cty.Value

var (
	text   = cty.StringVal
	number = cty.NumberIntVal
	web    = config{"name": text("web"), "class": text("small"), "replicas": number(4)}
	// rotating is web with a stand-in's name.
	rotating = web.with("temporary_name_for_rotation", text("spare"))
)

func (c config) with(key string, value cty.Value) config {
	c = maps.Clone(c)
	c[key] = value
	return c
}

func labels(key string) cty.Value { return cty.MapVal(map[string]cty.Value{key: text("x")}) }

func limit(operation, duration string) cty.Value {
	none := cty.NullVal(cty.String)
	return attr.With(cty.ObjectVal(map[string]cty.Value{"create": none, "update": none, "delete": none}), operation, text(duration))
}

// terraform drives one resource as the CLI does, with a new provider for each command.
// Like Terraform 0.12, it leaves ignore_changes out of the configuration at plan too.
type terraform struct {
	*server
	t       *testing.T
	state   tfvalue.Object
	ignored []string
	adopts  bool
	// verdict is the answer of the health check called app.
	verdict func() gate.Verdict
	// isCluster has the resource describe itself as a cluster.
	isCluster bool
	// labelsReachNodes has it describe its marks as a ROSA pool does.
	labelsReachNodes bool
}

// inBubble runs a test on a clock of its own, so that no wait takes time.
func inBubble(t *testing.T, test func(t *testing.T, tf *terraform)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		tf := &terraform{server: &server{pools: map[string]*pool{}}, t: t}
		tf.state.Value = tf.provider().Codec().Null()
		test(t, tf)
	})
}

func (tf *terraform) provider() *core.Resource {
	t := tf.poolType()
	t.Pool.MarksReachNodes = tf.labelsReachNodes
	if tf.isCluster {
		t.Cluster = &lifecycle.Cluster{}
	}
	if tf.batches != nil {
		t.Nodes = &nodes.Source{}
	}
	r := t.Resource()
	require.NoError(tf.t, t.Check(r))
	return core.New(t, r, func() any { return &lifecycle.Meta{AdoptExisting: tf.adopts, HealthCheck: tf.healthCheck} })
}

type action string

const nothing, creates, updates, replaces, destroys, refuses action = "nothing", "create", "update", "replace", "destroy", "refusal"

// plan is a saved plan.
type plan struct {
	tfvalue.Change
	action action
	// output has the plan's errors and warnings.
	output string
}

func printed(diags tfvalue.Diags) string {
	var output strings.Builder
	for _, d := range diags {
		output.WriteString(d.Severity.String() + ": " + d.Summary + "\n" + d.Detail + "\n")
	}
	return output.String()
}

// plan refreshes and plans. A nil configuration plans a destroy.
func (tf *terraform) plan(c config) plan {
	r, ctx := tf.provider(), tf.t.Context()
	prior, diags := r.Read(ctx, tf.state)
	require.NoError(tf.t, diags.Err())
	p := tf.planFrom(r, prior, c)
	p.output = printed(diags) + p.output
	return p
}

func (tf *terraform) planFrom(r *core.Resource, prior tfvalue.Object, c config) plan {
	none := r.Codec().Null()
	change := tfvalue.Change{Prior: prior.Value, Planned: none, Config: none, Private: prior.Private}
	if c != nil {
		change.Config = attr.Blank(none.Type())
		for key, value := range c {
			change.Config = attr.With(change.Config, key, value)
		}
		change.Planned = change.Config
	}
	if c != nil && prior.Exists() {
		computed := []string{"id", "version", "running", "ready", "live_count", "rollouts", "fingerprint", "adoption_marker", "rotation_pending", "unfinished_create"}
		for _, key := range append(computed, tf.ignored...) {
			change.Planned = attr.With(change.Planned, key, prior.Value.GetAttr(key))
		}
	}
	planned, diags := r.Plan(tf.t.Context(), change)
	p := plan{Change: planned, output: printed(diags), action: updates}
	p.Prior, p.Config = change.Prior, change.Config
	switch {
	case diags.Failed():
		p.action = refuses
	case p.Planned.RawEquals(p.Prior):
		p.action = nothing
	case p.Deletes():
		p.action = destroys
	case p.Creates():
		p.action = creates
	case len(p.Replace) > 0:
		successor := tf.planFrom(r, tfvalue.Object{Value: none, Private: p.Private}, c)
		p = p.replacedBy(successor)
	}
	return p
}

func (p plan) replacedBy(successor plan) plan {
	p.action, p.Planned, p.Config, p.Private, p.output = replaces, successor.Planned, successor.Config, successor.Private, p.output+successor.output
	if successor.action == refuses {
		p.action = refuses
	}
	return p
}

// planTainted plans as for a tainted entry, which no plan gets to see.
func (tf *terraform) planTainted(c config) plan {
	r := tf.provider()
	prior, diags := r.Read(tf.t.Context(), tf.state)
	require.NoError(tf.t, diags.Err())
	return plan{Change: tfvalue.Change{Prior: prior.Value}}.replacedBy(tf.planFrom(r, tfvalue.Object{Value: r.Codec().Null()}, c))
}

// planForced plans as with -replace.
func (tf *terraform) planForced(c config) plan {
	r, p := tf.provider(), tf.plan(c)
	return p.replacedBy(tf.planFrom(r, tfvalue.Object{Value: r.Codec().Null(), Private: p.Private}, c))
}

// carryOut applies a saved plan, stores the state, and starts the record of writes afresh.
func (tf *terraform) carryOut(ctx context.Context, p plan) tfvalue.Diags {
	r, c := tf.provider(), p.Change
	tf.writes, tf.state = nil, c.Unchanged()
	var diags, more tfvalue.Diags
	switch none := r.Codec().Null(); p.action {
	case nothing:
		return nil
	case refuses:
		return tfvalue.Errorf("%s", p.output)
	case replaces:
		if tf.state, diags = r.Apply(ctx, tfvalue.Change{Prior: c.Prior, Planned: none, Config: none, Private: c.Private}); diags.Failed() {
			return diags
		}
		c.Prior = none
	default:
	}
	tf.state, more = r.Apply(ctx, c)
	return append(diags, more...)
}

func (tf *terraform) try(c config) tfvalue.Diags { return tf.carryOut(tf.t.Context(), tf.plan(c)) }

// apply must be green, and returns its warnings.
func (tf *terraform) apply(c config) string {
	tf.t.Helper()
	diags := tf.try(c)
	require.NoError(tf.t, diags.Err())
	return printed(diags)
}

// kill applies until that many writes are sent, and loses what the job would have stored.
func (tf *terraform) kill(c config, writes int) {
	ctx, cancel := context.WithCancel(tf.t.Context())
	defer cancel()
	stored, outer := tf.state, tf.afterWrite
	tf.afterWrite = func() {
		if outer != nil {
			outer()
		}
		if len(tf.writes) == writes {
			cancel()
		}
	}
	tf.carryOut(ctx, tf.plan(c))
	tf.state, tf.afterWrite = stored, outer
}

func (tf *terraform) stored(key string) attr.Config { return attr.At(tf.state.Value, key) }
