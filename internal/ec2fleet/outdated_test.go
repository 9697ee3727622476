package ec2fleet

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

var (
	workers = aws.LaunchTemplate{ID: "lt-1", Name: "workers", Latest: "3", Default: "1"}
	running = aws.Origin{TemplateID: "lt-1", Version: "3", Type: "m5.large", Subnet: "subnet-a", Zone: "eu-west-1a"}
)

func configsOf(template aws.Template, overrides ...aws.Override) []aws.TemplateConfig {
	return []aws.TemplateConfig{{Template: template, Overrides: overrides}}
}

func version(v string) aws.Template { return aws.Template{Name: "workers", Version: v} }

func TestWhichInstancesARecipeLaunches(t *testing.T) {
	met, unmet := &aws.Requirements{}, &aws.Requirements{}
	for name, c := range map[string]struct {
		configs []aws.TemplateConfig
		want    answer
	}{
		"its number":               {configsOf(version("3")), yes},
		"its alias":                {configsOf(version("$Latest")), yes},
		"another alias":            {configsOf(version("$Default")), no},
		"its template by ID":       {configsOf(aws.Template{ID: "lt-1", Version: "3"}), yes},
		"another ID":               {configsOf(aws.Template{ID: "lt-2", Version: "3"}), no},
		"another name":             {configsOf(aws.Template{Name: "other", Version: "$Latest"}), no},
		"one of two templates":     {append(configsOf(version("2")), configsOf(version("3"))...), yes},
		"another type":             {configsOf(version("3"), aws.Override{InstanceType: "c6i.large"}), no},
		"one of its subnets":       {configsOf(version("3"), aws.Override{SubnetID: "subnet-b,subnet-a"}), yes},
		"another subnet":           {configsOf(version("3"), aws.Override{SubnetID: "subnet-aa"}), no},
		"another zone":             {configsOf(version("3"), aws.Override{AvailabilityZone: "eu-west-1b"}), no},
		"requirements it meets":    {configsOf(version("3"), aws.Override{InstanceRequirements: met}), yes},
		"requirements it fails":    {configsOf(version("3"), aws.Override{InstanceRequirements: unmet}), no},
		"requirements not yet met": {configsOf(version("3"), aws.Override{InstanceRequirements: &aws.Requirements{}}), maybe},
	} {
		r := recipe{configs: c.configs, templates: []aws.LaunchTemplate{workers}, types: map[*aws.Requirements][]string{met: {"m5.large"}, unmet: {"m5.metal"}}}
		got, _ := r.launches(running)
		assert.Equal(t, c.want, got, name)
	}
	assert.False(t, recipe{configs: configsOf(version("$Latest"))}.outdates(running), "a template that is gone proves nothing")
	assert.False(t, recipe{configs: configsOf(version("9"))}.outdates(aws.Origin{Type: "m5.large"}), "nor do missing tags")
}

func TestSurveySurvivesState(t *testing.T) {
	s := survey{templates: []aws.LaunchTemplate{workers}, origins: []aws.Origin{{Type: "c6i.large"}, running}}
	assert.Equal(t, s, parseSurvey(survey{templates: s.templates, origins: append(s.origins, running)}.String()))
}

func TestOnlyAChangeThatDropsAPoolIsWarnedOf(t *testing.T) {
	m5, c6 := aws.Override{InstanceType: "m5.large"}, aws.Override{InstanceType: "c6i.large"}
	from := configsOf(version("3"), m5)
	assert.True(t, keepsEveryPool(from, configsOf(version("3"), c6, aws.Override{InstanceType: "m5.large", MaxPrice: "1"})))
	assert.True(t, keepsEveryPool(from, configsOf(aws.Template{ID: "lt-1", Version: "3"}, m5)))
	assert.False(t, keepsEveryPool(from, configsOf(version("3"), c6)))
	assert.False(t, keepsEveryPool(from, configsOf(version("4"), m5)))
	assert.False(t, keepsEveryPool(configsOf(version("3")), from), "the template's own type may be another")
}

func TestOutdatedInstanceKeepsTheWeightThatItLaunchedWith(t *testing.T) {
	weighing := func(v string, weight float64) recipe {
		return recipe{configs: configsOf(version(v), aws.Override{InstanceType: "m5.large", WeightedCapacity: weight}), templates: []aws.LaunchTemplate{workers}}
	}
	recorded := map[string]float64{"m5.large": 5}
	for want, s := range map[float64]scales{
		1: {planned: weighing("3", 0), recorded: recorded},
		2: {planned: weighing("4", 7), former: weighing("3", 2), recorded: recorded},
		5: {planned: weighing("4", 7), former: weighing("4", 7), recorded: recorded},
		7: {planned: weighing("4", 7)},
		0: {},
	} {
		got, err := s.weigh(t.Context(), aws.Member{Origin: running}, "")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	s := scales{sizes: map[string]aws.Size{}, guessed: map[string]float64{}, sizeOf: func(context.Context, string) (aws.Size, error) { return aws.Size{VCPUs: 2, MiB: 8192}, nil }}
	got, err := s.weigh(t.Context(), aws.Member{Origin: running}, "memory-mib")
	require.NoError(t, err)
	assert.Equal(t, 8192.0, got)

	unweighed := []aws.Member{{ID: "small", VCPUs: 2}, {ID: "large", VCPUs: 8}}
	s.guess(unweighed, 5)
	assert.Equal(t, map[string]float64{"small": 1, "large": 4}, s.guessed)
	s.guess(unweighed, 2)
	assert.Equal(t, map[string]float64{"small": 1, "large": 1}, s.guessed)
}

func TestUnfinishedRollShowsInHealthAndHidesItsSetting(t *testing.T) {
	f := &aws.Fleet{
		Spec:  aws.Spec{Type: aws.Maintain, ExcessCapacityTerminationPolicy: keepExcess, Target: aws.Target{Total: 6, OnDemand: new(3), Spot: new(3), DefaultType: spot}},
		State: aws.StateActive, ActivityStatus: aws.ActivityError, FulfilledCapacity: 4, FulfilledOnDemandCapacity: 1,
		Tags: map[string]string{marks.FleetRoll: "own=4/1 excess=end raised=6/3"},
	}
	h := fleetHealth(f, 100, false, time.Now())
	assert.Equal(t, health.Working, h.State)
	assert.Equal(t, "working, with 4 of 4 capacity units: unfinished roll; active, error", h.String())
	own := withoutRoll(f)
	assert.Equal(t, aws.Target{Total: 4, OnDemand: new(1), Spot: new(3), DefaultType: spot}, own.Target)
	assert.Equal(t, terminateExcess, own.ExcessCapacityTerminationPolicy)
	assert.Equal(t, 6, f.Target.Total, "the list's copy is shared")

	f.FulfilledCapacity = 1
	assert.Equal(t, health.Down, fleetHealth(f, 100, false, time.Now()).State)
}
