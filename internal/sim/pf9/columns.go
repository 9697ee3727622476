package pf9

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// columns are the keys that a create may set, with the server's defaults in the encoding of replies.
func columns() Fields {
	return Fields{
		"name": "", "kubeRoleVersion": "", "nodePoolUuid": "", "containerRuntime": "containerd", "certExpiryHrs": 24.0,
		"allowWorkloadsOnMaster": 0.0, "privileged": 0.0, "useHostname": false, "enableCatapultMonitoring": true,
		"cpuManagerPolicy": "none", "topologyManagerPolicy": "none", "reservedCPUs": "", "runtimeConfig": "",

		"networkPlugin": "flannel", "containersCidr": "", "servicesCidr": "", "mtuSize": "1440", "ipv6": 0.0, "k8sApiPort": "443",
		"externalDnsName": "", "masterVipIpv4": "", "masterVipIface": "", "flannelIfaceLabel": "", "flannelPublicIfaceLabel": "",
		"interfaceDetectionMethod": "FirstFound", "interfaceName": "", "interfaceReachableIP": "",

		"calicoIpIpMode": "", "calicoNatOutgoing": 0.0, "calicoV4BlockSize": "", "calicoIPv4": "autodetect", "calicoIPv4DetectionMethod": "",
		"calicoIPv6": "none", "calicoIPv6DetectionMethod": "first-found", "calicoIPv6PoolBlockSize": "116", "calicoIPv6PoolCidr": "",
		"calicoIPv6PoolNatOutgoing": 0.0, "felixIPv6Support": 0.0, "calicoNodeCpuLimit": "250m", "calicoNodeMemoryLimit": "500Mi",
		"calicoTyphaCpuLimit": "200m", "calicoTyphaMemoryLimit": "400Mi", "calicoControllerCpuLimit": "150m", "calicoControllerMemoryLimit": "300Mi",

		"dockerRoot": "/var/lib", "dockerCentosPackageRepoUrl": "", "dockerUbuntuPackageRepoUrl": "",
		"dockerPrivateRegistry": "", "gcrPrivateRegistry": "", "k8sPrivateRegistry": "", "quayPrivateRegistry": "",
		"customRegistryUrl": "", "customRegistryRepoPath": "", "customRegistryCertPath": "", "customRegistryUsername": "",
		"customRegistryPassword": "", "customRegistrySkipTls": 0.0, "customRegistrySelfSignedCerts": 0.0,

		"etcdDataDir": "/var/opt/pf9/kube/etcd/data", "etcdElectionTimeoutMs": "", "etcdHeartbeatIntervalMs": "",
		"etcdBackup": Fields{"isEtcdBackupEnabled": 0.0, "storageProperties": nil}, "tags": Fields{},
	}
}

// bitColumns take true and false, and give them back as 1 and 0.
var bitColumns = []string{"allowWorkloadsOnMaster", "privileged", "calicoNatOutgoing"}

// putColumns are the keys that a PUT applies. It ignores all others.
var putColumns = []string{
	"name", "tags", "etcdBackup", "certExpiryHrs", "dockerCentosPackageRepoUrl", "dockerUbuntuPackageRepoUrl", "calicoIPv4DetectionMethod",
	"customRegistryUrl", "customRegistryRepoPath", "customRegistryCertPath", "customRegistryUsername", "customRegistryPassword",
	"customRegistrySkipTls", "customRegistrySelfSignedCerts",
}

// stored checks a value against its column, and returns it as replies have it.
func stored(key string, value, fallback any) (any, error) {
	if on, isBool := value.(bool); isBool && slices.Contains(bitColumns, key) {
		return bit(on), nil
	}
	if fmt.Sprintf("%T", value) != fmt.Sprintf("%T", fallback) {
		return nil, fmt.Errorf("%s has the wrong type", key)
	}
	if key == "etcdBackup" {
		return storedBackup(value)
	}
	tags, _ := value.(Fields)
	for name, tag := range tags {
		if _, isText := tag.(string); !isText {
			return nil, fmt.Errorf("tag %s is not a string", name)
		}
	}
	return value, nil
}

func bit(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

var timeOfDay = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d$`)

func storedBackup(value any) (any, error) {
	var b struct {
		Enabled     int    `json:"isEtcdBackupEnabled"`
		StorageType string `json:"storageType"`
		Storage     *struct {
			LocalPath string `json:"localPath"`
		} `json:"storageProperties"`
		DailyTime     string `json:"dailyBackupTime"`
		DailyCount    int    `json:"maxTimestampBackupCount"`
		Hours         *int   `json:"intervalInHours,omitempty"`
		Minutes       *int   `json:"intervalInMins,omitempty"`
		IntervalCount int    `json:"maxIntervalBackupCount"`
	}
	err := sim.DecodeStrict([]byte(asText(value)), &b)
	interval := b.Hours != nil || b.Minutes != nil
	switch {
	case err != nil:
		return nil, fmt.Errorf("etcdBackup: %w", err)
	case b.Enabled == 0:
	case b.StorageType != "local" || b.Storage == nil || (b.DailyTime == "" && !interval):
		return nil, errors.New("etcdBackup needs local storage, a path and a schedule")
	case b.DailyTime != "" && (!timeOfDay.MatchString(b.DailyTime) || b.DailyCount < 1):
		return nil, errors.New("dailyBackupTime must be HH:MM, with maxTimestampBackupCount")
	case interval && ((b.Hours != nil && b.Minutes != nil) || b.IntervalCount < 1):
		return nil, errors.New("an interval is in hours or in minutes, with maxIntervalBackupCount")
	}
	backup := Fields{"taskStatus": "success", "taskErrorDetail": ""}
	return backup, json.Unmarshal([]byte(asText(b)), &backup)
}

// asText is how cloudProperties holds a value.
func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}

// newRow builds a cluster's row from the body of a create. A key without a column lands in cloudProperties.
func newRow(body Fields, versions []string) (Fields, error) {
	row, properties := columns(), Fields{}
	for key, value := range body {
		var err error
		if fallback, isColumn := row[key]; !isColumn {
			properties[key] = asText(value)
		} else if row[key], err = stored(key, value, fallback); err != nil {
			return nil, err
		}
	}
	row["cloudProperties"] = properties

	for _, key := range []string{"name", "nodePoolUuid", "containersCidr", "servicesCidr", "kubeRoleVersion", "networkPlugin"} {
		if body[key] == nil || body[key] == "" {
			return nil, fmt.Errorf("%s is required", key)
		}
	}
	pods, podsErr := netip.ParsePrefix(asText(row["containersCidr"]))
	services, servicesErr := netip.ParsePrefix(asText(row["servicesCidr"]))
	switch {
	case podsErr != nil || servicesErr != nil || pods.Overlaps(services):
		return nil, errors.New("containersCidr and servicesCidr must be two separate ranges")
	case !slices.Contains(versions, asText(row["kubeRoleVersion"])):
		return nil, fmt.Errorf("role version %s is not supported", row["kubeRoleVersion"])
	case row["nodePoolUuid"] != DefaultPool:
		return nil, fmt.Errorf("node pool %s does not exist or is not local", row["nodePoolUuid"])
	case row["networkPlugin"] != "calico" && row["networkPlugin"] != "flannel":
		return nil, errors.New("networkPlugin must be calico or flannel")
	case (row["masterVipIpv4"] == "") != (row["masterVipIface"] == ""):
		return nil, errors.New("masterVipIpv4 and masterVipIface go together")
	}
	return row, nil
}
