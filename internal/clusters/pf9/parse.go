package pf9

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

// parser checks text and returns the spelling that the server uses.
type parser = func(string) (string, error)

// parsers holds the rule of each top-level string that has one. It serves
// validation, diffs and requests alike, so that they cannot disagree.
var parsers = sync.OnceValue(func() map[string]parser {
	return map[string]parser{
		versionKey:                     parseVersion,
		"node_pool_uuid":               parseUUID,
		"container_runtime":            attr.Choice{"containerd", "docker"}.Parse,
		"cpu_manager_policy":           attr.Choice{"none", "static"}.Parse,
		"topology_manager_policy":      attr.Choice{"none", "best-effort", "restricted", "single-numa-node"}.Parse,
		"reserved_cpus":                parseCPUs,
		pluginKey:                      attr.Choice{calico, "flannel"}.Parse,
		containersKey:                  parseCIDR,
		servicesKey:                    parseCIDR,
		vipKey:                         parseIPv4,
		"interface_detection_method":   attr.Choice{"FirstFound", "InterfaceName", "InterfaceReachableIP"}.Parse,
		"calico_ip_ip_mode":            attr.Choice{"Always", "CrossSubnet", "Never"}.Parse,
		"calico_ipv4":                  attr.Choice{"autodetect", "none"}.Parse,
		"calico_ipv6":                  attr.Choice{"autodetect", "none"}.Parse,
		detectionKey:                   parseDetection,
		"calico_ipv6_detection_method": parseDetection,
		"calico_v4_block_size":         prefixLength(32),
		"calico_ipv6_pool_block_size":  prefixLength(128),
		"calico_ipv6_pool_cidr":        parseCIDR,
	}
})

// canonical is an attribute's value in the server's spelling, or as it is if that is not known.
func canonical(key, text string) string {
	if parse := parsers()[key]; parse != nil {
		if parsed, err := parse(text); err == nil {
			return parsed
		}
	}
	return text
}

func tidy(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func parseStorage(text string) (string, error) { return attr.Choice{"local"}.Parse(text) }

var (
	uuidForm     = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	addonForm    = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	cpusForm     = regexp.MustCompile(`^\d+(-\d+)?(,\d+(-\d+)?)*$`)
	intervalForm = regexp.MustCompile(`^(\d{1,6}) ?([hm])$`)
)

func parseUUID(text string) (string, error) {
	id := strings.TrimSuffix(tidy(text), "/")
	if !uuidForm.MatchString(id) {
		return "", fmt.Errorf("must be a UUID such as 0b9c2d1e-3f4a-4b5c-8d6e-7f8091a2b3c4, not %q", text)
	}
	return id, nil
}

// uuid is for text that parseUUID has accepted, or that the server wrote.
func uuid(text string) string { return strings.TrimSuffix(tidy(text), "/") }

func parseClusterName(text string) (string, error) {
	if text == "" || text != strings.TrimSpace(text) {
		return "", fmt.Errorf("must be a name with no space or newline around it, not %q", text)
	}
	return text, nil
}

func parseAddonName(text string) (string, error) {
	if !addonForm.MatchString(tidy(text)) {
		return "", fmt.Errorf("must be the type of an add-on, such as metallb, not %q", text)
	}
	return tidy(text), nil
}

func parseVersion(text string) (string, error) {
	version := strings.TrimPrefix(tidy(text), "v")
	if _, ok := api.ParseVersion(version); !ok {
		return "", fmt.Errorf("must be a role version such as 1.28.6-pmk.26, not %q", text)
	}
	return version, nil
}

func parseCIDR(text string) (string, error) {
	prefix, err := attr.ParseCIDR(text)
	return prefix.String(), err
}

func parseIPv4(text string) (string, error) {
	ip, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil || !ip.Is4() {
		return "", fmt.Errorf("must be an IPv4 address, not %q", text)
	}
	return ip.String(), nil
}

func parseCPUs(text string) (string, error) {
	parts := strings.Split(text, ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if cpus := strings.Join(parts, ","); cpusForm.MatchString(cpus) {
		return cpus, nil
	}
	return "", fmt.Errorf("must be CPU numbers and ranges such as 0-1,8, not %q", text)
}

// parseDetection also takes the methods that Calico has beyond the web console's four.
func parseDetection(text string) (string, error) {
	method, argument, _ := strings.Cut(strings.TrimSpace(text), "=")
	switch method = tidy(method); method {
	case "first-found", "kubernetes-internal-ip":
		if argument == "" {
			return method, nil
		}
	case "can-reach", "interface", "skip-interface", "cidr":
		if argument != "" {
			return method + "=" + strings.TrimSpace(argument), nil
		}
	}
	return "", fmt.Errorf("must be first-found, can-reach=ADDRESS, interface=REGEX or skip-interface=REGEX, not %q", text)
}

func prefixLength(most int) parser {
	return func(text string) (string, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 1 || n > most {
			return "", fmt.Errorf("must be a prefix length from 1 to %d, not %q", most, text)
		}
		return strconv.Itoa(n), nil
	}
}

func parseTimeOfDay(text string) (string, error) {
	t, err := time.Parse("15:04", strings.TrimSpace(text))
	if err != nil {
		return "", fmt.Errorf("must be a 24-hour time such as 02:00 or 23:30, not %q", text)
	}
	return t.Format("15:04"), nil
}

// parseInterval returns minutes, so that 2h and 120m are one value.
func parseInterval(text string) (int, error) {
	if parts := intervalForm.FindStringSubmatch(tidy(text)); parts != nil {
		n, _ := strconv.Atoi(parts[1]) // Six digits always fit.
		if parts[2] == "h" {
			n *= 60
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, fmt.Errorf("must be whole hours or whole minutes above zero, such as 2h or 45m, not %q", text)
}
