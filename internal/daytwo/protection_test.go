package daytwo_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/acctest"
)

const (
	protected   = "deletion_protection = true"
	allowDelete = "FLEETPOOL_ALLOW_DELETE"
)

func TestDeletionProtectionRefusesEveryDeleteUntilItIsLifted(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		all := e.add("guarded", everyKind...)
		rotated := e.add("rotated", shapedPools...).set(rotating)
		triggered := e.add("trigger", pools...).set(rotating).set(with(`rotation_trigger = "first"`))
		e.resources.set(with(protected))
		e.apply().green()
		before := e.snapshot(e.resources)
		refuses := func(j job, g group, fate string) outcome {
			t.Helper()
			refusal := j.red().fails(g, fate, "but it has deletion_protection", "Nothing was deleted")
			e.wroteNothing(e.resources)
			return refusal
		}
		edit := func(g group, from, to string) {
			g.set(func(r *resource) { r.arguments = strings.Replace(r.arguments, from, to, 1) })
		}

		refuses(e.destroy(), e.resources, "would be de")

		// State decides, so turning it off in the same change is no way round it.
		edit(all, protected, "")
		join(all, rotated).set(reshape)
		edit(triggered, "first", "second")
		refuses(e.apply(), e.resources, "would be replaced for the change of")
		join(all, rotated).set(unshape)
		edit(triggered, "second", "first")
		all.set(with(protected))

		state, err := os.ReadFile(filepath.Join(e.workspace.Dir, stateFile))
		require.NoError(t, err)
		e.workspace.WriteFile(stateFile, tainted(t, string(state)))
		refusal := refuses(e.apply(), e.resources, "would be deleted")
		assert.Equal(t, before, e.snapshot(e.resources))

		// The variable lifts it for the objects that it names, and for no other.
		untainted, unnamed := rotated.of(tmcPool), rotated.but(tmcPool)
		allowed := join(all, triggered)
		refusal.follow("untaint", untainted)
		var ids []string
		for _, r := range allowed {
			id := regexp.MustCompile(allowDelete + `=(\S+)`).FindStringSubmatch(strings.Join(refusal.about(r, "Error"), " "))
			require.NotNil(t, id, r)
			ids = append(ids, id[1])
		}
		e.workspace.Env[allowDelete] = strings.Join(ids, " ")
		e.apply().red().fails(unnamed, "deletion_protection").spares(allowed).does(acctest.Replace, allowed).does(nothing, untainted)
		e.wrote(allowed, deleted, created)
		e.wroteNothing(rotated)
		e.serves(e.resources)

		e.workspace.Env[allowDelete] = before[unnamed[0]].importID + " " + before[unnamed[1]].importID
		e.drop(unnamed)
		edit(e.resources, protected, "deletion_protection = false")
		e.apply().green().does(acctest.Update, e.resources)
		e.wroteNothing(e.resources)
		delete(e.workspace.Env, allowDelete)
		e.destroy().green()
		e.wrote(e.resources, deleted)
		e.lacks(join(e.resources, unnamed))
	})
}
