package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// load merges the files itself: clientcmd would skip a missing one, and so
// might pick another cluster, and its errors quote credentials.
func (c Config) load() (*api.Config, error) {
	if len(c.Kubeconfig) > 0 {
		file, err := parseKubeconfig(client.DecodeText(c.Kubeconfig))
		if err != nil {
			return nil, fmt.Errorf("the kubeconfig cannot be read: %w", err)
		}
		return file, nil
	}
	merged := api.NewConfig()
	for i, path := range c.Paths {
		file, err := readKubeconfig(path)
		if err != nil {
			setting := cmp.Or(c.PathsSetting, "the setting")
			if len(c.Paths) > 1 {
				setting = fmt.Sprintf("entry %d of %s", i+1, setting)
			}
			return nil, fmt.Errorf("the kubeconfig cannot be read: %s %w", setting, err)
		}
		merged.CurrentContext = cmp.Or(merged.CurrentContext, file.CurrentContext)
		addMissing(merged.Clusters, file.Clusters)
		addMissing(merged.AuthInfos, file.AuthInfos)
		addMissing(merged.Contexts, file.Contexts)
	}
	return merged, nil
}

func addMissing[T any](into, from map[string]*T) {
	for name, entry := range from {
		into[name] = cmp.Or(into[name], entry)
	}
}

func readKubeconfig(path string) (*api.Config, error) {
	text, err := client.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(client.ExpandHome(path)); err != nil {
		return nil, err
	}
	file, err := parseKubeconfig(text)
	if err != nil {
		return nil, fmt.Errorf("names %q: %w", path, err)
	}
	for _, user := range file.AuthInfos {
		user.LocationOfOrigin = path
	}
	references := clientcmd.GetConfigFileReferences(file)
	for _, reference := range references {
		*reference = client.ExpandHome(*reference)
	}
	return file, clientcmd.ResolvePaths(references, filepath.Dir(path))
}

var (
	duplicateName = regexp.MustCompile(`\[\]Named(Cluster|AuthInfo|Context|Extension) into \S+ duplicate name ("[^"]*") in list`)
	brokenLine    = regexp.MustCompile(`yaml: line (\d+):`)
)

// parseKubeconfig words the cause itself, because the parser's error can quote the whole file.
func parseKubeconfig(text []byte) (*api.Config, error) {
	if len(text) > client.MaxFileBytes {
		return nil, client.ErrFileTooLarge
	}
	if growsPastLimit(text) {
		return nil, fmt.Errorf("with its YAML aliases written out, %w", client.ErrFileTooLarge)
	}
	file, err := clientcmd.Load(text)
	if err == nil {
		return file, nil
	}
	if match := duplicateName.FindStringSubmatch(err.Error()); match != nil {
		entry := strings.ToLower(strings.Replace(match[1], "AuthInfo", "user", 1))
		return nil, fmt.Errorf("it has two %ss named %s; remove or rename the duplicate", entry, match[2])
	}
	if match := brokenLine.FindStringSubmatch(err.Error()); match != nil {
		return nil, fmt.Errorf("it is not valid YAML near line %s", match[1])
	}
	if strings.Contains(err.Error(), "illegal base64 data") {
		return nil, errors.New("one of its fields that end in -data is not base64")
	}
	return nil, errors.New("it is not the YAML or JSON of a kubeconfig, or a field has the wrong type; if it is base64, decode it first")
}

// growsPastLimit comes before clientcmd, which copies out each alias. That also reports a text that is not YAML.
func growsPastLimit(text []byte) bool {
	var document yaml.Node
	if !bytes.ContainsRune(text, '&') || yaml.Unmarshal(text, &document) != nil {
		return false
	}
	left := client.MaxFileBytes
	for pending := []*yaml.Node{&document}; len(pending) > 0 && left >= 0; {
		node := pending[len(pending)-1]
		pending = append(pending[:len(pending)-1], node.Content...)
		if node.Alias != nil {
			pending = append(pending, node.Alias)
		}
		left -= len(node.Value) + len(node.Content)
	}
	return left < 0
}

// chosen names the cluster and the user that will be used.
func (c Config) chosen(file *api.Config) (cluster, user string) {
	context := cmp.Or(file.Contexts[cmp.Or(c.Context, file.CurrentContext)], &api.Context{})
	return cmp.Or(c.Cluster, context.Cluster), cmp.Or(c.User, context.AuthInfo)
}

// prepareCluster reads the cluster's CA file, and finds the faults for which clientcmd would quote a secret.
func (c Config) prepareCluster(cluster *api.Cluster) (err error) {
	if c.ProxyURL == "" && cluster.ProxyURL != "" {
		if err := CheckProxyURL(cluster.ProxyURL); err != nil {
			return fmt.Errorf("the kubeconfig's proxy-url %w", err)
		}
	}
	overridden := c.CACertificate+c.CAFile != "" || (c.Insecure != nil && *c.Insecure)
	if overridden {
		return nil
	}
	if cluster.CertificateAuthority != "" && len(cluster.CertificateAuthorityData) > 0 {
		return errors.New("the kubeconfig's cluster has both certificate-authority and certificate-authority-data; keep one")
	}
	cluster.CertificateAuthorityData, err = dataOrFile("certificate-authority", cluster.CertificateAuthorityData, cluster.CertificateAuthority)
	cluster.CertificateAuthority = ""
	return err
}

// checkUserFiles comes before clientcmd, which would quote a key that stands in a path's place.
func checkUserFiles(user *api.AuthInfo) error {
	_, tokenErr := dataOrFile("tokenFile", nil, user.TokenFile)
	if user.ClientCertificate == "" && len(user.ClientCertificateData) == 0 {
		return tokenErr
	}
	_, certErr := dataOrFile("client-certificate", nil, user.ClientCertificate)
	_, keyErr := dataOrFile("client-key", nil, user.ClientKey)
	return errors.Join(tokenErr, certErr, keyErr)
}

// dataOrFile gives the text of a field that a kubeconfig holds inline or names by path.
func dataOrFile(field string, data []byte, path string) ([]byte, error) {
	if path == "" {
		return client.DecodeText(data), nil
	}
	text, err := client.ReadFile(path)
	if err != nil {
		// Once joined to the kubeconfig's folder, a secret pasted here would look like a path, and be quoted.
		return nil, fmt.Errorf("the kubeconfig's %s must be the path of a readable file: %w", field, errors.Unwrap(err))
	}
	return text, nil
}

// CheckProxyURL does not repeat the URL, which may hold a password. The error follows the name of the setting.
func CheckProxyURL(text string) error {
	if proxy, err := url.Parse(text); err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme) {
		return errors.New("must be a URL that starts with http://, https:// or socks5://")
	}
	return nil
}
