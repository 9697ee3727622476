package pf9

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// The ways in which a kubeconfig can authenticate.
const (
	AuthToken       = "token"
	AuthPassword    = "password"
	AuthCertificate = "certificate"
)

const placeholder = "__INSERT_BEARER_TOKEN_HERE__"

// plainInYAML matches text that means the same in YAML, quoted or not.
var plainInYAML = regexp.MustCompile(`^[\w+/=.-]+$`)

// Kubeconfig is a cluster's kubeconfig, as text and by context.
type Kubeconfig struct {
	Raw      string
	Contexts []KubeContext
}

// KubeContext is a context with its cluster and user. Certificates and the key are in base64.
type KubeContext struct {
	Name, Cluster, User     string
	Host, CA                string
	Token, Certificate, Key string
	Insecure                bool
}

// Kubeconfig fetches a kubeconfig and puts the credentials in.
func (c *Client) Kubeconfig(ctx context.Context, id, method string) (Kubeconfig, error) {
	resp, err := c.send(ctx, request{
		path:  client.Path("kubeconfig", id),
		query: url.Values{"force_cert_auth": {strconv.FormatBool(method == AuthCertificate)}},
	})
	if err != nil {
		return Kubeconfig{}, err
	}
	bearer := c.home.latest.Load().token
	if method == AuthPassword {
		login, _ := json.Marshal(map[string]string{"username": c.config.Username, "password": c.config.Password}) // Strings always encode.
		bearer = base64.StdEncoding.EncodeToString(login)
	}
	if !plainInYAML.MatchString(bearer) {
		return Kubeconfig{}, errors.New("the Keystone token holds characters that cannot go into a kubeconfig")
	}
	raw := string(resp.Body)
	if method != AuthCertificate {
		raw = strings.ReplaceAll(raw, placeholder, bearer)
	}
	return parseKubeconfig(raw)
}

func parseKubeconfig(raw string) (Kubeconfig, error) {
	type entry struct {
		Name    Scalar            `json:"name"`
		Cluster map[string]Scalar `json:"cluster"`
		Context map[string]Scalar `json:"context"`
		User    map[string]Scalar `json:"user"`
	}
	var file struct {
		Clusters []entry `json:"clusters"`
		Contexts []entry `json:"contexts"`
		Users    []entry `json:"users"`
	}
	if yaml.Unmarshal([]byte(raw), &file) != nil || len(file.Contexts) == 0 {
		return Kubeconfig{}, errors.New("the reply is not a kubeconfig") // The parser's error could quote a secret.
	}
	named := func(entries []entry, name Scalar) entry {
		for _, e := range entries {
			if e.Name == name {
				return e
			}
		}
		return entry{}
	}
	config := Kubeconfig{Raw: raw}
	for _, e := range file.Contexts {
		cluster, user := named(file.Clusters, e.Context["cluster"]).Cluster, named(file.Users, e.Context["user"]).User
		config.Contexts = append(config.Contexts, KubeContext{
			Name: e.Name.String(), Cluster: e.Context["cluster"].String(), User: e.Context["user"].String(),
			Host: cluster["server"].String(), CA: cluster["certificate-authority-data"].String(), Insecure: cluster["insecure-skip-tls-verify"].Bool(),
			Token: strings.TrimPrefix(user["token"].String(), placeholder), Certificate: user["client-certificate-data"].String(), Key: user["client-key-data"].String(),
		})
	}
	return config, nil
}
