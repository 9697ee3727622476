package ocm

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// soon is how near its next_run a policy sets off, so that one for the earliest time takes no minutes.
const soon = 15 * time.Minute

// policy runs on the simulator's clock, from the time that its next_run is soon.
type policy struct {
	Policy
	// setsOff is zero for one that stays in the state it was given.
	setsOff time.Time
	failure string
}

func (u *policy) open() bool {
	return !slices.Contains([]string{"completed", "failed", "cancelled"}, u.State.Value)
}

func (u *policy) waiting() bool { return u.State.Value == "pending" || u.State.Value == "scheduled" }

// runAt takes a next_run that has been checked.
func (u *policy) runAt(nextRun string) {
	at, _ := time.Parse(time.RFC3339, nextRun)
	u.NextRun, u.setsOff = nextRun, time.Now().Add(max(time.Until(at)-soon, 0))
}

// AddGate puts a gate before upgrades, in every cluster.
func (a *API) AddGate(g Gate) {
	a.mu.Lock()
	defer a.mu.Unlock()
	g.Kind = "VersionGate"
	a.gates = append(a.gates, g)
}

// Agreements returns the gates that a cluster has agreed to.
func (a *API) Agreements(cluster string) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.clusters[cluster].agreed)
}

// SetPolicy replaces a pool's upgrade policies with one that stays in the given state.
func (a *API) SetPolicy(cluster, name, version, state string, nextRun time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[cluster]
	p := c.pools[name]
	u := a.newPolicy(c, p, version, nextRun.UTC().Format(time.RFC3339))
	u.State.Value, p.policies = state, []*policy{u}
}

// AddSchedule gives a pool a recurring upgrade, whose turn never comes.
func (a *API) AddSchedule(cluster, name, cron string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[cluster]
	a.addSchedule(c, c.pools[name], cron)
}

func (a *API) addSchedule(c *cluster, p *pool, cron string) *policy {
	u := a.newPolicy(c, p, "", time.Now().AddDate(0, 0, 1).UTC().Format(time.RFC3339))
	u.ScheduleType, u.Schedule, u.MinorUpgrades, u.State.Value = "automatic", cron, new(false), "scheduled"
	if slices.Contains(p.Hosted.Version.AvailableUpgrades, c.Version) {
		u.Version = c.Version
	}
	p.policies = append(p.policies, u)
	return u
}

func (a *API) createSchedule(c *cluster, p *pool, asked Policy) reply {
	if err := cmp.Or(
		rule(len(strings.Fields(asked.Schedule)) == 5, "'schedule' must be a cron expression"),
		rule(asked.Version+asked.NextRun == "", "An automatic upgrade policy takes no 'version' or 'next_run'"),
		rule(!slices.ContainsFunc(p.policies, (*policy).open), "The node pool already has an upgrade policy"),
	); err != nil {
		return refuse(err)
	}
	return reply{http.StatusCreated, a.addSchedule(c, p, asked.Schedule).Policy}
}

// Policies returns copies of a pool's upgrade policies.
func (a *API) Policies(cluster, name string) []Policy {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.clusters[cluster]
	a.advance(c)
	return c.pools[name].listPolicies()
}

func (p *pool) listPolicies() []Policy {
	var all []Policy
	for _, u := range p.policies {
		all = append(all, u.Policy)
	}
	return all
}

func (a *API) newPolicy(c *cluster, p *pool, version, nextRun string) *policy {
	id := a.newID()
	return &policy{Policy: Policy{
		Link:      Link{"NodePoolUpgradePolicy", id, p.Hosted.Href + "/upgrade_policies/" + id},
		ClusterID: c.ID, NodePoolID: p.Hosted.ID, ScheduleType: "manual", UpgradeType: "NodePool", Version: version, NextRun: nextRun,
	}}
}

func (a *API) advancePolicies(c *cluster, p *pool) {
	takes := time.Duration(a.switches.UpgradeTakes)
	for _, u := range p.policies {
		switch elapsed := time.Since(u.setsOff); {
		case u.setsOff.IsZero() || !u.open():
		case elapsed < takes/2:
			u.State.Value = "scheduled"
		case elapsed < takes || a.held(p, u.setsOff.Add(takes)):
			u.State.Value = "started"
		case u.failure != "":
			u.State.Value, u.State.Description = "failed", u.failure
		default:
			u.State.Value, p.Hosted.Version = "completed", c.versionLink(u.Version, c.ChannelGroup)
		}
	}
	if a.switches.ForgetUpgrades {
		p.policies = slices.DeleteFunc(p.policies, func(u *policy) bool { return u.State.Value == "completed" })
	}
}

func (a *API) inPolicy(handle func(*http.Request, *pool, *policy) reply) handler {
	return a.inPool(true, func(r *http.Request, _ *cluster, p *pool) reply {
		i := slices.IndexFunc(p.policies, func(u *policy) bool { return u.ID == r.PathValue("policy") })
		switch {
		case i < 0:
			return fail(http.StatusNotFound, "Upgrade policy '%s' not found", r.PathValue("policy"))
		case r.Method != http.MethodGet && !p.policies[i].waiting():
			return fail(http.StatusBadRequest, "An upgrade policy in state '%s' can't be changed", p.policies[i].State.Value)
		}
		return handle(r, p, p.policies[i])
	})
}

func (a *API) listPolicies(r *http.Request, _ *cluster, p *pool) reply {
	return page(a, r, "NodePoolUpgradePolicyList", p.listPolicies())
}

func (*API) getPolicy(_ *http.Request, _ *pool, u *policy) reply { return ok(u.Policy) }

func (*API) patchPolicy(r *http.Request, _ *pool, u *policy) reply {
	var patch struct {
		Link
		NextRun string `json:"next_run"`
	}
	if err := decode(r, &patch); err != nil {
		return refuse(err)
	}
	if err := checkNextRun(patch.NextRun); err != nil {
		return refuse(err)
	}
	u.runAt(patch.NextRun)
	return ok(u.Policy)
}

func (*API) deletePolicy(_ *http.Request, p *pool, u *policy) reply {
	p.policies = slices.DeleteFunc(p.policies, func(other *policy) bool { return other == u })
	return reply{status: http.StatusNoContent}
}

func checkNextRun(text string) error {
	at, err := time.Parse(time.RFC3339, text)
	return rule(err == nil && time.Until(at) >= 5*time.Minute && at.Before(time.Now().AddDate(0, 6, 0)), "'next_run' must be from 5 minutes to 6 months ahead")
}

func (a *API) createPolicy(r *http.Request, c *cluster, p *pool) reply {
	var asked Policy
	if err := decode(r, &asked); err != nil {
		return refuse(err)
	}
	if asked.Kind == "NodePoolUpgradePolicy" && asked.ScheduleType == "automatic" {
		return a.createSchedule(c, p, asked)
	}
	if err := cmp.Or(
		rule(asked.Kind == "NodePoolUpgradePolicy" && asked.ScheduleType == "manual", "The body must be a NodePoolUpgradePolicy with a manual or automatic schedule"),
		checkNextRun(asked.NextRun),
		rule(slices.Contains(p.Hosted.Version.AvailableUpgrades, asked.Version) && asked.Version != classicOnly, "Version '%s' is not an available upgrade", asked.Version),
		rule(!c.newer(asked.Version, c.Version), "Node pool version '%s' must not be greater than Control Plane version '%s'", asked.Version, c.Version),
		rule(!slices.ContainsFunc(p.policies, (*policy).open), "The node pool already has an upgrade policy"),
	); err != nil {
		return refuse(err)
	}
	missing := slices.DeleteFunc(slices.Clone(a.gates), func(g Gate) bool {
		return !strings.HasPrefix(asked.Version, g.VersionPrefix) || slices.Contains(c.agreed, g.ID)
	})
	if len(missing) > 0 {
		return reply{http.StatusBadRequest, apiError{Reason: "There are missing version gate agreements for this cluster. See details.", Details: missing}}
	}
	if r.URL.Query().Get("dryRun") == "true" {
		return reply{status: http.StatusNoContent}
	}

	u := a.newPolicy(c, p, asked.Version, asked.NextRun)
	u.State.Value = "pending"
	u.runAt(asked.NextRun)
	if reason, fails := a.server.TakeFailure(System, p.Hosted.ID); fails {
		u.failure = reason
	}
	p.policies = append(p.policies, u)
	return reply{http.StatusCreated, u.Policy}
}

func showAgreement(gate string) agreement {
	return agreement{Link: Link{Kind: "VersionGateAgreement", ID: "agreed-" + gate}, Gate: Link{Kind: "VersionGate", ID: gate}}
}

func (a *API) listAgreements(r *http.Request, c *cluster) reply {
	var all []agreement
	for _, gate := range c.agreed {
		all = append(all, showAgreement(gate))
	}
	return page(a, r, "VersionGateAgreementList", all)
}

func (a *API) agree(r *http.Request, c *cluster) reply {
	var asked agreement
	if err := decode(r, &asked); err != nil {
		return refuse(err)
	}
	if err := cmp.Or(
		rule(slices.ContainsFunc(a.gates, func(g Gate) bool { return g.ID == asked.Gate.ID }), "Version gate '%s' not found", asked.Gate.ID),
		rule(!slices.Contains(c.agreed, asked.Gate.ID), "Version gate '%s' is already agreed to", asked.Gate.ID),
	); err != nil {
		return refuse(err)
	}
	c.agreed = append(c.agreed, asked.Gate.ID)
	return reply{http.StatusCreated, showAgreement(asked.Gate.ID)}
}
