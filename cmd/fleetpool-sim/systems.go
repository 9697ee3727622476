package main

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
)

// mountSystems adds each API, with something in it to attach to.
func mountSystems(server *sim.Server) {
	tmc.New(server).Seed()
	for _, mount := range registered {
		mount(server)
	}
}

// registered holds the systems whose files add themselves.
var registered []func(*sim.Server)
