package main

import (
	"log"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
)

func init() { registered = append(registered, mountKubernetes) }

func mountKubernetes(server *sim.Server) {
	api, err := kube.Mount(server)
	if err != nil {
		// Going on would leave the shell's own KUBE_ variables in force.
		log.Fatalf("fleetpool-sim: writing the kubeconfig: %s", err)
	}
	api.Seed()
}
