package rosa_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadConfigurationsFailValidation(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		var refusals []refusal
		bad := func(message string, p pool) {
			p.name = fmt.Sprintf("p%d", len(refusals))
			refusals = append(refusals, refusal{p, message})
		}
		taint := func(key, value, effect string) string {
			return fmt.Sprintf("taints = [{ key = %q, value = %q, schedule_type = %q }]", key, value, effect)
		}
		c, h := classic(""), hosted("")
		for _, p := range []pool{c, h} {
			bad("cluster must be one identifier, not blank", p.with(`cluster = " "`))
			bad("cluster must be one identifier", p.with(`cluster = "a,b"`))
			bad("name must be at most", p.with(`name = "Batch"`))
			bad("name must be at most", p.with(`name = ""`))
			bad("replicas is required unless", p.with("replicas"))
			bad("replicas must be from 0 to", p.with("replicas = -1"))
			bad("replicas cannot be set with autoscaling", p.scaling(0, 6).with("replicas = 0"))
			bad("min_replicas must not be above", p.scaling(6, 3))
			bad("min_replicas must be from 0 to", p.scaling(-3, 3))
			bad("max_replicas must be above 0", p.scaling(0, 0))
			bad(`labels has the key "a b"`, p.with(`labels = { "a b" = "c" }`))
			bad(`labels has the value "-"`, p.with(`labels = { a = "-" }`))
			bad("taints[0].key must be", p.with(taint("", "v", "NoSchedule")))
			bad("taints[0].value must be", p.with(taint("k", "a/b", "NoSchedule")))
			bad("taints[0].schedule_type must be one of NoSchedule", p.with(taint("k", "v", "Never")))
		}

		bad("name must be at most 30", c.with(fmt.Sprintf("name = %q", strings.Repeat("a", 31))))
		bad("replicas must be from 0 to 249", c.with("replicas = 252"))
		bad("availability_zone cannot be set with subnet_id", c.with(`availability_zone = "eu-west-1a"`, `subnet_id = "subnet-0a1"`))
		bad("multi_availability_zone cannot be true with", c.with("multi_availability_zone = true", `subnet_id = "subnet-0a1"`))
		bad("min_replicas needs max_replicas", c.scaling(0, 6).with("max_replicas"))
		bad("max_replicas needs min_replicas", c.scaling(0, 6).with("min_replicas"))
		bad("min_replicas needs max_replicas", c.with("min_replicas = 3"))
		bad("replicas cannot be set with autoscaling or its bounds", c.with("min_replicas = 3", "max_replicas = 6"))
		bad("autoscaling_enabled needs min_replicas and max_replicas", c.with("replicas", "autoscaling_enabled = true"))
		bad("max_replicas needs autoscaling_enabled = true", c.scaling(0, 6).with("autoscaling_enabled"))
		bad("max_spot_price must be at least 0.000001", c.with("use_spot_instances = true", "max_spot_price = -1"))
		bad("max_spot_price must be at least 0.000001", c.with("use_spot_instances = true", "max_spot_price = 0"))
		bad("max_spot_price needs use_spot_instances", c.with("max_spot_price = 1"))
		bad("in the local zone", c.with("use_spot_instances = true", `availability_zone = "us-east-1-nyc-1a"`))
		bad("disk_size must be from 128 to 16384", c.with("disk_size = 127"))
		bad("disk_size must be from 128 to 16384", c.with("disk_size = 16385"))
		bad(`repeats "sg-07"`, c.with(`aws_additional_security_group_ids = ["sg-07", "sg-07"]`))
		bad("aws_tags must hold at most 25", c.with(`aws_tags = { for i in range(26) : "k${i}" => "v" }`))
		bad("keeps for itself", c.with(`aws_tags = { "aws:x" = "v" }`))
		bad(`aws_tags has the key "a,b"`, c.with(`aws_tags = { "a,b" = "v" }`))
		bad("must be 1 to 128", c.with(fmt.Sprintf(`aws_tags = { %s = "v" }`, strings.Repeat("k", 129))))
		bad("must be up to 256", c.with(fmt.Sprintf("aws_tags = { k = %q }", strings.Repeat("v", 257))))

		aws := func(lines ...string) pool {
			for i := range lines {
				lines[i] = "aws_node_pool." + lines[i]
			}
			return h.with(lines...)
		}
		bad("name must be at most 15", h.with(fmt.Sprintf("name = %q", strings.Repeat("a", 16))))
		bad("subnet_id must be one identifier, not blank", h.with(`subnet_id = ""`))
		bad("max_replicas must be from 0 to 500", h.scaling(0, 501))
		bad("needs autoscaling[0].enabled = true", h.scaling(1, 2).with("autoscaling.enabled = false"))
		bad("ec2_metadata_http_tokens must be one of optional, required", aws(`ec2_metadata_http_tokens = "maybe"`))
		bad("image_type must be one of Default, Windows", aws(`image_type = "Linux"`))
		bad("node_drain_grace_period must be from 0 to 10080, not -5", aws("node_drain_grace_period = -5"))
		bad("node_drain_grace_period must be from 0 to 10080, not 10081", aws("node_drain_grace_period = 10081"))
		bad("must hold at most 10 groups", aws(`additional_security_group_ids = [for i in range(11) : "sg-${i}"]`))
		bad("disk_size must be from 75 to 16384", aws("disk_size = 40"))
		bad("max_spot_price needs use_spot_instances", aws("max_spot_price = 1"))
		bad("capacity_reservation_id cannot be set with use_spot_instances", aws("use_spot_instances = true", `capacity_reservation_id = "cr-1"`))
		bad(`must be "none" or unset with use_spot_instances`, aws("use_spot_instances = true", `capacity_reservation_preference = "open"`))
		bad(`must be "capacity-reservations-only" or unset`, aws(`capacity_reservation_id = "cr-1"`, `capacity_reservation_preference = "open"`))
		bad("capacity_reservation_preference must be one of", aws(`capacity_reservation_preference = "all"`))
		bad("keeps for itself", aws(`tags = { red-hat-managed = "x" }`))
		bad("kubelet_configs must be one identifier", h.with(`kubelet_configs = "a,b"`))
		bad("version must be a whole version", h.with(`version = "4.17"`))
		bad("upgrade_acknowledgements_for must be MAJOR.MINOR", h.with(`upgrade_acknowledgements_for = "4.17.5"`))
		bad("above zero", h.with("management_upgrade.max_surge = 0"))
		bad(`two counts or two percentages, not max_surge "1" and max_unavailable "10%"`, h.with(`management.max_unavailable = "10%"`))
		bad("conflicts with management_upgrade", h.with("management.max_surge = 2", "management_upgrade.max_surge = 2"))
		bad("type must be one of Replace", h.with(`management.type = "Recreate"`))
		bad("upgrade_at must be a time with its offset", h.with(`upgrade_at = "2027-03-06T02:00:00"`))
		bad("which the provider keeps for a pool that it deletes", h.with(`labels = { fleetpool-deleting = "true" }`))
		bad("max_surge must be a number of nodes", h.with(`management_upgrade.max_surge = "101%"`))
		bad("max_unavailable must be a number of nodes", h.with("management_upgrade.max_unavailable = -1"))

		f.refused(f.validating, refusals...)
		assert.Empty(t, f.Requests())
	})
}

func TestLimitsAndUnknownValuesPassValidation(t *testing.T) {
	onEach(t, latest, func(_ *testing.T, f *fixture) {
		const x = " = terraform_data.x.output"
		f.use(later("x", "null"),
			classic(strings.Repeat("a", 30), "replicas = 249", "disk_size = 16384", "use_spot_instances = true", "max_spot_price = 0.000001",
				`availability_zone = "us-gov-east-1a"`, `labels = { "example.com/role" = "" }`, `aws_tags = { "Coût du site" = "a@b.c/d=e+f:g" }`),
			hosted(strings.Repeat("a", 15), "aws_node_pool.node_drain_grace_period = 10080", `version = "4.18.0-rc.1"`).scaling(500, 500),
			classic("unknown", "replicas"+x, "autoscaling_enabled"+x, "min_replicas"+x, "max_replicas"+x, "taints"+x, "labels"+x, "aws_tags"+x, "use_spot_instances"+x, "max_spot_price = 1"),
			hosted("unknown", "autoscaling.enabled"+x, "management_upgrade.max_surge"+x, `management_upgrade.max_unavailable = "5%"`, "tuning_configs = [terraform_data.x.output]",
				"labels = { a"+x+" }", "taints = [{ key"+x+", value"+x+", schedule_type"+x+" }, terraform_data.x.output]"),
		).Must("validate")
	})
}
