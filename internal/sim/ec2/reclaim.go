package ec2

import "time"

// ReclaimInstances ends a fleet's instances, as Spot interruptions would. A maintain
// fleet then launches others, unless a never_ready fault stands on it.
func (a *API) ReclaimInstances(id string) {
	a.Edit(id, func(f *Fleet) {
		f.setAll("terminated")
		f.changedAt = time.Now().Add(-a.server.Settle / 2) // Far enough in for the next read to show it.
	})
}
