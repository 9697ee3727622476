package provider

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// serviceAccountDir is where a pod finds its credentials.
const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

func kubernetesConfig(block attr.Config, accountDir string) (config kube.Config, err error) {
	config = kube.Config{
		Context:       block.Attr("config_context").OrEnv("KUBE_CTX"),
		User:          block.Attr("config_context_auth_info").OrEnv("KUBE_CTX_AUTH_INFO"),
		Cluster:       block.Attr("config_context_cluster").OrEnv("KUBE_CTX_CLUSTER"),
		TLSServerName: block.Attr("tls_server_name").OrEnv("KUBE_TLS_SERVER_NAME"),
		ProxyURL:      block.Attr("proxy_url").OrEnv("KUBE_PROXY_URL"),
	}
	if config.Paths, config.PathsSetting, err = kubeconfigPaths(block); err != nil {
		return config, err
	}
	if err := errors.Join(kubernetesLogin(block, &config), kubernetesTLS(block, &config)); err != nil {
		return config, err
	}
	if err := kube.CheckProxyURL(config.ProxyURL); config.ProxyURL != "" && err != nil {
		return config, fmt.Errorf("proxy_url (or KUBE_PROXY_URL) %w", err)
	}

	if host := block.Attr("host").OrEnv("KUBE_HOST"); host != "" {
		endpoint, err := client.ParseEndpoint(host)
		if err != nil {
			return config, fmt.Errorf("host (or KUBE_HOST) %w", err)
		}
		if config.Host = endpoint.String(); endpoint.Scheme == "http" && hasLogin(config) {
			return config, errors.New("host (or KUBE_HOST) starts with http://, over which no credentials are sent; use https://")
		}
	}
	if config.Host != "" || len(config.Paths) > 0 {
		return config, nil
	}
	return inCluster(config, accountDir)
}

func kubeconfigPaths(block attr.Config) (paths []string, setting string, err error) {
	one, many := strings.TrimSpace(block.Attr("config_path").String()), configStrings(block.Attr("config_paths"))
	both := "config_path and config_paths"
	if one == "" && len(many) == 0 {
		one, many = strings.TrimSpace(os.Getenv("KUBE_CONFIG_PATH")), filepath.SplitList(strings.TrimSpace(os.Getenv("KUBE_CONFIG_PATHS")))
		both = "KUBE_CONFIG_PATH and KUBE_CONFIG_PATHS"
	}
	if one != "" && len(many) > 0 {
		return nil, "", fmt.Errorf("%s are both set; keep one", both)
	}
	if setting = "config_path (or KUBE_CONFIG_PATH)"; one == "" {
		setting = "config_paths (or KUBE_CONFIG_PATHS)"
	}
	return slices.DeleteFunc(append(many, one), func(path string) bool { return strings.TrimSpace(path) == "" }), setting, nil
}

// kubernetesLogin lets a login in the block win over another kind in the environment.
func kubernetesLogin(block attr.Config, config *kube.Config) error {
	plugin := block.Block("exec")
	inBlock := func(key string) bool { return strings.TrimSpace(block.Attr(key).String()) != "" }
	chosen := plugin.IsSet() || inBlock("token") || inBlock("username") || inBlock("client_certificate")
	if !chosen || inBlock("token") {
		config.Token = block.Attr("token").OrEnv("KUBE_TOKEN")
	}
	if !chosen || inBlock("username") {
		config.Username, config.Password = block.Attr("username").OrEnv("KUBE_USER"), block.Attr("password").OrEnv("KUBE_PASSWORD")
	}
	if !chosen || inBlock("client_certificate") {
		config.ClientCertificate = block.Attr("client_certificate").OrEnv("KUBE_CLIENT_CERT_DATA")
		config.ClientKey = block.Attr("client_key").OrEnv("KUBE_CLIENT_KEY_DATA")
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
		return errors.New("client_certificate (or KUBE_CLIENT_CERT_DATA) and client_key (or KUBE_CLIENT_KEY_DATA) need each other")
	}
	return nil
}

func kubernetesTLS(block attr.Config, config *kube.Config) error {
	config.CACertificate = block.Attr("cluster_ca_certificate").OrEnv("KUBE_CLUSTER_CA_CERT_DATA")
	for _, input := range [][2]string{
		{"cluster_ca_certificate (or KUBE_CLUSTER_CA_CERT_DATA)", config.CACertificate},
		{"client_certificate (or KUBE_CLIENT_CERT_DATA)", config.ClientCertificate},
		{"client_key (or KUBE_CLIENT_KEY_DATA)", config.ClientKey},
	} {
		if input[1] != "" && !strings.Contains(input[1], "-----BEGIN") {
			return fmt.Errorf("%s must be PEM text; use base64decode() on a kubeconfig's value, or file() on a path", input[0])
		}
	}
	insecure, err := block.Attr("insecure").BoolOrEnv("KUBE_INSECURE")
	if block.Attr("insecure").IsSet() || strings.TrimSpace(os.Getenv("KUBE_INSECURE")) != "" {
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
		return config, errors.New("no cluster is named: set config_path (or KUBE_CONFIG_PATH) or host (or KUBE_HOST); KUBECONFIG and ~/.kube/config are not read")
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
