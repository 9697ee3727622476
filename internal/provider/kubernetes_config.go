package provider

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// serviceAccountDir is where a pod finds its credentials.
const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// connectionBlock is a block that says how to reach a Kubernetes cluster.
type connectionBlock struct {
	attr.Config
	// variables has the variable that each argument falls back to. A workload_cluster block has none.
	variables map[string]string
}

var kubernetesVariables = map[string]string{
	"config_path": "KUBE_CONFIG_PATH", "config_paths": "KUBE_CONFIG_PATHS",
	"config_context": "KUBE_CTX", "config_context_auth_info": "KUBE_CTX_AUTH_INFO", "config_context_cluster": "KUBE_CTX_CLUSTER",
	"host": "KUBE_HOST", "tls_server_name": "KUBE_TLS_SERVER_NAME", "proxy_url": "KUBE_PROXY_URL", "insecure": "KUBE_INSECURE",
	"token": "KUBE_TOKEN", "username": "KUBE_USER", "password": "KUBE_PASSWORD",
	"client_certificate": "KUBE_CLIENT_CERT_DATA", "client_key": "KUBE_CLIENT_KEY_DATA", "cluster_ca_certificate": "KUBE_CLUSTER_CA_CERT_DATA",
}

func (b connectionBlock) text(key string) string { return b.Attr(key).OrEnv(b.variables[key]) }

func (b connectionBlock) variable(key string) string {
	return strings.TrimSpace(os.Getenv(b.variables[key]))
}

// name is what an error calls an argument.
func (b connectionBlock) name(key string) string {
	if variable := b.variables[key]; variable != "" {
		return key + " (or " + variable + ")"
	}
	return key
}

func kubernetesConfig(block attr.Config, accountDir string) (kube.Config, error) {
	config, err := connectionBlock{block, kubernetesVariables}.expand()
	if err != nil || namesCluster(config) {
		return config, err
	}
	return inCluster(config, accountDir)
}

func namesCluster(config kube.Config) bool {
	return config.Host != "" || len(config.Paths) > 0 || len(config.Kubeconfig) > 0
}

func (b connectionBlock) expand() (config kube.Config, err error) {
	config = kube.Config{
		Context:       b.text("config_context"),
		User:          b.text("config_context_auth_info"),
		Cluster:       b.text("config_context_cluster"),
		TLSServerName: b.text("tls_server_name"),
		ProxyURL:      b.text("proxy_url"),
	}
	if err := errors.Join(b.kubeconfig(&config), b.login(&config), b.tls(&config)); err != nil {
		return config, err
	}
	if err := kube.CheckProxyURL(config.ProxyURL); config.ProxyURL != "" && err != nil {
		return config, fmt.Errorf("%s %w", b.name("proxy_url"), err)
	}

	if host := b.text("host"); host != "" {
		endpoint, err := client.ParseEndpoint(host)
		if err != nil {
			return config, fmt.Errorf("%s %w", b.name("host"), err)
		}
		config.Host = endpoint.String()
		if endpoint.Scheme == "http" && hasLogin(config) {
			return config, fmt.Errorf("%s starts with http://, over which no credentials are sent; use https://", b.name("host"))
		}
	}
	return config, nil
}

// kubeconfig lets the text in the block win over paths in the environment.
func (b connectionBlock) kubeconfig(config *kube.Config) (err error) {
	content := b.Attr("config_content").String()
	if strings.TrimSpace(content) == "" {
		config.Paths, config.PathsSetting, err = b.paths()
		return err
	}
	if strings.TrimSpace(b.Attr("config_path").String()) != "" || len(b.Attr("config_paths").Items()) > 0 {
		return errors.New("config_content cannot be combined with config_path or config_paths; keep one")
	}
	config.Kubeconfig = []byte(content)
	return nil
}

func (b connectionBlock) paths() (paths []string, setting string, err error) {
	one, many := strings.TrimSpace(b.Attr("config_path").String()), configStrings(b.Attr("config_paths"))
	both := "config_path and config_paths"
	if one == "" && len(many) == 0 {
		one, many = b.variable("config_path"), filepath.SplitList(b.variable("config_paths"))
		both = "KUBE_CONFIG_PATH and KUBE_CONFIG_PATHS"
	}
	if one != "" && len(many) > 0 {
		return nil, "", fmt.Errorf("%s are both set; keep one", both)
	}
	setting = b.name("config_path")
	if one == "" {
		setting = b.name("config_paths")
	}
	return slices.DeleteFunc(append(many, one), func(path string) bool { return strings.TrimSpace(path) == "" }), setting, nil
}

// login lets a login in the block win over another kind in the environment.
func (b connectionBlock) login(config *kube.Config) error {
	plugin := b.Block("exec")
	inBlock := func(key string) bool { return strings.TrimSpace(b.Attr(key).String()) != "" }
	chosen := plugin.IsSet() || inBlock("token") || inBlock("username") || inBlock("client_certificate")
	if !chosen || inBlock("token") {
		config.Token = b.text("token")
	}
	if !chosen || inBlock("username") {
		config.Username, config.Password = b.text("username"), b.text("password")
	}
	if !chosen || inBlock("client_certificate") {
		config.ClientCertificate, config.ClientKey = b.text("client_certificate"), b.text("client_key")
	}
	if plugin.IsSet() {
		config.Exec = &kube.Exec{
			APIVersion: strings.TrimSpace(plugin.Attr("api_version").String()), Command: strings.TrimSpace(plugin.Attr("command").String()),
			Args: configStrings(plugin.Attr("args")), Env: map[string]string{},
		}
		if env := plugin.Attr("env"); env.IsSet() {
			for name, value := range env.Value().AsValueMap() {
				config.Exec.Env[name] = attr.NewConfig(value).String()
			}
		}
	}
	if (config.ClientCertificate == "") != (config.ClientKey == "") {
		return fmt.Errorf("%s and %s need each other", b.name("client_certificate"), b.name("client_key"))
	}
	return nil
}

func (b connectionBlock) tls(config *kube.Config) error {
	config.CACertificate = b.text("cluster_ca_certificate")
	for _, input := range [][2]string{
		{"cluster_ca_certificate", config.CACertificate}, {"client_certificate", config.ClientCertificate}, {"client_key", config.ClientKey},
	} {
		if input[1] != "" && !strings.Contains(input[1], "-----BEGIN") {
			return fmt.Errorf("%s must be PEM text; use base64decode() on a kubeconfig's value, or file() on a path", b.name(input[0]))
		}
	}
	insecure, err := b.Attr("insecure").BoolOrEnv(b.variables["insecure"])
	if b.Attr("insecure").IsSet() || b.variable("insecure") != "" {
		config.Insecure = &insecure
	}
	return err
}

func hasLogin(config kube.Config) bool {
	return config.Token+config.Username+config.ClientCertificate != "" || config.Exec != nil
}

// inCluster fills in, from the pod's service account, what the user has not set.
func inCluster(config kube.Config, accountDir string) (kube.Config, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" || config.Context+config.User+config.Cluster != "" {
		return config, errors.New("no cluster is named: set config_path (or KUBE_CONFIG_PATH), config_content or host (or KUBE_HOST); KUBECONFIG and ~/.kube/config are not read")
	}
	config.Host, config.CAFile = "https://"+net.JoinHostPort(host, port), filepath.Join(accountDir, "ca.crt")
	if hasLogin(config) {
		return config, nil
	}
	config.TokenFile = filepath.Join(accountDir, "token")
	if _, err := os.Stat(config.TokenFile); err != nil {
		return config, fmt.Errorf("no cluster is named, and this pod has no service account token: %w", err)
	}
	return config, nil
}

func kubernetesInEnvironment(accountDir string) bool {
	if strings.TrimSpace(os.Getenv("KUBE_CONFIG_PATH")+os.Getenv("KUBE_CONFIG_PATHS")+os.Getenv("KUBE_HOST")) != "" {
		return true
	}
	_, err := inCluster(kube.Config{}, accountDir)
	return err == nil
}

func configStrings(list attr.Config) (all []string) {
	for _, item := range list.Items() {
		all = append(all, item.String())
	}
	return all
}
