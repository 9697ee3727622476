package ocm

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const (
	// UpgradeLead is how far ahead an upgrade is scheduled unless it is given a time.
	UpgradeLead = 10 * time.Minute
	// MinUpgradeLead is a minute more than OCM's minimum of five, since exactly five is sometimes refused.
	MinUpgradeLead = 6 * time.Minute
	// MaxUpgradeMonths is how far ahead OCM takes an upgrade.
	MaxUpgradeMonths = 6
)

// Upgrade is a hosted pool's upgrade policy.
type Upgrade struct {
	ID           string    `json:"id"`
	Type         string    `json:"upgrade_type"`
	Version      string    `json:"version"`
	NextRun      time.Time `json:"next_run"`
	ScheduleType string    `json:"schedule_type"`
	// Schedule is the cron expression of a recurring upgrade.
	Schedule string `json:"schedule"`
	State    struct {
		Value       string `json:"value"`
		Description string `json:"description"`
	} `json:"state"`
}

// Recurring reports whether it is a schedule, which a cancel would remove for good.
func (u Upgrade) Recurring() bool { return u.ScheduleType == "automatic" }

// Running reports whether it is past being cancelled.
func (u Upgrade) Running() bool { return u.State.Value == "started" || u.State.Value == "delayed" }

// Failed reports whether it ended without upgrading the pool.
func (u Upgrade) Failed() bool { return u.State.Value == "failed" || u.State.Value == "cancelled" }

// Describe gives the state, with the server's explanation if there is one.
func (u Upgrade) Describe() string {
	if u.State.Description != "" {
		return u.State.Value + " (" + u.State.Description + ")"
	}
	return u.State.Value
}

// Gate is something that must be agreed to before an upgrade.
type Gate struct {
	ID string `json:"id"`
	// STSOnly gates concern only the cluster's AWS roles, and need no word from the user.
	STSOnly          bool   `json:"sts_only"`
	Description      string `json:"description"`
	Warning          string `json:"warning_message"`
	DocumentationURL string `json:"documentation_url"`
}

func (r PoolRef) upgradesPath() string { return r.path() + "/upgrade_policies" }

// HostedVersionEnabled reports whether hosted pools may run a version.
func (c *Client) HostedVersionEnabled(ctx context.Context, version, channelGroup string) (bool, error) {
	var reply struct {
		Enabled bool `json:"hosted_control_plane_enabled"`
	}
	err := c.do(ctx, request{method: http.MethodGet, path: client.Path("versions", versionID(version, channelGroup))}, &reply)
	if errors.Is(err, client.ErrNotFound) {
		return false, nil
	}
	return reply.Enabled, err
}

// GetUpgrade reads one upgrade policy.
func (c *Client) GetUpgrade(ctx context.Context, ref PoolRef, id string) (upgrade Upgrade, err error) {
	err = c.do(ctx, request{method: http.MethodGet, path: ref.upgradesPath() + client.Path(id)}, &upgrade)
	return upgrade, err
}

// OpenUpgrades returns the pool's upgrades that have not ended.
func (c *Client) OpenUpgrades(ctx context.Context, ref PoolRef) ([]Upgrade, error) {
	listing, err := list(ctx, c, request{path: ref.upgradesPath()}, func(u Upgrade) string { return u.ID })
	if err != nil {
		return nil, err
	}
	var open []Upgrade
	for _, listed := range byKey(listing.Items) {
		if listed.Type != "NodePool" {
			continue
		}
		// A list need not show the state.
		switch upgrade, err := c.GetUpgrade(ctx, ref, listed.ID); {
		case errors.Is(err, client.ErrNotFound):
		case err != nil:
			return nil, err
		case upgrade.Recurring() || (!upgrade.Failed() && upgrade.State.Value != "completed"):
			open = append(open, upgrade)
		}
	}
	return open, nil
}

// CancelUpgrade deletes an upgrade that has not started.
func (c *Client) CancelUpgrade(ctx context.Context, ref PoolRef, id string) error {
	err := c.whileBusy(ctx, ref.Cluster, ClusterState.passing, func() error {
		return c.do(ctx, request{method: http.MethodDelete, path: ref.upgradesPath() + client.Path(id)}, nil)
	})
	if errors.Is(err, client.ErrNotFound) {
		return nil
	}
	return err
}

func upgradeRequest(ref PoolRef, version string, at time.Time) request {
	if at.IsZero() {
		at = time.Now().Add(UpgradeLead)
	}
	return request{method: http.MethodPost, path: ref.upgradesPath(), body: map[string]string{
		"kind":          "NodePoolUpgradePolicy",
		"schedule_type": "manual",
		"version":       version,
		"next_run":      at.UTC().Format(time.RFC3339),
	}}
}

// MissingGates asks, in a dry run, which gates stand before an upgrade.
func (c *Client) MissingGates(ctx context.Context, ref PoolRef, version string) (gates []Gate, err error) {
	err = c.whileBusy(ctx, ref.Cluster, ClusterState.passing, func() error {
		r := upgradeRequest(ref, version, time.Time{})
		r.query = url.Values{"dryRun": {"true"}}
		err := c.do(ctx, r, nil)
		var failure *client.APIError
		var body struct {
			Details []Gate `json:"details"`
		}
		if refused(err) && errors.As(err, &failure) && json.Unmarshal(failure.Body, &body) == nil && len(body.Details) > 0 && body.Details[0].ID != "" {
			gates = body.Details
			return nil
		}
		return err
	})
	return gates, err
}

type agreement struct {
	Kind string `json:"kind"`
	Gate struct {
		Kind string `json:"kind"`
		ID   string `json:"id"`
	} `json:"version_gate"`
}

// AgreeToGate records the cluster's agreement, unless a sibling pool's upgrade gets there first.
func (c *Client) AgreeToGate(ctx context.Context, cluster, gate string) error {
	path := client.Path("clusters", cluster, "gate_agreements")
	body := agreement{Kind: "VersionGateAgreement"}
	body.Gate.Kind, body.Gate.ID = "VersionGate", gate
	return client.Retry(ctx, client.Uncertain, func() error {
		err := c.do(ctx, request{method: http.MethodPost, path: path, body: body, resend: client.ResendIfRefused}, nil)
		if refused(err) || client.Uncertain(err) {
			agreed, _ := list(ctx, c, request{path: path}, func(a agreement) string { return a.Gate.ID }) // Without it, the write's error stands.
			if _, ok := agreed.Items[gate]; ok {
				return nil
			}
		}
		return err
	})
}

// ScheduleUpgrade creates one upgrade policy, for [UpgradeLead] from now if at is zero.
// The caller has seen that the pool has none open.
func (c *Client) ScheduleUpgrade(ctx context.Context, ref PoolRef, version string, at time.Time) (Upgrade, error) {
	return client.CreateOnce(ctx, client.Create[Upgrade]{
		Send: func(ctx context.Context) (upgrade Upgrade, err error) {
			err = c.whileBusy(ctx, ref.Cluster, ClusterState.passing, func() error {
				r := upgradeRequest(ref, version, at)
				r.resend = client.ResendIfRefused
				return c.do(ctx, r, &upgrade)
			})
			return upgrade, err
		},
		Find: func(ctx context.Context) (Upgrade, error) {
			open, err := c.OpenUpgrades(ctx, ref)
			if err != nil {
				return Upgrade{}, err
			}
			if i := slices.IndexFunc(open, func(u Upgrade) bool { return u.Version == version }); i >= 0 {
				return open[i], nil
			}
			return Upgrade{}, client.ErrNotFound
		},
	})
}
