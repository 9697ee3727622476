package ec2

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// caller makes a call as a signed request would, and gives the reply or the error's code.
func caller(t *testing.T) (*API, func(action, form string) string) {
	server, err := sim.Start(sim.Options{CAFile: filepath.Join(t.TempDir(), "ca.pem")})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	a := New(server)
	a.Seed()
	return a, func(action, form string) string {
		reply, refusal := a.serveEC2(request{Params: ParseParams("Version=2016-11-15&Action=" + action + "&" + form), action: action, region: Region, now: time.Now()})
		if refusal != nil {
			return refusal.code
		}
		return reply
	}
}

func fleetOf(template, version string) string {
	const spec = "&" + configs + ".1.LaunchTemplateSpecification."
	return target + "TotalTargetCapacity=1&" + target + "DefaultTargetCapacityType=spot" + spec + "LaunchTemplateName=" + template + spec + "Version=" + version
}

func TestTemplateHasOnlyTheVersionsThatWereMade(t *testing.T) {
	a, call := caller(t)
	const named = "LaunchTemplateName=nodes"
	first := named + "&ClientToken=a&LaunchTemplateData.ImageId=ami-1&LaunchTemplateData.TagSpecification.1.Tag.1.Key=k"
	created := call("CreateLaunchTemplate", first)
	assert.Contains(t, created, "<latestVersionNumber>1<")
	assert.Equal(t, created, call("CreateLaunchTemplate", first), "a resend")
	assert.Equal(t, "InvalidLaunchTemplateName.AlreadyExistsException", call("CreateLaunchTemplate", named))
	assert.Equal(t, "InvalidLaunchTemplateId.VersionNotFound", call("CreateFleet", fleetOf("nodes", "2")))
	assert.Contains(t, call("CreateFleet", fleetOf("workers", "99")), "fleetId", "the built-in one has every version")

	for range 2 {
		assert.Contains(t, call("CreateLaunchTemplateVersion", named+"&ClientToken=b&LaunchTemplateData.InstanceType=c6i.large"), "<versionNumber>2<")
	}
	assert.Contains(t, call("ModifyLaunchTemplate", named+"&SetDefaultVersion=2"), "<defaultVersionNumber>2<")
	assert.Contains(t, call("DescribeLaunchTemplateVersions", named+"&LaunchTemplateVersion.1=1"), "<imageId>ami-1</imageId><tagSpecificationSet><item><tagSet><item><key>k<")
	call("CreateFleet", fleetOf("nodes", "$Default"))
	launched := a.Fleets()[1].Instances[0]
	assert.Equal(t, []any{2, "c6i.large"}, []any{launched.Version, launched.Type})

	call("DeleteLaunchTemplate", named)
	assert.Equal(t, "InvalidLaunchTemplateName.NotFoundException", call("DescribeLaunchTemplates", "LaunchTemplateName.1=nodes"))
}

func TestSeededTemplateIsChecked(t *testing.T) {
	a, call := caller(t)
	for key, seed := range map[string]TemplateSeed{
		"name: must": {}, "name: there": {Name: "workers"}, "id: must": {Name: "abc", ID: "x"}, "id: there": {Name: "abc", ID: TemplateID},
		"instance_type:": {Name: "abc", InstanceType: "big"}, "versions:": {Name: "abc", Versions: -1}, "default_version:": {Name: "abc", DefaultVersion: 2},
	} {
		assert.ErrorContains(t, a.SeedTemplate(seed), key)
	}
	require.NoError(t, a.SeedTemplate(TemplateSeed{Name: "abc", Versions: 2}))
	assert.Contains(t, call("CreateFleet", fleetOf("abc", "2")), "fleetId")
	assert.Equal(t, "InvalidLaunchTemplateId.VersionNotFound", call("CreateFleet", fleetOf("abc", "3")))
}

func TestMaintainFleetReplacesAnInstanceFromItsAlias(t *testing.T) {
	for pinned, want := range map[bool]int{false: 4, true: 3} {
		a, call := caller(t)
		a.Switch(func(s *Switches) { s.PinAliases = pinned })
		call("CreateFleet", fleetOf("workers", "$Latest"))
		id := a.Fleets()[0].Instances[0].ID
		a.AddVersion("workers")
		assert.Equal(t, "InvalidInstanceID.NotFound", call("TerminateInstances", "InstanceId.1="+id+"&InstanceId.2=i-f"))
		assert.Len(t, a.Fleets()[0].Instances, 1)

		call("TerminateInstances", "InstanceId.1="+id)
		running := a.Fleets()[0].Running()
		require.Len(t, running, 1)
		assert.NotEqual(t, id, running[0].ID)
		assert.Equal(t, want, running[0].Version)
	}
}

func TestPolicySwitches(t *testing.T) {
	for _, c := range []struct {
		switches Switches
		restore  string
		want     float64
	}{
		{Switches{}, "", 1}, {Switches{ResetPolicy: true}, "", 0},
		{Switches{}, "&ExcessCapacityTerminationPolicy=termination", 0}, {Switches{KeepExcess: true}, "&ExcessCapacityTerminationPolicy=termination", 1},
	} {
		a, call := caller(t)
		a.Switch(func(s *Switches) { s.ResetPolicy, s.KeepExcess = c.switches.ResetPolicy, c.switches.KeepExcess })
		call("CreateFleet", fleetOf("workers", "1"))
		none := "FleetId=" + a.Fleets()[0].ID + "&" + target + "TotalTargetCapacity=0"
		call("ModifyFleet", none+"&ExcessCapacityTerminationPolicy=no-termination")
		call("ModifyFleet", none+c.restore)
		assert.Equal(t, c.want, a.Fleets()[0].Capacity(), c)
	}
}
