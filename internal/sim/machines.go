package sim

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Faults on machines strike Count of those that Name covers, and last until they are cleared.
const (
	// NodeNeverJoins keeps a new machine from becoming a Node.
	NodeNeverJoins Kind = "node_never_joins"
	// NodeNotReady makes a Node not Ready, with Message as its condition's.
	NodeNotReady Kind = "node_not_ready"
	// NodeCordoned makes a new Node arrive cordoned.
	NodeCordoned Kind = "node_cordoned"
	// NodeTainted makes a new Node keep a NoSchedule taint, whose key is Message or else Cilium's.
	NodeTainted Kind = "node_tainted"
	// NodeNoNetwork gives a new Node the condition NetworkUnavailable.
	NodeNoNetwork Kind = "node_no_network"
)

// KubeletSilent, as the reason why a Node is not Ready, makes its condition Unknown.
const KubeletSilent = "Kubelet stopped posting node status."

// Workload is the name of the system that shows machines as Nodes.
const Workload = "workload"

var machineKinds = []Kind{NodeNeverJoins, NodeNotReady, NodeCordoned, NodeTainted, NodeNoNetwork}

// Machine is a running machine, and the Node that it registers as.
type Machine struct {
	// ID is never that of a machine of another pool, even one of the same name.
	ID     string
	System string
	// Cluster tells its cluster, or fleet, from the system's others.
	Cluster string
	// Aliases are what a fault may call it, beside its Cluster, NodeName, Type, Zone and Image.
	Aliases []string

	NodeName, ProviderID string
	Labels, Annotations  map[string]string
	Taints               []Taint
	// Type and Zone become the well-known labels. Image is what it was started from, in its system's terms.
	Type, Zone, Image string
	Size              Size
	// KeepsLabels is set where a pool's new labels and taints reach only new Nodes.
	KeepsLabels bool
	// ControlPlane is set for a machine that takes no ordinary pods.
	ControlPlane bool
	// Trouble, if set, is why the Node is not Ready.
	Trouble string
	// Set is the MachineSet of a machine that OpenShift's Machine API runs.
	Set MachineSet
}

// Taint is a taint of a Node.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitzero"`
	Effect string `json:"effect"`
}

// MachineSet is one zone of a ROSA classic pool.
type MachineSet struct{ ID, Name, Pool, Machine string }

// MachineSource is a [System] that runs machines.
type MachineSource interface {
	Machines() []Machine
}

// KubeconfigSource is a [System] that hands out kubeconfigs of its clusters.
type KubeconfigSource interface {
	// AcceptsLogin reports whether the request has the credentials of such a kubeconfig.
	AcceptsLogin(cluster string, r *http.Request) bool
}

// Machines lists the running machines of every system.
func (s *Server) Machines() (all []Machine) {
	s.mu.Lock()
	systems := maps.Clone(s.systems)
	s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(systems)) {
		if source, ok := systems[name].(MachineSource); ok {
			all = append(all, source.Machines()...)
		}
	}
	return all
}

// AcceptsLogin asks a system whether the request has credentials that it handed out for the cluster.
func (s *Server) AcceptsLogin(system, cluster string, r *http.Request) bool {
	found, _ := s.system(system) // An unknown one accepts nothing.
	source, ok := found.(KubeconfigSource)
	return ok && source.AcceptsLogin(cluster, r)
}

// ClusterURL is where the workload cluster shows only the Nodes of one cluster, or "" if none is mounted.
func (s *Server) ClusterURL(system, cluster string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if base := s.apartURLs[Workload]; base != "" {
		return base + "/clusters/" + system + "/" + cluster
	}
	return ""
}

// MachineObserver is a [System] that must see the machines as they are before anything changes them.
type MachineObserver interface {
	// BeforeWrite comes before each request that may be a write.
	BeforeWrite()
	// Observe comes before a fault on machines takes hold.
	Observe()
}

func (s *Server) observer() (MachineObserver, bool) {
	found, _ := s.system(Workload) // It need not be mounted.
	observer, ok := found.(MachineObserver)
	return observer, ok
}

func (s *Server) beforeRequest(r *http.Request) {
	if observer, ok := s.observer(); ok && r.Method != http.MethodGet {
		observer.BeforeWrite()
	}
}

func (s *Server) injectOnMachines(f Fault) error {
	observer, ok := s.observer()
	if !ok || f.System != Workload {
		return fmt.Errorf("%s is a fault of the system %q, not of %q", f.Kind, Workload, f.System)
	}
	observer.Observe()
	if f.Count == 0 {
		f.Count = 1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &activeFault{Fault: f, since: time.Now(), struck: map[string]bool{}})
	return nil
}

// Strikes returns the fault of that kind that stands on a machine. A fault keeps to the machines that it met first.
func (s *Server) Strikes(kind Kind, m Machine) (Fault, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		if f.Kind != kind || (f.For != 0 && time.Since(f.since) >= time.Duration(f.For)) || !m.AnswersTo(f.Name) {
			continue
		}
		switch _, met := f.struck[m.ID]; {
		case met || f.Count == 0:
		case f.Skip > 0:
			f.struck[m.ID], f.Skip = false, f.Skip-1
		default:
			f.struck[m.ID], f.Count = true, max(f.Count-1, Always)
		}
		if f.struck[m.ID] {
			return f.Fault, true
		}
	}
	return Fault{}, false
}

// AnswersTo reports whether a fault with that Name covers the machine.
func (m Machine) AnswersTo(name string) bool {
	return name == "" || slices.Contains(m.Names(), name)
}

// NodeLabels are its Labels, and the well-known ones but for the hostname.
func (m Machine) NodeLabels() map[string]string {
	known := map[string]string{"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
	if m.Size.Arm {
		known["kubernetes.io/arch"] = "arm64"
	}
	if m.Type != "" {
		known["node.kubernetes.io/instance-type"] = m.Type
	}
	if m.Zone != "" {
		known["topology.kubernetes.io/zone"] = m.Zone
	}
	if strings.HasPrefix(m.ProviderID, "aws:") {
		known["topology.kubernetes.io/region"] = strings.TrimRight(m.Zone, "abcdef")
	}
	return Merged(m.Labels, known)
}

// Names are all that a fault may call the machine.
func (m Machine) Names() []string {
	names := append([]string{m.Cluster, m.NodeName, m.Type, m.Zone, m.Image}, m.Aliases...)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Suffix looks like the random end of a generated name, and is the same for the same parts.
func Suffix(length int, parts ...any) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	for i, b := range sum {
		sum[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(sum[:length])
}

// PrivateDNSName is the name that AWS gives the machine, and so its Node.
func PrivateDNSName(id, region string) string {
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("ip-10-%d-%d-%d.%s.compute.internal", sum[0], sum[1], sum[2], region)
}

// Merged is a new map with the entries of all, of which the last wins.
func Merged(all ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, m := range all {
		maps.Copy(merged, m)
	}
	return merged
}
