// Package rosa holds the machine pools of Red Hat OpenShift Service on AWS, classic and hosted.
//
// The work is in plain functions over a [Spec]: createPool, takeOver and
// updatePool. resource.go only translates to and from the SDK.
package rosa

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/importid"
)

// Spec is a pool as configured, and how to go about writing it.
type Spec struct {
	ocm.Pool
	// MultiZone is a classic pool's multi_availability_zone, if it is set.
	MultiZone *bool
	// UpgradeAt is zero for an upgrade as soon as may be.
	UpgradeAt time.Time
	// Acknowledged is the MAJOR.MINOR whose upgrade gates the user accepts.
	Acknowledged                              string
	WaitForUpgrade, ExternallyScaled, InGroup bool
}

// Seen is the server's copy of a pool, with the cluster that it inherits from.
type Seen struct {
	Cluster *ocm.Cluster
	// Pool is nil after a write that certainly did not land.
	Pool *ocm.Pool
	// Upgrade is the one to the wanted version, while wait_for_upgrade waits for it.
	Upgrade *ocm.Upgrade
}

var idForm = importid.Form{Parts: []string{"CLUSTER_ID", "POOL"}, Separator: ","}

func importID(ref ocm.PoolRef) string { return idForm.Join(ref.Cluster, ref.Name) }

var hostedDefaultName = pattern(`^workers?(-[0-9]+)?$`)

// isDefault reports whether the name is one that only the cluster's installer can give.
func isDefault(ref ocm.PoolRef) bool {
	if ref.Kind == ocm.Hosted {
		return hostedDefaultName(ref.Name)
	}
	return ref.Name == "worker"
}

// pattern compiles on first use, since Terraform starts the provider often.
func pattern(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string) bool { return compiled().MatchString(text) }
}

func joinFields(fields []ocm.Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = string(field)
	}
	return strings.Join(names, ", ")
}
