package workload

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	microTime          = "2006-01-02T15:04:05.000000Z07:00"
	maxAnnotationBytes = 256 << 10
)

// Lease is a Lease. The server never lets one expire.
type Lease struct {
	Kind       string    `json:"kind,omitzero"`
	APIVersion string    `json:"apiVersion,omitzero"`
	Metadata   Metadata  `json:"metadata"`
	Spec       LeaseSpec `json:"spec"`
}

// LeaseSpec is a Lease's spec.
type LeaseSpec struct {
	Holder      string `json:"holderIdentity,omitzero"`
	Seconds     *int   `json:"leaseDurationSeconds,omitzero"`
	Acquired    string `json:"acquireTime,omitzero"`
	Renewed     string `json:"renewTime,omitzero"`
	Transitions int    `json:"leaseTransitions,omitzero"`
}

func (l Lease) document() document { return document{Metadata: l.Metadata, Spec: l.Spec} }

// Lease returns a Lease of the namespace default.
func (a *API) Lease(name string) (lease Lease, found bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	lease, found = a.leases["default/"+name]
	return sim.Clone(lease), found
}

// EditLease changes a Lease of the namespace default, or makes it, as another job would.
func (a *API) EditLease(name string, edit func(*Lease)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	lease, found := a.leases["default/"+name]
	if !found {
		lease.Metadata = Metadata{Namespace: "default", Name: name, UID: a.newUID(), Created: stamp(time.Now())}
	}
	lease = sim.Clone(lease)
	edit(&lease)
	a.saveLease(lease)
}

func leaseID(r *http.Request, name string) string { return r.PathValue("namespace") + "/" + name }

func (a *API) saveLease(lease Lease) Lease {
	stored := a.store.put(leases, lease.document(), home{})
	a.store.flush()
	a.watches.wake()
	lease.Metadata.Version = stored.Metadata.Version
	a.leases[lease.Metadata.Namespace+"/"+lease.Metadata.Name] = lease
	return lease
}

func (a *API) createLease(r *http.Request) reply {
	var lease Lease
	dryRun, err := decodeWrite(r, &lease)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	if _, exists := a.leases[leaseID(r, lease.Metadata.Name)]; exists {
		out := failure(http.StatusConflict, leases.String()+` "`+lease.Metadata.Name+`" already exists`)
		out.Reason = "AlreadyExists"
		return reply{out.Code, out}
	}
	return a.writeLease(r, lease, dryRun)
}

func (a *API) replaceLease(r *http.Request) reply {
	var lease Lease
	dryRun, err := decodeWrite(r, &lease)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	stored, exists := a.leases[leaseID(r, lease.Metadata.Name)]
	if asked := lease.Metadata.UID; asked != "" && asked != stored.Metadata.UID {
		return leases.otherUID(lease.Metadata.Name, asked, stored.Metadata.UID)
	}
	if exists && lease.Metadata.Version == "" {
		return leases.invalid(lease.Metadata.Name, "metadata.resourceVersion: Invalid value: 0: must be specified for an update")
	}
	return a.writeLease(r, lease, dryRun)
}

func (a *API) patchLease(r *http.Request) reply {
	stored, exists := a.leases[leaseID(r, r.PathValue("name"))]
	if !exists {
		return leases.notFound(r.PathValue("name"))
	}
	patch, dryRun, err := readWrite(r)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	before, _ := json.Marshal(stored) // It came from JSON.
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	var lease Lease
	if err := sim.DecodeStrict(after, &lease); err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	return a.writeLease(r, lease, dryRun)
}

func (a *API) writeLease(r *http.Request, lease Lease, dryRun bool) reply {
	if refusal, refused := checkLease(r, lease); refused {
		return refusal
	}
	code := http.StatusOK
	stored, exists := a.leases[leaseID(r, lease.Metadata.Name)]
	if exists {
		asked := metadataPatch{preconditions: preconditions{UID: lease.Metadata.UID, Version: lease.Metadata.Version}}
		if refusal, refused := asked.check(leases, stored.Metadata); refused {
			return refusal
		}
	} else {
		code, stored.Metadata = http.StatusCreated, Metadata{UID: a.newUID(), Created: stamp(time.Now())}
	}
	meta := &lease.Metadata
	meta.Namespace, meta.UID, meta.Created, meta.Version = r.PathValue("namespace"), stored.Metadata.UID, stored.Metadata.Created, stored.Metadata.Version
	if !dryRun {
		lease = a.saveLease(lease)
	}
	return reply{code, leases.typed(lease.document())}
}

func checkLease(r *http.Request, lease Lease) (refusal reply, refused bool) {
	name, size := lease.Metadata.Name, 0
	for _, text := range []string{lease.Spec.Acquired, lease.Spec.Renewed} {
		if _, err := time.Parse(microTime, text); text != "" && err != nil {
			return refuse(http.StatusBadRequest, `Lease in version "v1" cannot be handled as a Lease: %s`, err), true
		}
	}
	for key, value := range lease.Metadata.Annotations {
		if !isAnnotationKey(key) {
			return leases.invalid(name, "metadata.annotations: Invalid value: %q", key), true
		}
		size += len(key) + len(value)
	}
	switch {
	case cmp.Or(r.PathValue("name"), name) != name:
		return refuse(http.StatusBadRequest, "the name of the object (%s) does not match the name on the URL (%s)", name, r.PathValue("name")), true
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return leases.invalid(name, "metadata.name: Invalid value: %q", name), true
	case size > maxAnnotationBytes:
		return leases.invalid(name, "metadata.annotations: Too long: may not be more than %d bytes", maxAnnotationBytes), true
	case lease.Spec.Seconds != nil && *lease.Spec.Seconds < 1:
		return leases.invalid(name, "spec.leaseDurationSeconds: Invalid value: %d: must be greater than 0", *lease.Spec.Seconds), true
	}
	return reply{}, false
}

func (a *API) deleteLease(r *http.Request) reply {
	name := r.PathValue("name")
	var options deleteOptions
	body, dryRun, err := readWrite(r)
	if err == nil && len(body) > 0 {
		err = sim.DecodeStrict(body, &options)
	}
	stored, exists := a.leases[leaseID(r, name)]
	switch asked := options.Preconditions; {
	case err != nil:
		return refuse(http.StatusBadRequest, "%s", err)
	case !exists:
		return leases.notFound(name)
	case cmp.Or(asked.UID, stored.Metadata.UID) != stored.Metadata.UID:
		return leases.otherUID(name, asked.UID, stored.Metadata.UID)
	case cmp.Or(asked.Version, stored.Metadata.Version) != stored.Metadata.Version:
		return leases.modified(name)
	case !dryRun && len(options.DryRun) == 0:
		delete(a.leases, leaseID(r, name))
	}
	return success(http.StatusOK)
}
