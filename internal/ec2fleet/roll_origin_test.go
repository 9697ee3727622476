package ec2fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

func TestOriginIsWhatTheInstancesRun(t *testing.T) {
	at := func(version string) recipe {
		return recipe{
			configs:   []aws.TemplateConfig{{Template: aws.Template{Name: "workers", Version: version}, Overrides: []aws.Override{{InstanceType: "m5.large"}}}},
			templates: []aws.LaunchTemplate{{ID: "lt-1", Name: "workers", Latest: "3", Default: "1"}},
		}
	}
	runs := func(version, instanceType string) aws.Member {
		return aws.Member{Origin: aws.Origin{TemplateID: "lt-1", Version: version, Type: instanceType}}
	}
	one, two := runs("1", "m5.large"), runs("2", "m5.large")
	for name, c := range map[string]struct {
		fleetHas string
		old      []aws.Member
		version  string
		unknown  error
	}{
		"the fleet's version":             {"1", []aws.Member{one, one}, "1", nil},
		"an alias":                        {"$Default", []aws.Member{one}, "1", nil},
		"an alias that has moved":         {"$Latest", []aws.Member{two}, "2", nil},
		"a version that was never rolled": {"2", []aws.Member{one}, "1", nil},
		"mixed versions":                  {"2", []aws.Member{one, two}, "", errOriginUnclear},
		"a type that the fleet has lost":  {"1", []aws.Member{runs("1", "c5.large")}, "", errOriginUnclear},
		"no outdated instance":            {"1", nil, "", errNothingElseRan},
	} {
		t.Run(name, func(t *testing.T) {
			templates, unknown := at(c.fleetHas).behind(c.old)
			require.ErrorIs(t, unknown, c.unknown)
			if unknown != nil {
				return
			}
			var noted []aws.TemplateConfig
			require.True(t, marks.PackOrigin(templates).Unpack(&noted))
			assert.Equal(t, at(c.version).configs, noted)
		})
	}
}
