package listing

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/health"
)

// Status is how an object is doing, as far as its system shows without a configuration.
type Status struct {
	Health health.Health
	// Wanted is the size of an object whose Health has none, because its API counts no running nodes.
	Wanted *int
	// Version is that of Kubernetes or OpenShift, or of the launch template that a fleet's instances came from.
	Version string
	// StandInFor is the [marks.StandInFor] of the pool that this one stands in for, if any.
	StandInFor string
	// These tell whether a pool is its stand-in's successor: it is younger or, where the API shows no time, has the same Shape.
	Created time.Time
	Shape   string
	// Rollout is the step that an unfinished one has reached.
	Rollout string
	// Outdated is set for a fleet whose instances have been read.
	Outdated *int
}

// The words that start the reason of an object whose nodes are half replaced.
const (
	UnfinishedRotation = "unfinished rotation"
	UnfinishedRoll     = "unfinished roll"
)

// StandInMark is the value that marks the stand-in of the pool with that import ID.
func StandInMark(id string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(id))) }

// WithRotations gives the objects of one type, with each stand-in and its pool named in the other's reason, after the step that they have reached.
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
			step := rotationStep(pool.Status, standIn.Status)
			pool.Status.noteRotation(step, "its stand-in is "+standIn.Name)
			standIn.Status.noteRotation(step, "stands in for "+pool.Name)
		} else {
			standIn.Status.noteRotation(creatingPool, "stands in for a pool that is missing")
		}
	}
	return objects
}

const (
	creatingStandIn = "step 1 of 6, creating the stand-in"
	movingOut       = "step 2 of 6, moving pods to the stand-in"
	deletingPool    = "step 3 of 6, deleting the old pool"
	creatingPool    = "step 4 of 6, creating the new pool"
	movingBack      = "step 5 of 6, moving pods to the new pool"
	deletingStandIn = "step 6 of 6, deleting the stand-in"
)

func rotationStep(pool, standIn Status) string {
	isNew := pool.Created.After(standIn.Created) || (pool.Shape != "" && pool.Shape == standIn.Shape)
	switch {
	case standIn.Health.State == health.Deleting:
		return deletingStandIn
	case pool.Health.State == health.Deleting:
		return deletingPool
	case isNew && pool.Health.State == health.Ready:
		return movingBack
	case isNew:
		return creatingPool
	case standIn.Health.State == health.Ready:
		return movingOut
	}
	return creatingStandIn
}

func (s *Status) noteRotation(step, text string) {
	s.Rollout = step
	s.Health.Reason = strings.TrimSuffix(UnfinishedRotation+": "+text+"; "+s.Health.Reason, "; ")
}
