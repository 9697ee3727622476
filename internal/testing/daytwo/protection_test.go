package daytwo_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simkube "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

const (
	protected   = "deletion_protection = true"
	allowDelete = "FLEETPOOL_ALLOW_DELETE"
)

func TestDeletionProtectionRefusesEveryDeleteUntilItIsLifted(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("guarded", everyKind...)
		rotated := e.add("rotated", shapedPools...).set(rotating)
		triggered := e.add("trigger", pools...).set(rotating).set(trigger(1))
		e.resources.set(with(protected))
		e.apply().green()
		before := e.snapshot(e.resources)
		refuses := func(j job, g group, fate string) outcome {
			t.Helper()
			refusal := j.red().fails(g, fate, "but it has deletion_protection", "Nothing was deleted")
			e.wroteNothing(e.resources)
			return refusal
		}
		unprotect := func(g group, argument string) {
			g.set(func(r *resource) { r.arguments = strings.Replace(r.arguments, protected, argument, 1) })
		}

		refuses(e.destroy(), e.resources, "would be de")

		// State decides, so turning it off in the same change is no way round it.
		unprotect(all, "")
		reshaped, renamed := join(all.but(tmcCluster), rotated).set(reshape), all.of(tmcCluster).set(rename)
		triggered.set(trigger(2))
		refuses(e.apply(), e.resources, "would be replaced for the change of")
		reshaped.set(unshape)
		renamed.set(unrename)
		triggered.set(trigger(1))
		all.set(with(protected))

		e.taintEverything()
		refusal := refuses(e.apply(), e.resources, "would be deleted")
		assert.Equal(t, before, e.snapshot(e.resources))
		if e.cli == acctest.Terraform012 { // It drops the taint of an object whose delete fails.
			require.False(t, e.entry(all[0]).Tainted())
			e.taintEverything()
		}

		// The variable lifts it for the objects that it names, and for no other.
		untainted, unnamed := rotated.of(tmcPool), rotated.but(tmcPool)
		allowed := join(all, triggered)
		refusal.follow("untaint", untainted)
		refusal.allowDeleteAsAdvised(allowed)
		e.apply().red().fails(unnamed, "deletion_protection").spares(allowed).does(acctest.Replace, allowed).does(nothing, untainted)
		e.wrote(allowed, deleted, created)
		e.wroteNothing(rotated)
		e.serves(e.resources)

		e.workspace.Env[allowDelete] = before[unnamed[0]].importID + " " + before[unnamed[1]].importID
		e.drop(unnamed)
		unprotect(e.resources, "deletion_protection = false")
		e.apply().green().does(acctest.Update, e.resources)
		e.wroteNothing(e.resources)
		delete(e.workspace.Env, allowDelete)
		e.destroy().green()
		e.wrote(e.resources, deleted)
		e.lacks(join(e.resources, unnamed))
	})
}

func TestDeposedObjectKeepsItsProtectionUntilItIsLifted(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("deposed", everyKind...).set(with(protected)).set(func(r *resource) { r.lifecycle = createFirst })
		e.apply().green()
		before := e.snapshot(all)

		// A tainted resource is planned as a new one, so nothing is refused before its delete.
		e.taintEverything()
		all.set(rename).set(func(r *resource) { r.nodes = nil })
		refusal := e.apply().red().fails(all, "but it has deletion_protection")
		e.wrote(all, created)
		for r, old := range before {
			assert.Equal(t, []served{old}, r.find(e.World, old.name))
		}

		refusal.allowDeleteAsAdvised(all)
		e.apply().green()
		e.wrote(all, deleted)
		for r, old := range before {
			assert.Empty(t, r.find(e.World, old.name), r)
		}
		e.serves(all)
		assert.Len(t, e.workspace.State(), len(all))
	})
}

func (e *estate) taintEverything() {
	e.t.Helper()
	state, err := os.ReadFile(filepath.Join(e.workspace.Dir, stateFile))
	require.NoError(e.t, err)
	e.workspace.WriteFile(stateFile, tainted(e.t, string(state)))
}

// allowDeleteAsAdvised sets the variable to what the resources' errors give.
func (o outcome) allowDeleteAsAdvised(g group) {
	o.e.t.Helper()
	var ids []string
	for _, r := range g {
		id := regexp.MustCompile(allowDelete + `=(\S+)`).FindStringSubmatch(strings.Join(o.about(r, "Error"), " "))
		require.NotNil(o.e.t, id, r)
		ids = append(ids, id[1])
	}
	o.e.workspace.Env[allowDelete] = strings.Join(ids, " ")
}

func TestProtectedManifestKeepsItsClusters(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		renamed, hidden, shortened := e.add("renamed", manifest), e.add("hidden", manifest), e.add("shorter", manifest)
		all := e.resources.set(with(protected))
		e.apply().green()
		clusters := func(r *resource) (names []string) {
			for _, c := range e.Kube.Manifest(simkube.Namespace, r.name).Spec.Kubernetes.Clusters {
				names = append(names, c.Name)
			}
			return names
		}

		const cluster = "clusters {\n      name    = "
		hidden.set(edit(cluster+"$name", cluster+untilApply("other")))
		e.apply().red().fails(hidden, "would lose cluster im-hidden, but it has deletion_protection")
		e.wroteNothing(all)

		hidden.set(func(r *resource) { r.edits = nil })
		renamed.set(edit(cluster+"$name", cluster+`"other"`))
		addClusterToManifest(e.World, shortened[0].name)
		refusal := e.apply().red().fails(renamed, "would lose cluster im-renamed").fails(shortened, "would lose cluster theirs")
		e.wroteNothing(all)
		assert.Equal(t, []string{"im-renamed"}, clusters(renamed[0]))
		assert.Equal(t, []string{"im-shorter", theirTeam}, clusters(shortened[0]))

		refusal.allowDeleteAsAdvised(join(renamed, shortened))
		e.apply().green()
		assert.Equal(t, []string{"other"}, clusters(renamed[0]))
		assert.Equal(t, []string{"im-shorter"}, clusters(shortened[0]))
	})
}
