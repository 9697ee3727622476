// Package clitest has only tests: nodes, drain and rollout_group on real CLIs, against the simulator's workload cluster.
package clitest
