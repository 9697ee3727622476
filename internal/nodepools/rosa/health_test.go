package rosa

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

func hostedWith(size ocm.Size, nodes int, message string) Seen {
	return Seen{Pool: &ocm.Pool{PoolRef: ocm.PoolRef{Kind: ocm.Hosted}, InstanceType: "m", Size: size, Status: ocm.Status{Nodes: nodes, Message: message}}}
}

func TestHealthOfAPool(t *testing.T) {
	four, scaled := ocm.Replicas(4), ocm.Size{Autoscaled: true, Min: 2, Max: 5}
	full := func(edit func(*Seen)) Seen {
		seen := hostedWith(four, 4, "")
		edit(&seen)
		return seen
	}
	upgrading := func(state string) Seen {
		return full(func(s *Seen) {
			s.Upgrade = &ocm.Upgrade{Version: "4.17.5"}
			s.Upgrade.State.Value = state
		})
	}
	for want, seen := range map[string]Seen{
		"ready, with 4 of 4 nodes":                                                         hostedWith(four, 4, ""),
		"ready, with 0 of 0 nodes":                                                         hostedWith(ocm.Replicas(0), 0, ""),
		"ready, with 5 of 2 nodes":                                                         hostedWith(scaled, 5, ""),
		"ready: OCM shows no nodes of a classic pool":                                      {Pool: &ocm.Pool{PoolRef: ocm.PoolRef{Kind: ocm.Classic}, Size: four}},
		"working, with 5 of 4 nodes":                                                       hostedWith(four, 5, ""),
		"working, with 6 of 2 nodes":                                                       hostedWith(scaled, 6, ""),
		"working, with 3 of 2 nodes: Waiting":                                              hostedWith(scaled, 3, "Waiting"),
		"working, with 4 of 4 nodes: the upgrade to 4.17.5 is pending":                     upgrading("pending"),
		"working, with 4 of 4 nodes: the upgrade to 4.17.5 is started":                     upgrading("started"),
		"degraded, with 3 of 4 nodes: Waiting":                                             hostedWith(four, 3, "Waiting"),
		"degraded, with 1 of 2 nodes":                                                      hostedWith(scaled, 1, ""),
		"down, with 0 of 4 nodes":                                                          hostedWith(four, 0, ""),
		"down, with 1 of 4 nodes: NoCapacity":                                              hostedWith(four, 1, "NoCapacity"),
		"down, with 4 of 4 nodes: the upgrade to 4.17.5 ended as failed":                   upgrading("failed"),
		"deleting, with 4 of 4 nodes":                                                      full(func(s *Seen) { s.Pool.Status.State.Value = "Deleting" }),
		"deleting, with 4 of 4 nodes: a delete has put the label fleetpool-deleting on it": full(func(s *Seen) { s.Pool.Marked = true }),
	} {
		h := healthOf(seen)
		assert.Equal(t, want, h.String())
		assert.Equal(t, seen.Upgrade != nil && h.State == health.Down, h.Failed, want)
	}
}

func TestIdentityIsTheFixedAttributesAlone(t *testing.T) {
	identity := func(edit func(*ocm.Pool)) string {
		p := &ocm.Pool{InstanceType: "m", SecurityGroups: []string{"a", "b"}}
		edit(p)
		return identityOf(p, nil)
	}
	original := identity(func(*ocm.Pool) {})
	assert.Equal(t, original, identity(func(p *ocm.Pool) {
		p.Size, p.Version, p.Marked, p.SecurityGroups, p.Tags = ocm.Replicas(9), "4.18.2", true, []string{"b", "a"}, map[string]string{"org": "new"}
	}))
	assert.NotEqual(t, original, identity(func(p *ocm.Pool) { p.InstanceType = "r" }))
	assert.NotEqual(t, original, identity(func(p *ocm.Pool) { p.Subnets = []string{"s"} }))
	assert.NotEqual(t, identityOf(&ocm.Pool{}, nil), identityOf(&ocm.Pool{}, map[string]string{"team": ""}))
}

func TestWaitAwaitsOnlyWhatWasWritten(t *testing.T) {
	from := &ocm.Pool{Size: ocm.Replicas(3), Labels: map[string]string{"old": "", "kept": "1"}}
	relabelled, resized := *from, *from
	relabelled.Labels, resized.Size = map[string]string{"new": "", "kept": "1"}, ocm.Replicas(5)
	for name, c := range map[string]struct {
		want    ocm.Pool
		size    int
		labels  map[string]string
		unshown string
	}{
		"shown":                           {relabelled, 3, relabelled.Labels, ""},
		"scaled and labelled by another":  {relabelled, 7, map[string]string{"new": "", "theirs": "1"}, ""},
		"a removed label is still there":  {relabelled, 3, map[string]string{"new": "", "old": ""}, "labels"},
		"an empty label is not there":     {relabelled, 3, nil, "labels"},
		"ready at the size before":        {resized, 3, from.Labels, "replicas"},
		"ready at another job's size":     {resized, 7, from.Labels, "replicas"},
		"resized and labelled by another": {resized, 5, nil, ""},
	} {
		w := poolWait{from: from, want: Spec{Pool: c.want}, last: hostedWith(ocm.Replicas(c.size), c.size, "")}
		w.last.Pool.Labels = c.labels
		progress, err := w.progress(time.Second)
		require.NoError(t, err, name)
		assert.Equal(t, c.unshown == "", progress.Done, name)
		if _, err := w.progress(ocm.StaleLimit); c.unshown != "" {
			assert.ErrorContains(t, err, "shows other values for "+c.unshown, name)
		}
	}
}

func TestWaitEndsForANamesakeOrADelete(t *testing.T) {
	ours := hostedWith(ocm.Replicas(2), 0, "")
	w := poolWait{want: Spec{Pool: *ours.Pool}, last: ours}
	theirs := hostedWith(ocm.Replicas(2), 2, "").Pool
	require.NoError(t, w.see(t.Context(), nil, ours.Pool))
	theirs.DiskGiB = 100
	require.ErrorIs(t, w.see(t.Context(), nil, theirs), client.ErrDeletedMeanwhile)
	assert.Same(t, ours.Pool, w.last.Pool)

	w.goal.NoWait, ours.Pool.Marked = true, true
	_, err := w.progress(0)
	assert.ErrorIs(t, err, errBeingDeleted)
}
