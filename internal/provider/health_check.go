package provider

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/probe"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/gate"
)

const (
	healthCheckKey = "health_check"

	checkNameKey     = "name"
	checkURLKey      = "url"
	checkQueryKey    = "query"
	checkMinKey      = "min"
	checkMaxKey      = "max"
	checkIntervalKey = "interval"
	checkTokenKey    = "token"
	checkCAKey       = "ca_certificate"

	defaultCheckInterval = "10s"
)

func healthCheckSchema() *schema.Schema {
	return &schema.Schema{
		Type:        schema.TypeList,
		Description: "Tells whether an app works, for the `rollout_checks` of resources; repeat it for each check. Its token never reaches state.",
		Optional:    true,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			checkNameKey: {Type: schema.TypeString, Required: true, Description: "What `rollout_checks` calls it."},
			checkURLKey: {
				Type: schema.TypeString, Required: true, ValidateDiagFunc: attr.Valid(probe.ParseURL),
				Description: "With `query`, the address of a Prometheus server. Without it, a URL whose GET must answer 2xx. No redirect is followed.",
			},
			checkQueryKey: {
				Type: schema.TypeString, Optional: true,
				Description: "PromQL, whose every series must be within `min` and `max`; one of those is required. No series, NaN or no answer holds a rollout, and never passes.",
			},
			checkMinKey: {Type: schema.TypeFloat, Optional: true, Description: "Lowest value of `query` that passes."},
			checkMaxKey: {Type: schema.TypeFloat, Optional: true, Description: "Highest value of `query` that passes."},
			checkIntervalKey: {
				Type: schema.TypeString, Optional: true, ValidateDiagFunc: attr.ValidOrEmpty(attr.ParseDuration),
				Description: "How often it is asked. Three bad answers in a row fail a rollout. Default `" + defaultCheckInterval + "`.",
			},
			checkTokenKey: {Type: schema.TypeString, Optional: true, Sensitive: true, Description: "Sent as a bearer token."},
			checkCAKey:    {Type: schema.TypeString, Optional: true, Description: "PEM text of the authorities to trust, in place of the system's."},
		}},
	}
}

// healthChecks contacts nothing. A block with a value that is not known yet is judged at apply.
func healthChecks(blocks attr.Config, userAgent string) (named func(string) (gate.Check, error), _ error) {
	checks, someUnknown := map[string]*gate.Check{}, !blocks.Known()
	var errs []error
	for _, block := range blocks.Items() {
		name := strings.TrimSpace(block.Attr(checkNameKey).String())
		switch _, repeated := checks[name]; {
		case !block.Known(), !block.Attr(checkNameKey).Known():
			someUnknown = true
		case name == "":
			errs = append(errs, fmt.Errorf("the name of a %s block cannot be empty", healthCheckKey))
		case repeated:
			errs = append(errs, fmt.Errorf("the provider has more than one %s block named %q", healthCheckKey, name))
		case !block.Value().IsWhollyKnown():
			checks[name] = nil
		default:
			check, err := expandHealthCheck(block, userAgent)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s %q: %w", healthCheckKey, name, err))
			}
			check.Name, checks[name] = name, &check
		}
	}
	return func(name string) (gate.Check, error) {
		switch check, declared := checks[name]; {
		case check != nil:
			return *check, nil
		case declared, someUnknown:
			return gate.Check{}, fmt.Errorf("%s %q %w", healthCheckKey, name, lifecycle.ErrUnknownConfig)
		case len(checks) == 0:
			return gate.Check{}, fmt.Errorf("%q is not known: the provider has no %s block", name, healthCheckKey)
		}
		return gate.Check{}, fmt.Errorf("%q is not known: the provider's %s blocks are named %q", name, healthCheckKey, slices.Sorted(maps.Keys(checks)))
	}, errors.Join(errs...)
}

func expandHealthCheck(block attr.Config, userAgent string) (check gate.Check, _ error) {
	endpoint, err := expandEndpoint(block, userAgent)
	if err != nil {
		return check, err
	}
	var interval time.Duration
	if interval, err = attr.ParseDuration(cmp.Or(strings.TrimSpace(block.Attr(checkIntervalKey).String()), defaultCheckInterval)); err != nil {
		return check, fmt.Errorf("%s %w", checkIntervalKey, err)
	}

	query, lowest, highest := strings.TrimSpace(block.Attr(checkQueryKey).String()), block.Attr(checkMinKey), block.Attr(checkMaxKey)
	bounds, bounded := gate.Bounds{Min: math.Inf(-1), Max: math.Inf(1)}, lowest.IsSet() || highest.IsSet()
	if lowest.IsSet() {
		bounds.Min = lowest.Float()
	}
	if highest.IsSet() {
		bounds.Max = highest.Float()
	}
	switch {
	case query == "" && bounded:
		return check, fmt.Errorf("%s and %s need %s", checkMinKey, checkMaxKey, checkQueryKey)
	case query == "":
		return gate.Check{Interval: interval, Ask: gate.AskURL(endpoint)}, nil
	case !bounded:
		return check, fmt.Errorf("%s needs %s or %s", checkQueryKey, checkMinKey, checkMaxKey)
	case bounds.Min > bounds.Max:
		return check, fmt.Errorf("%s is above %s, so no value could pass", checkMinKey, checkMaxKey)
	}
	return gate.Check{Interval: interval, Ask: gate.AskQuery(endpoint, query, bounds)}, nil
}

func expandEndpoint(block attr.Config, userAgent string) (*probe.Endpoint, error) {
	address, err := probe.ParseURL(block.Attr(checkURLKey).String())
	if err != nil {
		return nil, fmt.Errorf("%s %w", checkURLKey, err)
	}
	token := strings.TrimSpace(string(client.DecodeText([]byte(block.Attr(checkTokenKey).String()))))
	if strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return nil, fmt.Errorf(`%s must be the token alone, with no "Bearer", space or line break in it`, checkTokenKey)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if pem := block.Attr(checkCAKey).String(); strings.TrimSpace(pem) != "" {
		if config.RootCAs, err = client.CertPool([]byte(pem)); err != nil {
			return nil, fmt.Errorf("%s %w", checkCAKey, err)
		}
	}
	return probe.New(address, token, config, userAgent), nil
}
