package ec2fleet_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

var vendorCases = []string{"minimal", "mixed_overrides", "requirements", "instant"}

// recording is what hashicorp/aws sent for a configuration, and after a change of its total.
type recording struct {
	CreateFleet, ModifyFleet simec2.Params
	Update                   struct {
		Total int `json:"total_target_capacity"`
	}
}

func recorded(t *testing.T, name string) (r recording) {
	require.NoError(t, json.Unmarshal(acctest.Shared(t, "cases/ec2/"+name+".create.json"), &r))
	return r
}

func vendorConfig(t *testing.T, name string) string {
	return strings.ReplaceAll(string(acctest.Shared(t, "cases/ec2/"+name+".tf")), "aws_ec2_fleet", "fleetpool_ec2_fleet")
}

var (
	setMember = regexp.MustCompile(`^(.*InstanceRequirements\.\w+)\.\d+$`)
	tagPart   = regexp.MustCompile(`^(.*\.Tag\.\d+)\.(Key|Value)$`)
	zeroValue = regexp.MustCompile(`(MinTargetCapacity|\.Min)=0$|\.Single\w+=false$`)
)

// meaning drops the token, the ID, the order of sets and tags, and the zeros that the vendor sends for what is unset.
func meaning(p simec2.Params) (lines []string) {
	for name, value := range p {
		line := setMember.ReplaceAllString(name, "$1") + "=" + value
		if m := tagPart.FindStringSubmatch(name); m != nil {
			line = fmt.Sprintf("tag %s=%s", p[m[1]+".Key"], p[m[1]+".Value"])
		}
		if name != "ClientToken" && name != "FleetId" && !zeroValue.MatchString(line) {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

func assertSent(t *testing.T, want, sent []simec2.Params) {
	t.Helper()
	joined := func(calls []simec2.Params) (all []string) {
		for _, p := range calls {
			all = append(all, strings.Join(meaning(p), "\n"))
		}
		slices.Sort(all)
		return all
	}
	assert.Equal(t, joined(want), joined(sent))
}

// importsToEmptyPlan allows one update that stores what no server reports, and writes nothing.
func importsToEmptyPlan(t *testing.T, w *acctest.Workspace, sent func() []simec2.Params) {
	t.Helper()
	before, written := w.State(), len(sent())
	w.Forget()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		w.Must("import", name, fmt.Sprint(before[name].Get("id")))
	}
	require.Equal(t, acctest.Actions{at("mixed_overrides"): acctest.Update}, w.Plan(), "timeouts")
	w.Apply()
	assert.Len(t, sent(), written)
	w.PlansNothing()
}

func TestVendorConfigurationsOnTheSimulator(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		var creates, modifies []simec2.Params
		var config, resized string
		for _, name := range vendorCases {
			r, text := recorded(t, name), vendorConfig(t, name)
			config, creates = config+text, append(creates, r.CreateFleet)
			if r.ModifyFleet != nil {
				text = regexp.MustCompile(`(total_target_capacity\s+= )\d+`).ReplaceAllString(text, fmt.Sprint("${1}", r.Update.Total))
				// The vendor sends the templates again although they do not change.
				maps.DeleteFunc(r.ModifyFleet, func(name, _ string) bool { return strings.HasPrefix(name, "LaunchTemplateConfig.") })
				modifies = append(modifies, r.ModifyFleet)
			}
			resized += text
		}

		f.Config(config).Apply()
		assertSent(t, creates, f.calls("CreateFleet"))
		assert.Len(t, f.Requests().Logins(), 1, "the account is looked up once")
		assert.Equal(t, "arn:aws:ec2:us-east-1:123456789012:fleet/"+f.id("minimal"), f.State()[at("minimal")].Get("arn"))
		f.PlansNothing()

		assert.Contains(t, f.Config(resized).Apply().Text, "0 added, 3 changed, 0 destroyed")
		assertSent(t, modifies, f.calls("ModifyFleet"))
		for _, name := range vendorCases {
			served := f.served(name)
			assert.GreaterOrEqual(t, served.Capacity(), served.Params.Number(target+"TotalTargetCapacity"), name)
			assert.Equal(t, served.Capacity(), f.State()[at(name)].Get("fulfilled_capacity"), name)
		}
		f.PlansNothing()
		importsToEmptyPlan(t, f.Workspace, func() []simec2.Params { return f.calls(writes...) })

		minimal, instant := f.served("minimal"), f.id("instant")
		f.Destroy()
		assert.Equal(t, "deleted", f.byID(minimal.ID).State)
		assert.Zero(t, f.byID(minimal.ID).Capacity())
		assert.Equal(t, "deleted_terminating", f.byID(instant).State, "its state lags")
		assert.Zero(t, f.byID(instant).Capacity(), "but its instances have ended")
		assert.Empty(t, f.State())
	})
}
