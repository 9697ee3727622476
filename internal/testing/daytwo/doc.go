// Package daytwo has only tests: what every resource type does after its first apply, on real CLIs.
package daytwo
