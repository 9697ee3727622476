package pf9

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// The account's one user and region, and the start of every token.
const (
	Username    = "demo@example.com"
	Password    = "sim-pf9-password"
	Region      = "RegionOne"
	TokenPrefix = "gAAAAAsim"
)

// Project is a Keystone project.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Service is the project that every account has.
var Service = Project{ID: "5e41ce00000040008000000000000001", Name: "service"}

type token struct {
	project string
	expires time.Time
}

// AddProject gives the user another project.
func (a *API) AddProject(name string) Project {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := Project{ID: fmt.Sprintf("5e41ce00000040008000%012d", len(a.projects)+1), Name: name}
	a.projects = append(a.projects, p)
	return p
}

// ExpireTokens implements [sim.System].
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.tokens)
}

type named struct {
	Name   string `json:"name"`
	Domain struct {
		ID string `json:"id"`
	} `json:"domain"`
}

func (n named) is(name string) bool { return n.Name == name && n.Domain.ID == "default" }

func (a *API) login(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var body struct {
		Auth struct {
			Identity struct {
				Methods  []string `json:"methods"`
				Password struct {
					User struct {
						named
						Password string `json:"password"`
					} `json:"user"`
				} `json:"password"`
			} `json:"identity"`
			Scope struct {
				Project struct {
					named
					ID string `json:"id"`
				} `json:"project"`
			} `json:"scope"`
		} `json:"auth"`
	}
	if err := decode(r, &body); err != nil {
		a.write(w, r, refuse("%s", err))
		return
	}
	identity, scope := body.Auth.Identity, body.Auth.Scope.Project
	i := slices.IndexFunc(a.projects, func(p Project) bool { return scope.ID == p.ID || scope.is(p.Name) })
	if user := identity.Password.User; i < 0 || !slices.Contains(identity.Methods, "password") || !user.is(Username) || user.Password != Password {
		a.write(w, r, fail(http.StatusUnauthorized, "the login was refused"))
		return
	}

	const stamp = "2006-01-02T15:04:05.000000Z"
	now, text := time.Now().UTC(), TokenPrefix+rand.Text()
	t := token{project: a.projects[i].ID, expires: now.Add(time.Duration(a.switches.TokenLifetime))}
	a.tokens[text] = t
	grant := Fields{
		"project": a.projects[i], "user": Fields{"id": "u1", "name": Username},
		"issued_at": now.Format(stamp), "expires_at": t.expires.Format(stamp),
	}
	if !r.URL.Query().Has("nocatalog") {
		grant["catalog"] = a.catalog(r)
	}
	w.Header().Set("X-Subject-Token", text)
	sim.WriteJSON(w, http.StatusCreated, Fields{"token": grant})
}

// catalog also has a region and interfaces that lead nowhere, so that a careless look-up fails.
func (a *API) catalog(r *http.Request) []Fields {
	root := a.server.PlainURL
	if r.TLS != nil {
		root = a.server.URL
	}
	entry := func(name, face, path string) Fields {
		endpoint := func(region, face, path string) Fields {
			return Fields{"region": region, "region_id": region, "interface": face, "url": root + path}
		}
		return Fields{"name": name, "type": name, "endpoints": []Fields{
			endpoint("Infra", face, "/infra"+path), endpoint(Region, "public", "/public"+path), endpoint(Region, face, path),
		}}
	}
	all := []Fields{entry("keystone", "admin", "/keystone/v3")}
	if a.switches.NoCatalog {
		return all
	}
	return append(all, entry("qbert", "admin", "/qbert/v3"), entry("resmgr", "internal", "/resmgr"))
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: default
clusters:
  - name: %[1]q
    cluster:
      server: %[2]s
      certificate-authority-data: %[3]s
contexts:
  - name: default
    context:
      cluster: %[1]q
      namespace: default
      user: %[4]s
users:
  - name: %[4]s
    user:
      %[5]s
`

func (a *API) getKubeconfig(c *call) reply {
	user := "token: __INSERT_BEARER_TOKEN_HERE__"
	certificate := base64.StdEncoding.EncodeToString(a.server.Identity.CertPEM)
	if c.URL.Query().Get("force_cert_auth") == "true" {
		user = fmt.Sprintf("client-certificate-data: %s\n      client-key-data: %s", certificate, base64.StdEncoding.EncodeToString(a.server.Identity.KeyPEM))
	}
	server := cmp.Or(a.server.ClusterURL(System, c.cluster.id), "https://"+a.masterIP(c.cluster))
	return ok(fmt.Sprintf(kubeconfig, c.cluster.name(), server, certificate, Username, user))
}
