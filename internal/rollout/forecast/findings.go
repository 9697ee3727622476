package forecast

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/drain"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/placement"
)

// Departure is some Nodes of one cluster that go, and the way in which their pods do.
type Departure struct {
	Nodes []string
	// Drain is nil unless the provider moves the pods. Then KeepsBudgets says whether the vendor does so within their budgets.
	Drain        *drain.Settings
	KeepsBudgets bool
	// Some says that only some of the Nodes go, and that the vendor picks them.
	Some bool
	// Room has where the pods can go. With nil, that is not judged.
	Room *placement.Change
	// MayBeCreatedFirst is for a replacement, whose order a plan cannot see.
	MayBeCreatedFirst bool
}

// settings are those under which a drain would do as the vendor does.
func (d Departure) settings() drain.Settings {
	if d.Drain != nil {
		return *d.Drain
	}
	return drain.Settings{EvictJobs: true, OnNoRoom: drain.ContinueOnNoRoom, ContinueOnTimeout: !d.KeepsBudgets || d.Some}
}

// Add counts the pods of a departure, and adds what there is to say of them.
func (f *Forecast) Add(view *workload.View, d Departure, now time.Time) {
	var room *placement.Cluster
	if d.Room != nil {
		room = placement.New(view, *d.Room)
	}
	s := survey{Forecast: f, Departure: d, view: view, now: now, named: map[Finding]bool{}}
	s.addFindings(d.settings().Findings(view, d.Nodes, room, now))

	pods, workloads := 0, map[workload.Ref]bool{}
	for _, node := range d.Nodes {
		for _, pod := range drain.PodsToMove(view, node) {
			if pod.Terminating {
				continue
			}
			pods++
			if owner := drain.WorkloadOf(view, pod); owner != (workload.Ref{}) {
				workloads[owner] = true
			}
			s.addNotes(pod)
		}
	}
	f.Workloads = plus(f.Workloads, len(workloads))
	if !d.Some {
		f.Pods = plus(f.Pods, pods)
	}
	f.Blockers, f.Notes, f.Covered = sorted(f.Blockers), sorted(f.Notes), sorted(f.Covered)
}

func plus(sum *int, n int) *int {
	if sum != nil {
		n += *sum
	}
	return &n
}

type survey struct {
	*Forecast
	Departure
	view *workload.View
	now  time.Time
	// named has the kind and object of each finding of the drain's.
	named map[Finding]bool
}

func (s survey) addFindings(found []drain.Finding) {
	doubted := map[string][]string{}
	for _, one := range found {
		finding, blocks := Finding{Kind: Kind(one.Kind), Object: one.Object, Reason: one.Reason}, one.Blocks
		s.named[Finding{Kind: finding.Kind, Object: finding.Object}] = true
		switch byVendor := s.Drain == nil; {
		case finding.Kind == Unknown:
			doubted[one.Reason] = append(doubted[one.Reason], one.Object)
			continue
		case finding.Kind == Held && byVendor:
			continue
		case finding.Kind == Unmanaged && byVendor:
			finding.Reason, blocks = "it ends with its Node", false
		case finding.Kind == Budget && byVendor && !s.KeepsBudgets:
			finding.Reason += "; with no drain, they end all the same"
		case finding.Kind == NoRoom && s.MayBeCreatedFirst:
			finding.Reason, blocks = finding.Reason+", unless the successor is created first", false
		}
		if blocks {
			s.Blockers = append(s.Blockers, finding)
		} else {
			s.Notes = append(s.Notes, finding)
		}
	}
	for reason, pods := range doubted { // One cause, such as a size that is not known, is often that of every pod.
		if len(pods) > 1 {
			reason += fmt.Sprintf(" (and so for %s)", oneline.Count(len(pods)-1, "more pod", "more pods"))
		}
		s.Notes = append(s.Notes, Finding{Kind: Unknown, Object: slices.Min(pods), Reason: "it may fit no Node: " + reason})
	}
}

func (s survey) addNotes(pod *workload.Pod) {
	owner := drain.WorkloadOf(s.view, pod)
	note := func(kind Kind, reason string) {
		finding := Finding{Kind: kind, Object: pod.String(), Reason: reason}
		if owner != (workload.Ref{}) {
			finding.Object, finding.ObjectKind = owner.Namespace+"/"+owner.Name, owner.Kind
		}
		s.Notes = append(s.Notes, finding)
	}
	for _, b := range s.view.BudgetsOf(pod) {
		spent, expected := Finding{Kind: Budget, Object: b.String()}, s.view.ExpectedBy(b, pod)
		if b.Judged && b.Allowed == 0 && b.Needed < expected && !s.named[spent] && (s.Drain != nil || s.KeepsBudgets) {
			spent.Reason = fmt.Sprintf("for now only %d of its %d pods are Ready, and it needs %d", b.Healthy, expected, b.Needed)
			s.Notes = append(s.Notes, spent)
		}
	}
	settings := s.settings()
	protection, age := settings.ProtectionOf(pod, s.now), rounded(s.now.Sub(pod.Started))
	switch waits := protection != nil && s.Drain != nil; {
	case s.Some, waits && s.named[Finding{Kind: Held, Object: pod.String()}]:
		return
	case waits:
		note(Job, "it has run for "+age+", and is waited for")
		return
	case drain.RunsToCompletion(pod):
		note(Job, "it has run for "+age+", and is ended")
	case owner == workload.Ref{} && settings.EvictUnmanaged:
		note(Unmanaged, "it is evicted, and nothing creates it again")
	case !pod.Ready || !s.hasOneReplica(owner):
	case settings.MayStartFirst(s.view, pod):
		s.Covered = append(s.Covered, Finding{Kind: StartFirst, Object: owner.Namespace + "/" + owner.Name, ObjectKind: owner.Kind, Reason: "it gets its new pod before the old one goes"})
	case settings.StartFirst:
		note(Restart, "it has one replica that start_first cannot cover, because "+drain.WhyNotTwoCopies(s.view, pod))
	default:
		note(Restart, "it has one replica")
	}
	if pod.HasEmptyDir {
		note(LocalData, "it has an emptyDir, whose data is lost")
	}
}

func (s survey) hasOneReplica(owner workload.Ref) bool {
	if controller := s.view.Controller(owner); controller != nil {
		return controller.Replicas == 1
	}
	return owner != workload.Ref{} && len(s.view.PodsOf(owner)) == 1
}

// rounded reads like "45s", "4m" or "1h30m".
func rounded(d time.Duration) string {
	if d = max(d, 0).Round(time.Second); d < time.Minute {
		return d.String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
