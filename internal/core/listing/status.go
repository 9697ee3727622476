package listing

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// Status is how an object is doing, as far as its system shows without a configuration.
type Status struct {
	Health health.Health
	// Wanted is the size of an object whose Health has none, because its API counts no running nodes.
	Wanted *int
	// Version is that of Kubernetes or OpenShift, or of a fleet's launch template.
	Version string
	// StandInFor is the [marks.StandInFor] of the pool that this one stands in for, if any.
	StandInFor string
}

// The words that start the reason of an object whose nodes are half replaced.
const (
	UnfinishedRotation = "unfinished rotation"
	UnfinishedRoll     = "unfinished roll"
)

// StandInMark is the value that marks the stand-in of the pool with that import ID.
func StandInMark(id string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(id))) }

// WithRotations gives the objects of one type, with each stand-in and its pool named in the other's reason.
func WithRotations(objects []Object) []Object {
	objects = slices.Clone(objects)
	byMark := make(map[string]*Object, len(objects))
	for i := range objects {
		byMark[StandInMark(objects[i].ID)] = &objects[i]
	}
	for i := range objects {
		standIn := &objects[i]
		if standIn.Status.StandInFor == "" {
			continue
		}
		if pool := byMark[standIn.Status.StandInFor]; pool != nil {
			pool.Status.noteRotation("its stand-in is " + standIn.Name)
			standIn.Status.noteRotation("stands in for " + pool.Name)
		} else {
			standIn.Status.noteRotation("stands in for a pool that is missing")
		}
	}
	return objects
}

func (s *Status) noteRotation(text string) {
	s.Health.Reason = strings.TrimSuffix(UnfinishedRotation+": "+text+"; "+s.Health.Reason, "; ")
}
