package rosa

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

const classicMaxName, hostedMaxName = 30, 15

var (
	taintEffects           = attr.Choice{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	metadataModes          = attr.Choice{ocm.DefaultMetadataTokens, "required"}
	reservationPreferences = attr.Choice{ocm.ReservationNone, ocm.ReservationOpen, ocm.ReservationOnly}
	imageTypes             = attr.Choice{ocm.DefaultImageType, "Windows"}
)

var isPoolName = pattern(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

func poolName(maxLength int) func(string) (string, error) {
	return func(text string) (string, error) {
		if len(text) > maxLength || !isPoolName(text) {
			return "", fmt.Errorf("must be at most %d lower-case letters, digits and hyphens, with a letter first and no hyphen last, not %q", maxLength, text)
		}
		return text, nil
	}
}

// parseID accepts what could identify a cluster, subnet or the like, and stand in an import ID.
func parseID(text string) (string, error) {
	if _, err := attr.ParseName(text); err != nil || strings.Contains(text, ",") || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", fmt.Errorf(`must be one identifier, not blank and with no space, newline, "," or "/" in it, not %q`, text)
	}
	return text, nil
}

// share is a number of nodes or a percentage of them. Zero has no unit.
type share struct {
	amount  int64
	percent bool
}

func parseShare(text string) (share, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	amount, err := attr.ParseCount(number)
	if err != nil || (percent && amount > 100) {
		return share{}, fmt.Errorf(`must be a number of nodes, or a percentage from "0%%" to "100%%", not %q`, text)
	}
	return share{amount, percent && amount > 0}, nil
}

func (s share) String() string {
	if s.percent {
		return strconv.FormatInt(s.amount, 10) + "%"
	}
	return strconv.FormatInt(s.amount, 10)
}
