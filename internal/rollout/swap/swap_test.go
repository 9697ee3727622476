package swap

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMovesReachAnyRolesOneMasterAtATime(t *testing.T) {
	ids := []string{"a", "b", "c", "d", "e", "f"}
	draw := func(t *rapid.T, label string) (r Roles) {
		first := rapid.SampledFrom(ids).Draw(t, label)
		for _, id := range ids {
			if role := rapid.IntRange(0, 2).Draw(t, label+id); role == 1 || id == first {
				r.Masters = append(r.Masters, id)
			} else if role == 2 {
				r.Workers = append(r.Workers, id)
			}
		}
		return r
	}
	acctest.Property(t, func(t *rapid.T) {
		from, want := draw(t, "from"), draw(t, "want")
		now := Roles{Masters: from.Masters, Workers: append(slices.Clone(from.Workers), "stranger")}
		for _, m := range Plan(from, now, want) {
			require.Empty(t, among(m.Attach.All(), now.All()), "only a free node is attached")
			require.Subset(t, now.All(), m.Detach)
			require.LessOrEqual(t, len(m.Attach.Masters)+len(among(m.Detach, now.Masters)), 1)
			require.Empty(t, slices.Concat(among(m.Detach, among(from.Masters, want.Masters)), among(m.Detach, among(from.Workers, want.Workers))), "one that stays is not touched")
			now = Roles{Masters: slices.Concat(Without(now.Masters, m.Detach), m.Attach.Masters), Workers: slices.Concat(Without(now.Workers, m.Detach), m.Attach.Workers)}
			require.NotEmpty(t, now.Masters)
		}
		require.ElementsMatch(t, want.Masters, now.Masters)
		require.ElementsMatch(t, append(want.Workers, "stranger"), now.Workers, "a node that the plan did not show stays")
	})
}

func TestHealthyMasterStaysWhileEtcdNeedsIt(t *testing.T) {
	c := Cluster{Roles: Roles{Masters: []string{"a", "b", "c"}, Workers: []string{"w"}}, Ailments: map[string]string{"c": "c is failed"}}
	require.ErrorContains(t, c.CheckQuorum([]string{"a"}, 0), "lose its quorum without a master that leaves, because c is failed")
	require.NoError(t, c.CheckQuorum([]string{"a"}, 1), "a new master comes first")
	require.NoError(t, c.CheckQuorum([]string{"c", "w"}, 0), "no healthy master leaves")
	assert.Equal(t, []string{"c", "a"}, Plan(c.Roles, c.sickFirst(), Roles{Masters: []string{"b"}, Workers: c.Workers}).Detached())
}
