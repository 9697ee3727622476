package claudie

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/marks"
)

const (
	// The CRD allows 32, and the operator then fails on more than this.
	maxProviderName    = 15
	maxAnnotationBytes = 256 << 10
)

// Each is the union of Claudie's releases.
var (
	providerTypes = []string{"aws", "azure", "cloudflare", "cloudrift", "exoscale", "gcp", "genesiscloud", "hetzner", "hetznerdns", "oci", "openstack", "ovh", "verda"}
	dnsTypes      = []string{"aws", "azure", "cloudflare", "exoscale", "gcp", "hetzner", "hetznerdns", "oci", "ovh"}
	dnsOnlyTypes  = []string{"cloudflare", "hetznerdns"}
	taintEffects  = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	proxyModes    = []string{"on", "off", "default"}
	protocols     = []string{"tcp", "udp"}
)

// semanticVersion captures the major version.
var semanticVersion = regexp.MustCompile(`^v?(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)

// checker gathers every broken rule of a manifest. It draws no conclusion from
// an unknown value: Terraform validates again at apply.
type checker struct {
	diags                             diag.Diagnostics
	providers, pools, clusters, roles *index
	// static tells a static pool from a dynamic one, by name.
	static map[string]bool
	// used holds the pools that something runs on, and control those of a control plane.
	used, control *index
	// members holds the pools of each cluster.
	members map[string]*index
}

// CheckManifest applies the rules that hold on every Claudie release.
func CheckManifest(config attr.Config) diag.Diagnostics {
	if !validates(config) {
		return nil
	}
	k := &checker{static: map[string]bool{}, used: newIndex(), control: newIndex(), members: map[string]*index{}}
	k.checkMetadata(config.Block(metadataKey))
	spec := config.Block(specKey)
	k.checkProviders(spec.Attr("providers"))
	k.checkPools(spec.Block("node_pools"))
	clusters := spec.Block("kubernetes").Attr("clusters")
	k.checkClusters(clusters)
	k.checkBalancers(spec.Block("load_balancers"))
	k.checkPoolsAreUsed()
	if clusters.Known() && len(clusters.Items()) == 0 {
		k.diags = append(k.diags, config.Attr(specKey).Warnf("has no Kubernetes cluster, so Claudie builds nothing and destroys what it built for this manifest")...)
	}
	return k.diags
}

func validates(config attr.Config) bool {
	setting := config.Attr(validateKey)
	return setting.Known() && (!setting.IsSet() || setting.Bool())
}

// index finds things by name.
type index struct {
	byName map[string]attr.Config
	names  []string
	// open is set when an unknown value may add names.
	open bool
}

func newIndex() *index { return &index{byName: map[string]attr.Config{}} }

// add records what has the name, unless something else had it first.
func (x *index) add(name, what attr.Config) (first attr.Config, taken bool) {
	x.open = x.open || !name.Known()
	if first, taken = x.byName[name.String()]; !taken && name.String() != "" {
		x.byName[name.String()], x.names = what, append(x.names, name.String())
	}
	return first, taken
}

func (x *index) addAll(names attr.Config) {
	x.open = x.open || !names.Known()
	for _, name := range names.Items() {
		x.add(name, name)
	}
}

// lacks reports whether the name is certain to be absent.
func (x *index) lacks(name attr.Config) bool {
	_, found := x.byName[name.String()]
	return name.IsSet() && !found && !x.open
}

func (k *checker) errorf(at attr.Config, format string, args ...any) {
	k.diags = append(k.diags, at.Errorf(format, args...)...)
}

// define indexes named blocks. A limit of 0 means any length.
func (k *checker) define(noun string, limit int, lists ...attr.Config) *index {
	x := newIndex()
	for _, list := range lists {
		x.open = x.open || !list.Known()
		for _, item := range list.Items() {
			name := item.Attr("name")
			k.filled(name)
			if n := utf8.RuneCountInString(name.String()); limit > 0 && n > limit {
				k.errorf(name, "%q has %d characters; a %s's name may have %d", name.String(), n, noun, limit)
			}
			if first, taken := x.add(name, item); taken {
				k.errorf(name, "repeats the %s name %q of %s", noun, name.String(), first.Name())
			}
		}
	}
	return x
}

// refer checks that a name is defined, and returns its block if that is known.
func (k *checker) refer(name attr.Config, noun string, x *index) (attr.Config, bool) {
	if x.lacks(name) {
		k.errorf(name, "names the %s %q, which is not defined", noun, name.String())
	}
	found, ok := x.byName[name.String()]
	return found, ok
}

// referAll checks a list of names, and returns the first mention of each that is defined.
func (k *checker) referAll(list attr.Config, noun string, x *index) (defined []attr.Config) {
	seen := newIndex()
	for _, name := range list.Items() {
		if _, repeated := seen.add(name, name); repeated {
			k.errorf(name, "lists the %s %q twice", noun, name.String())
		} else if _, ok := k.refer(name, noun, x); ok {
			defined = append(defined, name)
		}
	}
	return defined
}

func (k *checker) filled(values ...attr.Config) {
	for _, value := range values {
		if value.Known() && strings.TrimSpace(value.String()) == "" {
			k.errorf(value, "must not be empty")
		}
	}
}

func (k *checker) hasItems(list attr.Config, noun string) {
	if list.IsSet() && list.Value().LengthInt() == 0 {
		k.errorf(list, "must list at least one %s", noun)
	}
}

func (k *checker) oneOf(value attr.Config, allowed []string) {
	if value.IsSet() && !slices.Contains(allowed, value.String()) {
		k.errorf(value, "must be one of %s, not %q", strings.Join(allowed, ", "), value.String())
	}
}

func (k *checker) between(value attr.Config, least, most int64) {
	if n := whole(value); value.IsSet() && (n < least || n > most) {
		k.errorf(value, "must be from %d to %d, not %d", least, most, n)
	}
}

// syntax applies one of Kubernetes' own checks to text found at a value.
func (k *checker) syntax(at attr.Config, what, text string, check func(string) []string) {
	if problems := check(text); at.IsSet() && len(problems) > 0 {
		k.diags = append(k.diags, at.Errorf("has %q, which is not a valid %s", text, what)...)
		k.diags[len(k.diags)-1].Detail = strings.Join(problems, "; ")
	}
}

func (k *checker) checkMetadata(metadata attr.Config) {
	name, namespace := metadata.Attr("name"), metadata.Attr("namespace")
	k.syntax(name, "object name", name.String(), validation.IsDNS1123Subdomain)
	k.syntax(namespace, "namespace name", namespace.String(), validation.IsDNS1123Label)
	k.checkLabels(metadata)
	if annotations := metadata.Attr("annotations"); slices.Contains(keysOf(annotations), marks.ManifestLastWrite) {
		k.errorf(annotations, "has %s, which the provider sets itself; remove it", marks.ManifestLastWrite)
	}
}

func (k *checker) checkLabels(owner attr.Config) {
	labels, annotations := owner.Attr("labels"), owner.Attr("annotations")
	for _, key := range keysOf(labels) {
		k.syntax(labels, "label key", key, validation.IsQualifiedName)
	}
	for _, value := range labels.Items() {
		k.syntax(value, "label value", value.String(), validation.IsValidLabelValue)
	}
	for _, key := range keysOf(annotations) {
		k.syntax(annotations, "annotation key", key, func(key string) []string { return validation.IsQualifiedName(strings.ToLower(key)) })
	}
	size := 0
	for key, value := range annotations.StringMap() {
		size += len(key) + len(value)
	}
	if size > maxAnnotationBytes {
		k.errorf(annotations, "holds %d bytes; Kubernetes allows %d", size, maxAnnotationBytes)
	}
}

func keysOf(m attr.Config) []string {
	if !m.IsSet() {
		return nil
	}
	return slices.Sorted(maps.Keys(m.Value().AsValueMap()))
}

func (k *checker) checkProviders(providers attr.Config) {
	k.providers = k.define("provider", maxProviderName, providers)
	for _, provider := range providers.Items() {
		k.oneOf(provider.Attr("provider_type"), providerTypes)
		k.checkSecretRef(provider)
		templates, ref := provider.Block("templates"), provider.Block("templates_ref")
		if ref.IsSet() {
			k.filled(ref.Attr("name"))
		}
		if !templates.IsSet() {
			continue
		}
		if ref.IsSet() {
			k.errorf(ref, "conflicts with templates; keep the one that your Claudie has")
		}
		k.filled(templates.Attr("path"))
		repository, tag := templates.Attr("repository"), templates.Attr("tag")
		if u, err := url.Parse(repository.String()); repository.IsSet() && (err != nil || u.Scheme == "") {
			k.errorf(repository, "must be a URL with a scheme, such as https://git.example.com/templates") // It may hold a token.
		}
		if tag.String() != "" && !semanticVersion.MatchString(tag.String()) {
			k.errorf(tag, `must be a semantic version such as "v0.9.0", not %q`, tag.String())
		}
	}
}

func (k *checker) checkSecretRef(owner attr.Config) {
	if ref := owner.Block("secret_ref"); ref.IsSet() {
		k.filled(ref.Attr("name"), ref.Attr("namespace"))
	}
}
