package pf9

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// offerLags is how many times [Client.Lag] the offers may take to return after other work.
const offerLags = 3

// Version is a role version's four numbers: 1.28.6-pmk.26 is {1, 28, 6, 26}.
type Version [4]int

var versionForm = regexp.MustCompile(`^(\d{1,9})\.(\d{1,9})\.(\d{1,9})-[a-z]+\.(\d{1,9})$`)

// ParseVersion reads a role version.
func ParseVersion(text string) (v Version, ok bool) {
	parts := versionForm.FindStringSubmatch(text)
	if parts == nil {
		return v, false
	}
	for i := range v {
		v[i], _ = strconv.Atoi(parts[i+1]) // Nine digits always fit.
	}
	return v, true
}

// Compare orders versions from old to new.
func (v Version) Compare(other Version) int { return slices.Compare(v[:], other[:]) }

// Versions lists the supported role versions from old to new, which the server does not.
func (c *Client) Versions(ctx context.Context) ([]string, error) {
	type role struct {
		Name  Scalar `json:"roleVersion"`
		Major Scalar `json:"k8sMajorVersion"`
		Minor Scalar `json:"k8sMinorVersion"`
		Patch Scalar `json:"k8sPatchVersion"`
		Build Scalar `json:"pf9PatchVersion"`
	}
	reply, err := fetch[struct {
		Roles []role `json:"roles"`
	}](ctx, c, request{path: "/clusters/supportedRoleVersions"})
	if err != nil {
		return nil, err
	}
	if len(reply.Roles) == 0 {
		return nil, errors.New("the server lists no supported version")
	}
	number := func(r role) Version { return Version{r.Major.Int(), r.Minor.Int(), r.Patch.Int(), r.Build.Int()} }
	slices.SortFunc(reply.Roles, func(a, b role) int { return number(a).Compare(number(b)) })
	var names []string
	for _, r := range reply.Roles {
		names = append(names, r.Name.String())
	}
	return names, nil
}

// Offer is an upgrade that the server would accept now.
type Offer struct{ Type, Version string }

// Offers returns the upgrades on offer, the minor one first. A busy cluster has none.
func (c *Cluster) Offers() []Offer {
	var offers []Offer
	if c.CanUpgrade.Bool() && c.CanMinorUpgrade.Bool() {
		offers = append(offers, Offer{Type: "minor", Version: c.MinorVersion.String()})
	}
	if c.CanUpgrade.Bool() && c.CanPatchUpgrade.Bool() {
		offers = append(offers, Offer{Type: "patch", Version: c.PatchVersion.String()})
	}
	return offers
}

// HasCurrentOffer reports whether the offers were made for the version that the cluster has now.
func (c *Cluster) HasCurrentOffer() bool {
	offers := c.Offers()
	have, _ := ParseVersion(c.KubeRoleVersion.String())
	return len(offers) > 0 && !slices.ContainsFunc(offers, func(o Offer) bool {
		offered, ok := ParseVersion(o.Version)
		return ok && offered.Compare(have) <= 0
	})
}

// OfferOf returns the upgrade that leads to version, or an error that names those on offer.
func (c *Cluster) OfferOf(version string) (Offer, error) {
	var others []string
	for _, offer := range c.Offers() {
		if offer.Version == version {
			return offer, nil
		}
		others = append(others, offer.Version)
	}
	if len(others) == 0 {
		return Offer{}, fmt.Errorf("the server offers no upgrade from %s, so kube_role_version cannot become %s", c.KubeRoleVersion, version)
	}
	return Offer{}, fmt.Errorf("kube_role_version can go from %s only to one of %q, not to %s", c.KubeRoleVersion, others, version)
}

// Upgrade starts an upgrade. A percent of 0 takes the workers one at a time. The request
// names no version, so each try checks that its type still leads to the wanted one.
func (c *Client) Upgrade(ctx context.Context, id, version string, percent int) error {
	body := struct {
		Percent int `json:"batchUpgradePercent,omitempty"`
	}{percent}
	until := time.Now().Add(offerLags * c.Lag)
	return c.change(ctx, id, func() error {
		cluster, err := c.getCluster(ctx, project{}, id)
		if err != nil || cluster.Version() == version {
			return err
		}
		offer, err := cluster.OfferOf(version)
		switch {
		case err == nil:
			until = time.Now().Add(offerLags * c.Lag)
		case cluster.Busy():
			until = time.Now().Add(offerLags * c.Lag)
			return notYet{err}
		case !cluster.HasCurrentOffer() && time.Now().Before(until):
			return notYet{err}
		default:
			return err
		}
		return c.write(ctx, request{
			method: http.MethodPost, path: client.Path("clusters", id, "upgrade"),
			query: url.Values{"type": {offer.Type}}, body: body, resend: client.ResendIfRefused,
		})
	})
}
