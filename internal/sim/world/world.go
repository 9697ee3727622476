// Package world mounts every simulated API, as the fleetpool-sim command serves them.
package world

import (
	"fmt"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/checks"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/workload"
)

// World is the five systems on one server.
type World struct {
	TMC  *tmc.API
	ROSA *ocm.API
	EC2  *ec2.API
	PF9  *pf9.API
	Kube *kube.API
	// Workload is the cluster that their machines join.
	Workload *workload.API
	// Checks tell how its apps are doing.
	Checks *checks.API
}

// Mount adds each system, with something in it to attach to.
func Mount(server *sim.Server) (World, error) {
	w := World{TMC: tmc.New(server), ROSA: ocm.New(server), EC2: ec2.New(server), PF9: pf9.New(server)}
	var err error
	if w.Kube, err = kube.Mount(server); err != nil {
		return w, fmt.Errorf("writing the kubeconfig: %w", err)
	}
	if w.Workload, err = workload.Mount(server); err != nil {
		return w, fmt.Errorf("starting the workload cluster: %w", err)
	}
	w.Checks = checks.Mount(server, w.Workload.Reports)
	w.TMC.Seed()
	w.ROSA.Seed()
	w.EC2.Seed()
	w.PF9.Seed()
	w.Kube.Seed()
	return w, nil
}
