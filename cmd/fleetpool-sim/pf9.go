package main

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
)

func init() {
	registered = append(registered, func(server *sim.Server) { pf9.New(server).Seed() })
}
