package main

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ocm"
)

func init() { registered = append(registered, func(server *sim.Server) { ocm.New(server).Seed() }) }
