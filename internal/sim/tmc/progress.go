package tmc

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	creatorLabel = "tmc.cloud.vmware.com/creator"
	deleting     = "DELETING"
	phaseReady   = "READY"
	phaseWarning = "WARNING"
)

// progress is the work on a pool or cluster. Its status is worked out from the clock when it is read.
type progress struct {
	// name is what a fault calls the object.
	name string
	// Reads are stale until staleUntil, and the status until staleStatusUntil.
	staleUntil, staleStatusUntil time.Time
	// work is the phase until due, and failure is the reason if it then fails.
	work    string
	due     time.Time
	failure string
	// sick turns READY into WARNING, and no write cures it.
	sick bool
	// transition is when the Ready condition last changed, or is due to.
	transition time.Time
}

// begin records a write that sets the object working.
func (a *API) begin(p *progress, work string) {
	p.work, p.due, p.failure = work, time.Now().Add(a.server.Settle), ""
	p.transition = p.due
	if reason, fails := a.server.TakeFailure(System, p.name); fails {
		p.failure = reason
	}
}

// force sets a phase from outside: ERROR stands until the next write, WARNING until READY is set, a busy one for an hour.
func (p *progress) force(phase string) {
	switch phase {
	case "":
	case phaseReady:
		p.work, p.failure, p.sick = "", "", false
	case phaseWarning:
		p.work, p.failure, p.sick = "", "", true
	case "ERROR":
		p.work, p.failure = "", "nodes stopped answering"
	default:
		p.work, p.due = phase, time.Now().Add(time.Hour)
	}
	p.staleUntil, p.staleStatusUntil, p.transition = time.Time{}, time.Time{}, time.Now()
}

func (p *progress) stale() bool { return time.Now().Before(p.staleUntil) }

func (a *API) working(p *progress) bool {
	return p.work != "" && (time.Now().Before(p.due) || a.server.Holds(sim.NeverReady, System, p.name, p.due))
}

func (a *API) gone(p *progress) bool { return p.work == deleting && p.failure == "" && !a.working(p) }

func (a *API) status(p *progress) PoolStatus {
	ready := Condition{Type: "Ready", Status: "TRUE", Severity: "INFO"}
	phase := phaseReady
	switch {
	case a.working(p) && p.work == deleting:
		return PoolStatus{Phase: deleting}
	case a.working(p):
		if time.Now().After(p.transition) { // A fault holds it past its time.
			p.transition = time.Now()
		}
		phase = cmp.Or(a.switches.BusyPhase, p.work)
		if !a.switches.ConditionsBeforeReady {
			return PoolStatus{Phase: phase}
		}
		ready.Status, ready.Reason = "FALSE", "WaitingForNodes"
	case p.failure != "":
		phase = "ERROR"
		if p.work == "UPGRADING" {
			phase = "UPGRADE_FAILED"
		}
		ready.Status, ready.Severity, ready.Message = "FALSE", "ERROR", p.failure
	case p.sick:
		phase = phaseWarning
		ready.Status, ready.Severity, ready.Message = "FALSE", "WARNING", "a node is not ready"
	}
	if !a.working(p) && !p.transition.IsZero() && !a.switches.NoTransitionTimes {
		ready.LastTransitionTime = p.transition.UTC().Format(time.RFC3339Nano)
	}
	return PoolStatus{Phase: phase, Conditions: map[string]Condition{"Ready": ready}}
}

func fromNow(d sim.Duration) time.Time { return time.Now().Add(time.Duration(d)) }

// newMeta is the metadata of a new object, with what the server adds to it.
func (a *API) newMeta(prefix string, sent Meta) Meta {
	meta := Meta{
		UID:         a.newUID(prefix),
		Description: sent.Description,
		Labels:      with(sent.Labels, creatorLabel, Username),
		Annotations: with(sent.Annotations, "x-customer-domain", sim.ProxiedHost),
	}
	stamp(&meta)
	return meta
}

// replaceMeta is the metadata after a PUT, which loses whatever it leaves out.
func replaceMeta(stored, sent Meta) (Meta, *failure) {
	if sent.ResourceVersion != "" && sent.ResourceVersion != stored.ResourceVersion {
		return stored, fail(aborted, "the object has been modified; read it again")
	}
	stored.Description, stored.Labels, stored.Annotations = sent.Description, sent.Labels, sent.Annotations
	return stored, nil
}

// stamp gives a written document its next version.
func stamp(meta *Meta) {
	version, _ := strconv.Atoi(meta.ResourceVersion) // A new object has none.
	meta.ResourceVersion = strconv.Itoa(version + 1)
	meta.Generation++
	meta.UpdateTime = time.Now().UTC().Format(time.RFC3339Nano)
	meta.CreationTime = cmp.Or(meta.CreationTime, meta.UpdateTime)
}

// listReply is the page of items that a request asks for, under key.
func listReply[T any](a *API, r *http.Request, key string, items []T) (any, *failure) {
	from, to, total, f := a.page(r, len(items))
	reply := map[string]any{}
	if from < to {
		reply[key] = items[from:to]
	}
	if total != "" {
		reply["totalCount"] = total
	}
	return reply, f
}

func matches(want, have string) bool { return want == "" || want == "*" || want == have }

func (n ClusterName) covers(other ClusterName) bool {
	return matches(n.Name, other.Name) && matches(n.ManagementCluster, other.ManagementCluster) && matches(n.Provisioner, other.Provisioner)
}

func (a *API) checkName(name string) *failure {
	if name == "" || (!a.switches.AnyName && !dnsLabel.MatchString(name)) {
		return fail(invalidArgument, "name %q must be a DNS label", name)
	}
	return nil
}
