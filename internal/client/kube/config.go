package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Config says where a cluster is and who we are there. Nothing is taken from
// KUBECONFIG or ~/.kube/config.
type Config struct {
	// Kubeconfig is the text of a kubeconfig. Without it the files at Paths are
	// merged, and the first to define a name wins.
	Kubeconfig []byte
	Paths      []string
	// PathsSetting is what errors call the argument or variable that gave Paths.
	PathsSetting string
	// Context, User and Cluster pick entries of the kubeconfig by name.
	Context, User, Cluster string

	// These override the kubeconfig's cluster.
	Host, TLSServerName, ProxyURL string
	CACertificate, CAFile         string
	Insecure                      *bool

	// Any of these replaces the credentials of the kubeconfig's user.
	Token, TokenFile             string
	Username, Password           string
	ClientCertificate, ClientKey string
	Exec                         *Exec
}

// Exec is a credential plugin.
type Exec struct {
	APIVersion, Command string
	Args                []string
	Env                 map[string]string
}

func (c Config) resolve() (clientcmd.ClientConfig, *tokenStore, error) {
	file, err := c.load()
	if err != nil {
		return nil, nil, err
	}
	if c.Host == "" && c.Context == "" && c.Cluster == "" && file.CurrentContext == "" {
		return nil, nil, fmt.Errorf("the kubeconfig has no current-context; its contexts are %q", slices.Sorted(maps.Keys(file.Contexts)))
	}
	if c.Token+c.TokenFile+c.Username+c.ClientCertificate != "" || c.Exec != nil {
		// Merged, the file's certificate or token would win over what was asked for.
		for name, user := range file.AuthInfos {
			file.AuthInfos[name] = &api.AuthInfo{
				Impersonate: user.Impersonate, ImpersonateUID: user.ImpersonateUID,
				ImpersonateGroups: user.ImpersonateGroups, ImpersonateUserExtra: user.ImpersonateUserExtra,
			}
		}
	}
	for _, cluster := range file.Clusters {
		if c.Insecure != nil {
			cluster.InsecureSkipTLSVerify = *c.Insecure
		}
	}
	clusterName, userName := c.chosen(file)
	cluster, user := cmp.Or(file.Clusters[clusterName], &api.Cluster{}), cmp.Or(file.AuthInfos[userName], &api.AuthInfo{})
	if err := errors.Join(c.prepareCluster(cluster), checkUserFiles(user)); err != nil {
		return nil, nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, c.Context, c.overrides(), nil), &tokenStore{path: user.LocationOfOrigin, user: userName}, nil
}

func (c Config) overrides() *clientcmd.ConfigOverrides {
	o := &clientcmd.ConfigOverrides{
		CurrentContext: c.Context,
		Context:        api.Context{AuthInfo: c.User, Cluster: c.Cluster},
		ClusterInfo:    api.Cluster{Server: c.Host, TLSServerName: c.TLSServerName, ProxyURL: c.ProxyURL},
		AuthInfo:       api.AuthInfo{Token: c.Token, TokenFile: c.TokenFile, Username: c.Username, Password: c.Password},
	}
	switch {
	case c.Insecure != nil && *c.Insecure:
		o.ClusterInfo.InsecureSkipTLSVerify = true
	case c.CACertificate != "":
		o.ClusterInfo.CertificateAuthorityData = client.DecodeText([]byte(c.CACertificate))
	default:
		o.ClusterInfo.CertificateAuthority = c.CAFile
	}
	if c.ClientCertificate+c.ClientKey != "" {
		o.AuthInfo.ClientCertificateData, o.AuthInfo.ClientKeyData = []byte(c.ClientCertificate), []byte(c.ClientKey)
	}
	if e := c.Exec; e != nil {
		o.AuthInfo.Exec = &api.ExecConfig{APIVersion: e.APIVersion, Command: e.Command, Args: e.Args, InteractiveMode: api.NeverExecInteractiveMode}
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			o.AuthInfo.Exec.Env = append(o.AuthInfo.Exec.Env, api.ExecEnvVar{Name: name, Value: e.Env[name]})
		}
	}
	return o
}
