package swap

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Roles are the IDs of a cluster's hosts.
type Roles struct{ Masters, Workers []string }

// All lists the masters first.
func (r Roles) All() []string { return slices.Concat(r.Masters, r.Workers) }

// Since gives the hosts that have a role which they did not have before.
func (r Roles) Since(before Roles) Roles {
	return Roles{Masters: Without(r.Masters, before.Masters), Workers: Without(r.Workers, before.Workers)}
}

// Less leaves out these hosts, whatever their role.
func (r Roles) Less(ids []string) Roles {
	return Roles{Masters: Without(r.Masters, ids), Workers: Without(r.Workers, ids)}
}

func (r Roles) plus(more Roles) Roles {
	more = more.Since(r)
	return Roles{Masters: slices.Concat(r.Masters, more.Masters), Workers: slices.Concat(r.Workers, more.Workers)}
}

func (r Roles) print() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, slices.Sorted(slices.Values(r.Masters)), slices.Sorted(slices.Values(r.Workers)))))
}

// Without gives the IDs that are not among the others.
func Without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}

func among(ids, others []string) []string { return Without(ids, Without(ids, others)) }
