package tmc

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

// A plan refuses these first, so only a client can show that the simulator does too.
func TestSimulatorRefusesALowerVersionAndASkippedRelease(t *testing.T) {
	c, _, served := connect(t)
	plain, classy := ClusterName{ManagementCluster: "m", Provisioner: "p", Name: "plain"}, ClusterName{ManagementCluster: "m", Provisioner: "p", Name: "classy"}
	require.NoError(t, served.AddExisting(simtmc.Existing{Name: simtmc.ClusterName(plain), Kind: simtmc.KindServiceVsphere, Version: "v1.26.5"}))
	require.NoError(t, served.AddExisting(simtmc.Existing{Name: simtmc.ClusterName(classy), Kind: simtmc.KindClass, Version: "v1.26.5"}))

	for _, upgrade := range []func(version string) error{
		func(version string) error {
			from, err := c.GetCluster(t.Context(), plain, client.Freshness{})
			require.NoError(t, err)
			to, kind := *from, *from.Spec.ServiceVsphere
			to.Spec.ServiceVsphere, kind.Distribution.Version = &kind, version
			_, err = c.UpdateCluster(t.Context(), from, &to)
			return err
		},
		func(version string) error {
			from, err := c.GetClassCluster(t.Context(), classy)
			require.NoError(t, err)
			to := *from
			to.Spec.Topology.Version = version
			_, err = c.UpdateClassCluster(t.Context(), from, &to)
			return err
		},
	} {
		require.ErrorContains(t, upgrade("v1.25.9"), "version cannot be decreased")
		require.ErrorContains(t, upgrade("v1.28.0"), "version cannot be increased")
		require.NoError(t, upgrade("v1.27.0"))
	}
}
