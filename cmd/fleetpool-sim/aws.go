package main

import (
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
)

func init() { registered = append(registered, func(server *sim.Server) { ec2.New(server).Seed() }) }
