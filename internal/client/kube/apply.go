package kube

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// discoveryGrace is how long a kind may take to be served after its CRD was applied.
const discoveryGrace = 10 * time.Second

var errUnknownKind = errors.New("the cluster does not serve this kind")

// Object is one object of a manifest.
type Object struct {
	APIVersion, Kind string
	Namespace, Name  string
	// JSON is the whole object.
	JSON []byte
}

func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// ParseManifest splits YAML or JSON documents into objects. It skips empty
// documents and opens a List.
func ParseManifest(manifest []byte) ([]Object, error) {
	var objects []Object
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	for n := 1; ; n++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err == nil {
			objects, err = appendObjects(objects, document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d of the manifest: %w", n, err)
		}
	}
}

func appendObjects(objects []Object, document []byte) (_ []Object, err error) {
	var head *struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name string }
		Items            []json.RawMessage
	}
	switch {
	case json.Unmarshal(document, &head) != nil:
		return nil, errors.New("it is not a Kubernetes object")
	case head == nil:
		return objects, nil
	case strings.HasSuffix(head.Kind, "List") && head.Metadata.Name == "":
		for _, item := range head.Items {
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case head.APIVersion == "" || head.Kind == "" || head.Metadata.Name == "":
		return nil, errors.New("an object needs apiVersion, kind and metadata.name")
	}
	return append(objects, Object{head.APIVersion, head.Kind, head.Metadata.Namespace, head.Metadata.Name, document}), nil
}

// ApplyManifest applies each object in turn. It sends nothing if any document is malformed.
func (c *Client) ApplyManifest(ctx context.Context, manifest []byte) error {
	objects, err := ParseManifest(manifest)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.Apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// Apply creates or updates an object by server-side apply.
func (c *Client) Apply(ctx context.Context, object Object) error {
	ref, err := c.Locate(ctx, object)
	if err == nil {
		_, err = do[discard](ctx, c, applyCall(ref, object.JSON))
	}
	if err != nil {
		return fmt.Errorf("applying %s: %w", object, err)
	}
	return nil
}

type kind struct{ apiVersion, name string }

type servedKind struct {
	Kind       string `json:"kind"`
	Resource   string `json:"name"`
	Namespaced bool   `json:"namespaced"`
}

// Locate finds an object's resource and scope by discovery. A namespaced object
// that names no namespace gets the kubeconfig's, or else default.
func (c *Client) Locate(ctx context.Context, object Object) (Ref, error) {
	var served servedKind
	started := time.Now()
	pending := func(err error) bool { return errors.Is(err, errUnknownKind) && time.Since(started) < discoveryGrace }
	err := client.Retry(ctx, pending, func() (err error) {
		served, err = c.discover(ctx, kind{object.APIVersion, object.Kind})
		return err
	})
	ref := Ref{APIVersion: object.APIVersion, Resource: served.Resource, Name: object.Name}
	if served.Namespaced {
		ref.Namespace = cmp.Or(object.Namespace, c.namespace)
	}
	return ref, err
}

func (c *Client) discover(ctx context.Context, k kind) (servedKind, error) {
	if served, ok := c.remember(k, nil); ok {
		return served, nil
	}
	version, err := do[struct{ Resources []servedKind }](ctx, c, call{method: http.MethodGet, path: versionPath(k.apiVersion)})
	if err != nil && !NotServed(err) && !errors.Is(err, client.ErrNotFound) {
		return servedKind{}, err
	}
	if served, ok := c.remember(k, version.Resources); ok {
		return served, nil
	}
	return servedKind{}, fmt.Errorf("%w in %s", errUnknownKind, k.apiVersion)
}

// remember stores what discovery found in k's version, and looks k up.
func (c *Client) remember(k kind, found []servedKind) (servedKind, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, served := range found {
		if !strings.Contains(served.Resource, "/") { // A subresource repeats its parent's kind.
			c.kinds[kind{k.apiVersion, served.Kind}] = served
		}
	}
	served, ok := c.kinds[k]
	return served, ok
}
