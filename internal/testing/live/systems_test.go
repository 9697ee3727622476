//go:build live

package live

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

const systemVariable = "FLEETPOOL_TESTACC"

// system goes with the configuration of the same name in testdata.
type system struct {
	resource string
	creates  string
	// inputs are the configuration's variables, with their defaults. One without a default must be set.
	inputs map[string]string
}

var systems = map[string]system{
	"tmc": {
		"fleetpool_tmc_cluster_node_pool", "a node pool of 1 node, then 2",
		map[string]string{"management_cluster": "", "provisioner_name": "", "cluster": "", "vm_class": "best-effort-small", "storage_class": ""},
	},
	"tmc-class": {
		"fleetpool_tmc_tanzu_kubernetes_node_pool", "a node pool of 1 node, then 2",
		map[string]string{"management_cluster": "", "provisioner_name": "", "cluster": "", "worker_class": "node-pool"},
	},
	"rosa": {
		"fleetpool_rosa_machine_pool", "a machine pool of 1 node, then 2",
		map[string]string{"cluster": "", "instance_type": "m5.xlarge"},
	},
	"rosa-hcp": {
		"fleetpool_rosa_hcp_machine_pool", "a machine pool of 1 node, then 2",
		map[string]string{"cluster": "", "subnet": "", "instance_type": "m5.xlarge"},
	},
	"aws": {
		"fleetpool_ec2_fleet", "a fleet of 1 on-demand instance, then 2",
		map[string]string{"launch_template": ""},
	},
	"pf9": {
		"fleetpool_pf9_cluster", "a cluster of 1 master and 1 worker, then 2 workers",
		map[string]string{"master": "", "first_worker": "", "second_worker": ""},
	},
	"claudie": {
		"fleetpool_claudie_input_manifest", "a manifest with a cluster of 1 control node and 1 worker, then 2 workers",
		map[string]string{
			"namespace": "claudie", "provider_type": "", "secret": "", "region": "", "zone": "",
			"server_type": "", "image": "", "kubernetes_version": "", "settle_time": "60s",
		},
	},
}

// chosen is the system that the user has named.
func chosen() (string, error) {
	name := strings.ToLower(strings.TrimSpace(os.Getenv(systemVariable)))
	if _, known := systems[name]; !known {
		return "", fmt.Errorf("%s must be one of %s, not %q", systemVariable, strings.Join(slices.Sorted(maps.Keys(systems)), ", "), name)
	}
	return name, nil
}

func variable(input string) string { return systemVariable + "_" + strings.ToUpper(input) }

// values reads the inputs from the environment.
func (s system) values() (map[string]string, error) {
	values := maps.Clone(s.inputs)
	var missing []string
	for _, input := range slices.Sorted(maps.Keys(s.inputs)) {
		if value := strings.TrimSpace(os.Getenv(variable(input))); value != "" {
			values[input] = value
		} else if values[input] == "" {
			missing = append(missing, variable(input))
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("to create %s, set %s", s.creates, strings.Join(missing, ", "))
	}
	return values, nil
}
