package ec2fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzImportID(f *testing.F) {
	const fleet = "fleet-0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
	for _, id := range []string{
		fleet, fleet + "@eu-west-1", " " + strings.ToUpper(fleet) + "@US-GOV-WEST-1/\r\n", fleet + " @ eu-west-1", fleet + "@", fleet + "@a@b",
		fleet + "@eu-west-1.example.com", fleet + "\n" + fleet, fleet[:20], "@eu-west-1", "workers", "", "\xff",
	} {
		f.Add(id)
	}
	resource := resourceFleet()
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(text string) (id, region string, _ error) {
			d := resource.Data(nil)
			d.SetId(text)
			_, err := resource.Importer.StateContext(t.Context(), d, nil)
			return d.Id(), d.Get(regionKey).(string), err
		}
		id, region, err := parse(text)
		if err != nil {
			require.ErrorContains(t, err, "does not have the form FLEET_ID or FLEET_ID@REGION")
			return
		}
		require.Regexp(t, `^fleet-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, id)
		require.Regexp(t, `^[a-z0-9-]*$`, region, "it becomes part of a host name")
		require.Equal(t, strings.Contains(text, "@"), region != "")

		clean := strings.TrimSuffix(id+"@"+region, "@")
		require.Contains(t, strings.ToLower(text), id)
		require.Contains(t, strings.ToLower(text), region)
		for _, typed := range []string{clean, " " + strings.ToUpper(clean) + "/\r\n"} {
			sameID, sameRegion, err := parse(typed)
			require.NoError(t, err)
			require.Equal(t, []string{id, region}, []string{sameID, sameRegion})
		}
	})
}
