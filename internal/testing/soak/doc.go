// Package soak holds only tests: seeded sequences of changes, faults and kills
// through a real Terraform, judged by the simulator's own copies.
package soak
