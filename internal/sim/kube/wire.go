package kube

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A field without omitzero is required, and one tagged new is unknown to the old release.

// Manifest is an InputManifest.
type Manifest struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       Spec     `json:"spec,omitzero"`
	Status     Status   `json:"status,omitzero"`
}

// Metadata is an object's metadata.
type Metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace,omitzero"`
	UID               string            `json:"uid,omitzero"`
	ResourceVersion   string            `json:"resourceVersion,omitzero"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitzero"`
	Labels            map[string]string `json:"labels,omitzero"`
	Annotations       map[string]string `json:"annotations,omitzero"`
	Finalizers        []string          `json:"finalizers,omitzero"`
	ManagedFields     []owner           `json:"managedFields,omitzero"`
}

type owner struct {
	Manager     string                                    `json:"manager"`
	FieldsV1    map[string]map[string]map[string]struct{} `json:"fieldsV1"`
	Subresource string                                    `json:"subresource,omitzero"`
	Time        string                                    `json:"time,omitzero"`
}

// Spec is a manifest's spec.
type Spec struct {
	Providers []struct {
		Name         string    `json:"name"`
		ProviderType string    `json:"providerType"`
		SecretRef    secretRef `json:"secretRef"`
		Templates    *struct {
			Repository string  `json:"repository"`
			Path       string  `json:"path"`
			Tag        *string `json:"tag,omitzero"`
		} `json:"templates,omitzero"`
		TemplatesRef *templatesRef `json:"templatesRef,omitzero"`
	} `json:"providers,omitzero"`
	NodePools struct {
		Dynamic []DynamicPool `json:"dynamic,omitzero"`
		Static  []staticPool  `json:"static,omitzero"`
	} `json:"nodePools,omitzero"`
	Kubernetes struct {
		Clusters []cluster `json:"clusters,omitzero"`
	} `json:"kubernetes,omitzero"`
	LoadBalancers struct {
		Roles    []role     `json:"roles,omitzero"`
		Clusters []balancer `json:"clusters,omitzero"`
	} `json:"loadBalancers,omitzero"`
}

type templatesRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitzero"`
}

type secretRef struct {
	Name      *string `json:"name,omitzero"`
	Namespace *string `json:"namespace,omitzero"`
}

// DynamicPool is a pool that Claudie creates.
type DynamicPool struct {
	Name string `json:"name"`
	machine
	Count      int32       `json:"count,omitzero"`
	Autoscaler *autoscaler `json:"autoscaler,omitzero"`
	Spot       bool        `json:"spot,omitzero" new:""`
	marks
}

// machine is the immutable part of a dynamic pool.
type machine struct {
	ProviderSpec struct {
		Name                string `json:"name"`
		Region              string `json:"region"`
		Zone                string `json:"zone,omitzero"`
		ExternalNetworkName string `json:"externalNetworkName,omitzero" new:""`
	} `json:"providerSpec"`
	ServerType      string `json:"serverType"`
	Image           string `json:"image"`
	StorageDiskSize *int32 `json:"storageDiskSize,omitzero"`
	MachineSpec     *struct {
		CPUCount       int    `json:"cpuCount,omitzero"`
		Memory         int    `json:"memory,omitzero"`
		NvidiaGPU      int    `json:"nvidiaGpu,omitzero" new:""`
		NvidiaGPUCount int    `json:"nvidiaGpuCount,omitzero" new:""`
		NvidiaGPUType  string `json:"nvidiaGpuType,omitzero" new:""`
	} `json:"machineSpec,omitzero"`
}

type autoscaler struct {
	Min int32 `json:"min,omitzero"`
	Max int32 `json:"max,omitzero"`
}

type marks struct {
	Labels      map[string]string `json:"labels,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
	Taints      []struct {
		Key       string `json:"key"`
		Effect    string `json:"effect"`
		Value     string `json:"value,omitzero"`
		TimeAdded string `json:"timeAdded,omitzero"`
	} `json:"taints,omitzero"`
}

type staticPool struct {
	Name  string `json:"name"`
	Nodes []struct {
		Endpoint  string    `json:"endpoint"`
		SecretRef secretRef `json:"secretRef"`
		Username  *string   `json:"username,omitzero"`
	} `json:"nodes"`
	SSHPort int32 `json:"sshPort,omitzero" new:""`
	marks
}

type cluster struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Network string `json:"network"`
	Pools   struct {
		Control []string `json:"control"`
		Compute []string `json:"compute"`
	} `json:"pools"`
	InstallationProxy *struct {
		Mode     string `json:"mode"`
		Endpoint string `json:"endpoint,omitzero"`
		NoProxy  string `json:"noProxy,omitzero"`
	} `json:"installationProxy,omitzero" new:""`
}

type role struct {
	Name        string   `json:"name"`
	Protocol    string   `json:"protocol"`
	Port        int32    `json:"port"`
	TargetPort  int32    `json:"targetPort"`
	TargetPools []string `json:"targetPools"`
	Settings    *struct {
		ProxyProtocol  bool `json:"proxyProtocol"`
		StickySessions bool `json:"stickySessions"`
	} `json:"settings,omitzero" new:""`
}

type balancer struct {
	Name        string   `json:"name"`
	Roles       []string `json:"roles"`
	Pools       []string `json:"pools"`
	TargetedK8s string   `json:"targetedK8s"`
	DNS         *struct {
		DNSZone          string   `json:"dnsZone"`
		Provider         string   `json:"provider"`
		Hostname         string   `json:"hostname,omitzero"`
		AlternativeNames []string `json:"alternativeNames,omitzero" new:""`
	} `json:"dns,omitzero"`
}

// Status is what the operator reports.
type Status struct {
	State    string                   `json:"state,omitzero"`
	Clusters map[string]clusterStatus `json:"clusters,omitzero"`
}

type clusterStatus struct {
	State    string  `json:"state"`
	Phase    string  `json:"phase"`
	Message  string  `json:"message,omitzero"`
	Previous []stage `json:"previous,omitzero"`
}

type stage struct {
	Stage     string `json:"stage"`
	Status    string `json:"status"`
	Timestamp string `json:"timestamp"`
}

type event struct {
	Metadata       Metadata `json:"metadata"`
	InvolvedObject struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
		UID  string `json:"uid"`
	} `json:"involvedObject"`
	EventTime     string `json:"eventTime,omitzero"`
	LastTimestamp string `json:"lastTimestamp,omitzero"`
	Type          string `json:"type"`
	Reason        string `json:"reason"`
	Message       string `json:"message"`
}

type secret struct {
	Metadata Metadata          `json:"metadata"`
	Data     map[string][]byte `json:"data"`
}

type list[T any] struct {
	Metadata struct {
		Continue string `json:"continue,omitzero"`
	} `json:"metadata"`
	Items []T `json:"items"`
}

type failure struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     string `json:"status"`
	Message    string `json:"message"`
	Reason     string `json:"reason,omitzero"`
	Code       int    `json:"code"`
}

// misfits compares decoded JSON with a wire type, as the CRD's schema does.
type misfits struct {
	old, hasTemplatesRef bool
	unknown, missing     []string
}

func (m *misfits) walk(value any, t reflect.Type, path string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if items, ok := value.([]any); ok && t.Kind() == reflect.Slice {
		for i, item := range items {
			m.walk(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	}
	object, ok := value.(map[string]any)
	if !ok || t.Kind() != reflect.Struct {
		return
	}
	rest := maps.Clone(object)
	for _, field := range reflect.VisibleFields(t) {
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
		if _, isNew := field.Tag.Lookup("new"); field.Anonymous || (isNew && m.old) || (name == "templatesRef" && !m.hasTemplatesRef) {
			continue
		}
		if object[name] == nil && !optional {
			m.missing = append(m.missing, path+"."+name)
		}
		m.walk(object[name], field.Type, path+"."+name)
		delete(rest, name)
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		m.unknown = append(m.unknown, path+"."+name)
	}
}
