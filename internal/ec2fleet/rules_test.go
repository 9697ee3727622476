package ec2fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestRulesAreCheckedAtPlan(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		spot := func(lines ...string) string { return block("spot_options", lines...) }
		rebalance := func(lines ...string) string {
			return spot(block("maintenance_strategies", block("capacity_rebalance", lines...)))
		}
		required := func(lines ...string) string { return block("override", requirements(lines...)) }
		template := func(lines ...string) string {
			return block("launch_template_config", block("launch_template_specification", lines...))
		}
		var fleets []fleet
		var messages []string
		for message, broken := range map[string]fleet{
			`replace_unhealthy_instances needs type = "maintain", not "request"`:        {kind: "request", top: "replace_unhealthy_instances = true"},
			`excess_capacity_termination_policy needs type = "maintain"`:                {kind: "request", top: `excess_capacity_termination_policy = "no-termination"`},
			`maintenance_strategies[0] needs type = "maintain"`:                         {kind: "request", top: rebalance(`replacement_strategy = "launch"`)},
			"override[0].instance_type cannot be combined with instance_requirements":   {overrides: override("m5.large", requirements())},
			"allowed_instance_types cannot be combined with excluded_instance_types":    {overrides: required(`allowed_instance_types = ["m5.*"]`, `excluded_instance_types = ["r5.*"]`)},
			"over_lowest_price cannot be combined with max_spot_price":                  {overrides: required("spot_max_price_percentage_over_lowest_price = 5", "max_spot_price_as_percentage_of_optimal_on_demand_price = 5")},
			"launch_template_config[0] needs a launch_template_specification block":     {top: template(`launch_template_id = "lt-1"`, `launch_template_name = "workers"`, `version = "1"`)},
			"launch_template_config[1] needs a launch_template_specification block":     {top: template(`launch_template_id = "lt-1"`, `version = "1"`) + block("launch_template_config")},
			`must be a version number, "$Latest" or "$Default", not "newest"`:           {top: template(`launch_template_id = "lt-1"`, `version = "newest"`)},
			`spot_options[0].single_instance_type needs type = "instant"`:               {top: spot("single_instance_type = true")},
			`capacity_reservation_options[0] needs type = "instant"`:                    {top: block("on_demand_options", block("capacity_reservation_options", `usage_strategy = "use-capacity-reservations-first"`))},
			"min_target_capacity needs single_availability_zone or":                     {kind: "instant", top: spot("min_target_capacity = 1")},
			"terminate_instances is false, but AWS deletes an instant fleet only":       {kind: "instant", top: abandon},
			"min_target_capacity must be from 0 to 1000, not 1001":                      {kind: "instant", top: terminate + spot("min_target_capacity = 1001", "single_instance_type = true")},
			"termination_delay is required with":                                        {top: rebalance(`replacement_strategy = "launch-before-terminate"`)},
			"termination_delay needs replacement_strategy":                              {top: rebalance(`replacement_strategy = "launch"`, "termination_delay = 120")},
			`instance_pools_to_use_count needs allocation_strategy = "lowestPrice"`:     {top: spot(`allocation_strategy = "diversified"`, "instance_pools_to_use_count = 2")},
			"target_capacity_unit_type needs an override with instance_requirements":    {parts: `target_capacity_unit_type = "vcpu"`},
			"subnet_id must be one subnet in an instant fleet":                          {kind: "instant", top: terminate, overrides: override("m5.large", `subnet_id = "subnet-a,subnet-b"`)},
			"max_price must be a price in US dollars above 0.001":                       {overrides: override("m5.large", `max_price = "0.001"`)},
			"priority must be a whole number":                                           {overrides: override("m5.large", "priority = 1.5")},
			"accelerator_count[0].max must be at least min, which is 1":                 {overrides: required(block("accelerator_count", "min = 1", "max = 0"))},
			"network_bandwidth_gbps[0].max must be at least min, which is 2.5":          {overrides: required(block("network_bandwidth_gbps", "min = 2.5", "max = 2"))},
			"total_target_capacity must be at least on_demand_target_capacity and":      {parts: "on_demand_target_capacity = 1\nspot_target_capacity = 2"},
			"valid_until must be later than valid_from":                                 {top: "valid_from = \"2030-01-01T00:00:00Z\"\nvalid_until = \"2030-01-01T01:00:00+02:00\""},
			"valid_from must be a time with its offset":                                 {top: `valid_from = "2030-01-01T00:00:00"`},
			"total_target_capacity must be from 0 to 2147483647, not 2147483648":        {total: "2147483648"},
			`region must be a region such as "us-east-1", not "us-east-1.example.test"`: {top: `region = "us-east-1.example.test"`},
			`tags cannot have the key "aws:x"`:                                          {top: `tags = { "aws:x" = "1" }`},
			`must be one of intel, amd`:                                                 {overrides: required(`cpu_manufacturers = ["via"]`)},
			"has 5 instance_requirements blocks in all, and a fleet can have 4":         {overrides: strings.Repeat(required(), 3), top: block("launch_template_config", strings.Repeat(required(), 2))},
			"launch_template_config has 302 overrides in all":                           {overrides: strings.Repeat(override("m5.large"), 151), top: block("launch_template_config", strings.Repeat(override("m5.large"), 151))},
		} {
			broken.name = fmt.Sprint("f", len(fleets))
			fleets, messages = append(fleets, broken), append(messages, message)
		}
		printed := f.use(fleets...).PlanFails().Text
		for _, message := range messages {
			assert.True(t, strings.Contains(printed, message), message)
		}
		assert.Empty(t, f.Requests())
	})
}
