package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/workload"
)

// maxSpoiledSoaks tells a pod that keeps crashing from one that had a bad moment.
const maxSpoiledSoaks = 3

var errRelapse = errors.New("a pod is no longer Ready")

// Soak lets the moved pods run for that long beside the old machines, and gives load balancers their time.
// It reports false as soon as one of those pods stops being Ready: the soak must then begin again.
func (m *Move) Soak(ctx context.Context, duration time.Duration) (passed bool, _ error) {
	began := time.Now()
	var relapsed *workload.Pod
	err := m.d.poll(ctx, saying("pods have moved"), func(ctx context.Context) (holdups []string, _ <-chan struct{}, _ error) {
		lost := false
		changed, err := m.look(ctx, func(l *look) {
			lost, relapsed = l.hasLostSuccessor(), l.relapseSince(began)
			if l.now.Sub(began) < duration {
				holdups = append(holdups, "soaking for "+duration.String())
			}
			if l.loadBalancersNeedTime(began) {
				holdups = append(holdups, "giving load balancers "+l.LoadBalancerDelay.String()+" to stop sending traffic")
			}
		})
		switch {
		case err != nil && time.Since(began) > duration+m.d.Timeout:
			return nil, nil, fmt.Errorf("the cluster could not be read: %s", err.Error())
		case err != nil:
			return nil, nil, err
		case lost:
			return nil, nil, ErrSuccessorLost
		case relapsed != nil:
			return nil, nil, errRelapse
		}
		_, err = m.askGate()
		return holdups, changed, err
	})
	if !errors.Is(err, errRelapse) {
		return err == nil, err
	}
	m.spoiled++
	if m.spoiled < maxSpoiledSoaks {
		return false, client.Sleep(ctx, maxPause)
	}
	err = fmt.Errorf("pods on the new Nodes stopped being Ready in %d soaks, the last being %s on Node %s", m.spoiled, relapsed, relapsed.Node)
	if m.d.ContinueOnTimeout {
		m.d.warn(Warning{Summary: "the soak of " + m.d.Subject + ` did not pass, and on_timeout is "continue"`, Detail: err.Error()})
		return true, nil
	}
	return false, err
}

func (l *look) relapseSince(since time.Time) *workload.Pod {
	for uid, at := range l.relapsedAt {
		if pod := l.view.Pod(uid); pod != nil && !at.Before(since) && l.hasRelapsed(pod) {
			return pod
		}
	}
	return nil
}

// loadBalancersNeedTime waits no longer than the delay from since, in case someone keeps removing the label.
func (l *look) loadBalancersNeedTime(since time.Time) bool {
	if !l.view.HasNodePorts() || l.now.Sub(since) >= l.LoadBalancerDelay {
		return false
	}
	return slices.ContainsFunc(l.leavingNodes(), func(node *workload.Node) bool {
		return !node.Dead && (!isExcluded(node) || l.now.Sub(l.excludedSince[node.Name]) < l.LoadBalancerDelay)
	})
}
