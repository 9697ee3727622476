// Package claudie is the client of Claudie's objects on its management cluster.
package claudie

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

// ErrNoClaudie says that the cluster does not serve InputManifests.
var ErrNoClaudie = errors.New("this cluster has no InputManifest CRD, so Claudie is not installed on it")

// Client talks to one Claudie.
type Client struct {
	cluster   *kube.Client
	manifests *client.ListCache[string, *InputManifest]
}

// New returns a client over a connection to the management cluster.
func New(cluster *kube.Client) *Client {
	c := &Client{cluster: cluster}
	c.manifests = client.NewListCache(c.listNamespace, c.readInputManifest)
	return c
}

func manifestRef(namespace, name string) kube.Ref {
	return kube.Ref{APIVersion: APIVersion, Resource: "inputmanifests", Namespace: namespace, Name: name}
}

// GetInputManifest reads a manifest. The result is shared: do not edit it.
func (c *Client) GetInputManifest(ctx context.Context, namespace, name string, fresh client.Freshness) (*InputManifest, error) {
	return c.manifests.Get(ctx, namespace, name, fresh)
}

func (c *Client) readInputManifest(ctx context.Context, namespace, name string) (*InputManifest, error) {
	return asManifest(kube.Get[InputManifest](ctx, c.cluster, manifestRef(namespace, name)))
}

func (c *Client) listNamespace(ctx context.Context, namespace string) (client.Listing[*InputManifest], error) {
	items, calls, err := kube.List[InputManifest](ctx, c.cluster, manifestRef(namespace, ""), nil, client.ResendNever)
	listing := client.Listing[*InputManifest]{Items: map[string]*InputManifest{}, Calls: calls}
	for _, m := range items {
		listing.Items[m.Metadata.Name] = &m
	}
	return listing, err
}

// ListInputManifests returns the manifests of every namespace.
func (c *Client) ListInputManifests(ctx context.Context) ([]InputManifest, error) {
	items, _, err := kube.List[InputManifest](ctx, c.cluster, manifestRef("", ""), nil, client.ResendAlways)
	return items, explain(err)
}

// LacksNamespace reports whether the cluster says that there is none of that name. A login that may not ask gets false.
func (c *Client) LacksNamespace(ctx context.Context, name string) bool {
	_, err := kube.Get[struct{}](ctx, c.cluster, kube.Ref{APIVersion: "v1", Resource: "namespaces", Name: name})
	return errors.Is(err, client.ErrNotFound)
}

// Warnings returns the Warning Events of a manifest.
func (c *Client) Warnings(ctx context.Context, m *InputManifest) ([]kube.Event, error) {
	return c.cluster.Warnings(ctx, m.Metadata)
}

// Secret is a Secret with its values decoded.
type Secret struct {
	Metadata kube.Metadata     `json:"metadata"`
	Data     map[string][]byte `json:"data"`
}

// KubeconfigSecrets returns the Secrets in Claudie's own namespace that hold
// the kubeconfig of one cluster of a manifest.
func (c *Client) KubeconfigSecrets(ctx context.Context, claudieNamespace, namespace, name, cluster string) ([]Secret, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{
		"claudie.io/output": "kubeconfig", "claudie.io/project": namespace + "-" + name, "claudie.io/cluster": cluster,
	})
	if err != nil {
		return nil, fmt.Errorf("no Secret can be labelled with these names: %w", err)
	}
	secrets, _, err := kube.List[Secret](ctx, c.cluster, kube.Ref{APIVersion: "v1", Resource: "secrets", Namespace: claudieNamespace},
		url.Values{"labelSelector": {selector.String()}}, client.ResendAlways)
	return secrets, err
}

func asManifest(m InputManifest, err error) (*InputManifest, error) {
	if err != nil {
		return nil, explain(err)
	}
	if m.Metadata.UID == "" {
		return nil, errors.New("the reply is not an InputManifest; check the host")
	}
	return &m, nil
}

// unknownField matches the refusal of an apply and that of a merge patch.
var unknownField = regexp.MustCompile(`\.(spec\S*): field not declared in schema|unknown field "(spec[^"]*)"`)

// explain says what a failure means for Claudie.
func explain(err error) error {
	var failure *client.APIError
	if kube.NotServed(err) {
		return ErrNoClaudie
	}
	if !errors.As(err, &failure) {
		return err
	}
	var fields []string
	for _, match := range unknownField.FindAllStringSubmatch(failure.Message, -1) {
		fields = append(fields, match[1]+match[2])
	}
	if len(fields) == 0 {
		return err
	}
	return fmt.Errorf("the installed Claudie lacks the field %s; remove it or change Claudie's version (HTTP %d)", strings.Join(fields, " and "), failure.Status)
}
