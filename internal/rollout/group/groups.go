// Package group lets the members of a group replace their nodes one after the other.
package group

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/progress"
)

// Groups are those of one provider configuration, during one apply.
type Groups struct{ byName sync.Map }

type group struct {
	turn chan struct{}
	// failed names the member that failed. Only the holder of the turn uses it.
	failed string
}

// Enter waits for a member's turn, which it ends by calling leave. With no group's name it returns at once.
func (g *Groups) Enter(ctx context.Context, name, member string) (leave func(failed bool), _ error) {
	if name = strings.TrimSpace(name); name == "" {
		return func(bool) {}, nil
	}
	stored, _ := g.byName.LoadOrStore(name, &group{turn: make(chan struct{}, 1)})
	ours := stored.(*group)
	if len(ours.turn) > 0 {
		defer progress.Say(progress.WithObject(ctx, member), "waiting for its turn in rollout group "+name)()
	}
	select {
	case ours.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for its turn in rollout group %q: %w", name, client.Stopped(ctx))
	}
	if failed := ours.failed; failed != "" {
		<-ours.turn
		return nil, fmt.Errorf("it was not started, because %s of rollout group %q has failed", failed, name)
	}
	return func(failed bool) {
		if failed {
			ours.failed = member
		}
		<-ours.turn
	}, nil
}
