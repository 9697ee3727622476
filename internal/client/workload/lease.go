package workload

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/kube"
)

const (
	// leaseDuration is how long a killed job holds up the next. A holder that cannot renew stops well before that.
	leaseDuration = 10 * time.Second
	renewLimit    = 6 * time.Second
	retryPause    = time.Second
)

var leaseRef = kube.Ref{APIVersion: "coordination.k8s.io/v1", Resource: "leases", Namespace: "default", Name: "fleetpool"}

// Turn is the right to move pods in a cluster, which one drain has at a time, across jobs.
type Turn struct {
	// Lost is closed if another job may have the Lease by now.
	Lost <-chan struct{}
	End  func()
}

// TakeTurn waits for the cluster's turn, for as long as another job keeps renewing the Lease.
func (c *Client) TakeTurn(ctx context.Context) (Turn, error) {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return Turn{}, client.Stopped(ctx)
	}
	host, _ := os.Hostname() // It only tells a reader of the Lease which job has it.
	lock := &leaseLock{api: c.api, identity: host + "-" + strings.ToLower(rand.Text()[:8]), failed: make(chan error, 1), answeredAt: time.Now()}
	won, stopped := make(chan context.Context, 1), make(chan struct{})
	electing, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(stopped)
		leaderelection.RunOrDie(electing, leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewLimit, RetryPeriod: retryPause,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(leading context.Context) { won <- leading }, OnStoppedLeading: func() {}},
		})
	}()
	end := func() {
		stop()
		<-stopped
		lock.release(ctx)
		<-c.turn
	}
	var err error
	select {
	case leading := <-won:
		return Turn{Lost: leading.Done(), End: end}, nil
	case err = <-lock.failed:
	case <-ctx.Done():
		err = client.Stopped(ctx)
	}
	end()
	return Turn{}, fmt.Errorf("taking the Lease default/fleetpool of %s: %w", c.Name, err)
}

// Notes reads the annotations of the Lease, where a rollout keeps what must outlive its Nodes.
func (c *Client) Notes(ctx context.Context) (map[string]string, error) {
	lease, err := kube.Get[coordinationv1.Lease](client.WithReadLimit(ctx, requestLimit), c.api, leaseRef)
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return nil, fmt.Errorf("reading the Lease default/fleetpool of %s: %w", c.Name, err)
	}
	return lease.Annotations, nil
}

// SetNote writes one of them, during a turn. With "" it removes it, at any time.
func (c *Client) SetNote(ctx context.Context, key, text string) error {
	change := Metadata{Annotations: map[string]*string{key: nil}}
	if text != "" {
		change.Annotations[key] = &text
	}
	err := c.patch(ctx, leaseRef, map[string]Metadata{"metadata": change})
	if err != nil && (text != "" || !errors.Is(err, client.ErrNotFound)) {
		return fmt.Errorf("writing to the Lease default/fleetpool of %s: %w", c.Name, err)
	}
	return nil
}

// leaseLock is a [resourcelock.Interface] on our own transport. It patches, so that the notes stay.
type leaseLock struct {
	api      *kube.Client
	identity string
	version  string
	// asked says that the Lease may be ours.
	asked bool
	// failed gets a failure that waiting does not mend, which the election itself would only log.
	failed     chan error
	answeredAt time.Time
}

func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	lease, err := kube.Get[coordinationv1.Lease](client.WithReadLimit(ctx, requestLimit), l.api, leaseRef)
	if err = l.saw(lease, err); err != nil {
		return nil, nil, err
	}
	// The election tells a renewal by these bytes, and a record's own times have only whole seconds.
	raw, err := json.Marshal(lease.Spec)
	return resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec), raw, err
}

func (l *leaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	ctx, cancel := withRequestLimit(ctx)
	defer cancel()
	l.asked = true
	all := leaseRef
	all.Name = ""
	return l.saw(kube.Post(ctx, l.api, all, "", coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: leaseRef.APIVersion, Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Namespace: leaseRef.Namespace, Name: leaseRef.Name},
		Spec:       resourcelock.LeaderElectionRecordToLeaseSpec(&record),
	}, client.ResendAlways))
}

func (l *leaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	ctx, cancel := withRequestLimit(ctx)
	defer cancel()
	l.asked = true
	patch := coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{ResourceVersion: l.version}, Spec: resourcelock.LeaderElectionRecordToLeaseSpec(&record)}
	return l.saw(kube.MergePatch[coordinationv1.Lease](ctx, l.api, leaseRef, patch))
}

func (l *leaseLock) saw(lease coordinationv1.Lease, err error) error {
	switch {
	case err == nil:
		l.version, l.answeredAt = lease.ResourceVersion, time.Now()
	case errors.Is(err, client.ErrNotFound):
		return apierrors.NewNotFound(coordinationv1.Resource(leaseRef.Resource), leaseRef.Name)
	case kube.HasStatus(err, http.StatusConflict), Unreachable(err) && time.Since(l.answeredAt) < client.ReadLimit:
	default:
		select {
		case l.failed <- err:
		default:
		}
	}
	return err
}

// release spares the next job the wait for the Lease to expire. The election's own release would come before it says that the turn is lost.
func (l *leaseLock) release(ctx context.Context) {
	if !l.asked {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewLimit)
	defer cancel()
	if record, _, err := l.Get(ctx); err == nil && record.HolderIdentity == l.identity {
		record.HolderIdentity = ""
		_ = l.Update(ctx, *record)
	}
}

func (l *leaseLock) RecordEvent(string) {}
func (l *leaseLock) Identity() string   { return l.identity }
func (l *leaseLock) Describe() string   { return "default/fleetpool" }
