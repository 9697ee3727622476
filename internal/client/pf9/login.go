package pf9

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Project is a Keystone project, which Platform9 calls a tenant.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// scope is the login to one project.
type scope struct {
	session *client.Session
	latest  atomic.Pointer[grant]
}

// grant is what a login returns.
type grant struct {
	token     string
	Project   Project `json:"project"`
	IssuedAt  string  `json:"issued_at"`
	ExpiresAt string  `json:"expires_at"`
	Catalog   []struct {
		Name      string `json:"name"`
		Type      string `json:"type"`
		Endpoints []struct {
			Interface string `json:"interface"`
			Region    string `json:"region"`
			RegionID  string `json:"region_id"`
			URL       string `json:"url"`
		} `json:"endpoints"`
	} `json:"catalog"`
}

func (c *Client) newScope(tenant string) *scope {
	s := &scope{}
	name := fmt.Sprintf("Platform9 as %q in tenant %q", c.config.Username, tenant)
	s.session = client.NewSession(name, func(ctx context.Context) (client.Credentials, error) {
		g, err := c.login(ctx, tenant)
		if err != nil {
			return client.Credentials{}, err
		}
		s.latest.Store(g)
		return client.Credentials{Header: http.Header{"X-Auth-Token": {g.token}}, Lifetime: g.lifetime()}, nil
	})
	return s
}

func (s *scope) grant(ctx context.Context) (*grant, error) {
	if err := s.session.Login(ctx); err != nil {
		return nil, err
	}
	return s.latest.Load(), nil
}

// scopeOf returns the login to a project. A token is good for one project only.
func (c *Client) scopeOf(ctx context.Context, p Project) (*scope, error) {
	if home, err := c.Project(ctx); err != nil || home.ID == p.ID {
		return c.home, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.others[p.ID] == nil {
		c.others[p.ID] = c.newScope(p.ID)
	}
	return c.others[p.ID], nil
}

var projectID = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)

func (c *Client) login(ctx context.Context, tenant string) (*grant, error) {
	type object = map[string]any
	domain := object{"id": "default"}
	target := object{"name": tenant, "domain": domain}
	if projectID.MatchString(tenant) {
		target = object{"id": strings.ToLower(strings.ReplaceAll(tenant, "-", ""))}
	}
	user := object{"name": c.config.Username, "password": c.config.Password, "domain": domain}
	body, err := json.Marshal(object{"auth": object{
		"identity": object{"methods": []string{"password"}, "password": object{"user": user}},
		"scope":    object{"project": target},
	}})
	if err != nil {
		return nil, err
	}
	resp, err := c.transport.Do(ctx, client.Request{
		Method: http.MethodPost, URL: c.config.AccountURL.String() + "/keystone/v3/auth/tokens",
		Header: jsonHeader(http.MethodPost), Body: body, Secrets: spellings(c.config.Password),
	})
	if hasStatus(err, http.StatusUnauthorized) {
		return nil, fmt.Errorf("%w; check the username, the password and the tenant", err)
	}
	if err != nil {
		return nil, err
	}
	var reply struct {
		Token grant `json:"token"`
	}
	if err := resp.Decode(&reply); err != nil {
		return nil, err
	}
	if reply.Token.token = resp.Header.Get("X-Subject-Token"); reply.Token.token == "" || reply.Token.Project.ID == "" {
		return nil, errors.New("the reply holds no token for a project; check account_url")
	}
	return &reply.Token, nil
}

// lifetime goes by the server's clock alone. Zero, for times that cannot be read, means until a 401.
func (g *grant) lifetime() time.Duration {
	issued, errIssued := time.Parse(time.RFC3339, g.IssuedAt)
	expires, errExpires := time.Parse(time.RFC3339, g.ExpiresAt)
	if errIssued != nil || errExpires != nil {
		return 0
	}
	return max(expires.Sub(issued), 0)
}

var versionSuffix = regexp.MustCompile(`/v\d+$`)

// base is the URL that a service's paths start from.
func (g *grant) base(config Config, s service) (string, error) {
	switch s {
	case qbert:
		root, err := g.endpoint(config, "qbert", "admin")
		return root + client.Path("v4", g.Project.ID), err
	case resmgr:
		root, err := g.endpoint(config, "resmgr", "internal")
		return root + "/v1", err
	default:
		return config.AccountURL.String() + "/keystone/v3", nil
	}
}

// endpoint looks a service up in the region. One that the catalog lacks is on the account's host.
func (g *grant) endpoint(config Config, name, face string) (string, error) {
	var regions []string
	found := ""
	for _, entry := range g.Catalog {
		if entry.Name != name && entry.Type != name {
			continue
		}
		for _, e := range entry.Endpoints {
			region := cmp.Or(e.Region, e.RegionID)
			regions = append(regions, region)
			if strings.EqualFold(region, config.Region) && (found == "" || e.Interface == face) {
				found = e.URL
			}
		}
	}
	if len(regions) == 0 {
		return config.AccountURL.String() + "/" + name, nil
	}
	if found == "" {
		slices.Sort(regions)
		return "", fmt.Errorf("region %q has no %s service; set region (or DU_REGION) to one of %q", config.Region, name, slices.Compact(regions))
	}
	u, err := client.ParseEndpoint(found)
	if err != nil {
		return "", fmt.Errorf("the catalog's URL for %s %w", name, err)
	}
	if u.Scheme == "http" && config.AccountURL.Scheme == "https" {
		return "", fmt.Errorf("the catalog puts %s at %s, and the token is not sent without TLS", name, u)
	}
	return versionSuffix.ReplaceAllString(u.String(), ""), nil
}

// Project returns the configured project.
func (c *Client) Project(ctx context.Context) (Project, error) {
	g, err := c.home.grant(ctx)
	if err != nil {
		return Project{}, err
	}
	return g.Project, nil
}

// Projects returns the projects that the user can log in to.
func (c *Client) Projects(ctx context.Context) ([]Project, error) {
	reply, err := fetch[struct {
		Projects []Project `json:"projects"`
	}](ctx, c, request{service: keystone, path: "/auth/projects"})
	return reply.Projects, err
}
