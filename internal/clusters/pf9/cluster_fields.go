package pf9

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// fields pairs attributes with their settings, for both directions.
type fields map[string]*api.Scalar

func topFields(s *api.Settings) fields {
	return fields{
		nameKey:                          &s.Name,
		versionKey:                       &s.KubeRoleVersion,
		"node_pool_uuid":                 &s.NodePoolUUID,
		workloadsKey:                     &s.AllowWorkloadsOnMaster.Scalar,
		"privileged":                     &s.Privileged.Scalar,
		"use_hostname":                   &s.UseHostname.Scalar,
		"enable_catapult_monitoring":     &s.CatapultMonitoring.Scalar,
		certExpiryKey:                    &s.CertExpiryHours.Scalar,
		"container_runtime":              &s.ContainerRuntime,
		"cpu_manager_policy":             &s.CPUManagerPolicy,
		"topology_manager_policy":        &s.TopologyManagerPolicy,
		"reserved_cpus":                  &s.ReservedCPUs,
		pluginKey:                        &s.NetworkPlugin,
		containersKey:                    &s.ContainersCIDR,
		servicesKey:                      &s.ServicesCIDR,
		"mtu_size":                       &s.MTUSize,
		"ipv6":                           &s.IPv6.Scalar,
		"k8s_api_port":                   &s.APIPort,
		"external_dns_name":              &s.ExternalDNSName,
		vipKey:                           &s.MasterVIP,
		vipInterfaceKey:                  &s.MasterVIPInterface,
		"interface_detection_method":     &s.InterfaceDetectionMethod,
		"interface_name":                 &s.InterfaceName,
		"interface_reachable_ip":         &s.InterfaceReachableIP,
		"flannel_iface_label":            &s.FlannelInterface,
		"flannel_public_iface_label":     &s.FlannelPublicInterface,
		"calico_ip_ip_mode":              &s.CalicoIPIPMode,
		"calico_nat_outgoing":            &s.CalicoNATOutgoing.Scalar,
		"calico_v4_block_size":           &s.CalicoV4BlockSize,
		"calico_ipv4":                    &s.CalicoIPv4,
		detectionKey:                     &s.CalicoIPv4Detection,
		"calico_ipv6":                    &s.CalicoIPv6,
		"calico_ipv6_detection_method":   &s.CalicoIPv6Detection,
		"calico_ipv6_pool_block_size":    &s.CalicoIPv6BlockSize,
		"calico_ipv6_pool_cidr":          &s.CalicoIPv6CIDR,
		"calico_ipv6_pool_nat_outgoing":  &s.CalicoIPv6NATOutgoing.Scalar,
		"felix_ipv6_support":             &s.FelixIPv6Support.Scalar,
		"docker_root":                    &s.DockerRoot,
		"docker_centos_package_repo_url": &s.CentOSRepoURL,
		"docker_ubuntu_package_repo_url": &s.UbuntuRepoURL,
		"docker_private_registry":        &s.DockerRegistry,
		"gcr_private_registry":           &s.GCRRegistry,
		"k8s_private_registry":           &s.K8sRegistry,
		"quay_private_registry":          &s.QuayRegistry,
	}
}

// blockFields does the same for the plain attributes of blocks, by block.
func blockFields(s *api.Settings) map[string]fields {
	return map[string]fields{
		limitsKey: {
			"node_cpu_limit": &s.CalicoNodeCPU, "node_memory_limit": &s.CalicoNodeMemory,
			"typha_cpu_limit": &s.CalicoTyphaCPU, "typha_memory_limit": &s.CalicoTyphaMemory,
			"controller_cpu_limit": &s.CalicoControllerCPU, "controller_memory_limit": &s.CalicoControllerMemory,
		},
		registryKey: {
			"url": &s.RegistryURL, "repo_path": &s.RegistryRepoPath, "cert_path": &s.RegistryCertPath,
			"username": &s.RegistryUsername, passwordKey: &s.RegistryPassword,
			"skip_tls": &s.RegistrySkipTLS.Scalar, "self_signed_certs": &s.RegistrySelfSigned.Scalar,
		},
		etcdKey: {"data_dir": &s.EtcdDataDir, "election_timeout_ms": &s.EtcdElectionTimeout, "heartbeat_interval_ms": &s.EtcdHeartbeatInterval},
		k8sKey:  {runtimeConfigKey: &s.RuntimeConfig},
	}
}

// nested returns the attributes of a block of the cluster.
func nested(block string) map[string]*schema.Schema {
	return declared()[block].Elem.(*schema.Resource).Schema
}

// flatten reads each field as its attribute's type. One that the server does not
// report takes its value from known, so that an old cluster plans no change.
func (f fields) flatten(attributes map[string]*schema.Schema, known attr.Block) attr.Block {
	b := attr.Block{}
	for key, scalar := range f {
		s := attributes[key]
		b[key] = typed(s, *scalar)
		unreported := !scalar.IsSet() || (scalar.String() == "" && (s.Default != nil || s.Sensitive))
		respelled := s.Type == schema.TypeString && canonical(key, known.String(key)) == scalar.String()
		if known[key] != nil && (unreported || respelled) {
			b[key] = known[key]
		}
	}
	return b
}

func typed(s *schema.Schema, scalar api.Scalar) any {
	switch s.Type {
	case schema.TypeBool:
		return scalar.Bool()
	case schema.TypeInt:
		return scalar.Int()
	default:
		return scalar.String()
	}
}

// expand sets the fields that have a value. False is one if it is configured or the default.
func (f fields) expand(attributes map[string]*schema.Schema, values attr.Block, config attr.Config) {
	for key, scalar := range f {
		value := values[key]
		if value == nil || value == "" || value == 0 || (value == false && attributes[key].Default == nil && !config.Attr(key).IsSet()) {
			continue
		}
		*scalar = scalarOf(key, value)
	}
}

// scalarOf takes nil, from a block that is absent, as the empty value.
func scalarOf(key string, value any) api.Scalar {
	if value == nil {
		return api.Text("")
	}
	return api.Text(canonical(key, fmt.Sprint(value)))
}
