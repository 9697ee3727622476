package workload

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"time"
)

// keptChanges is how far back, at least, a watch or a list's later page can reach in one kind.
const keptChanges = 5000

// home is the cluster of a Node or Machine. Other objects have none and show in every cluster, since an app may move between them here.
type home struct{ system, cluster string }

func (h home) shownBy(r *http.Request) bool {
	asked := home{r.PathValue("system"), r.PathValue("cluster")}
	return asked == home{} || h == home{} || asked == h
}

// entry is one version of an object.
type entry struct {
	document
	home home
	// source is what a pod's document was made from.
	source podSource
	// round is the last one that found the object.
	round int
}

type podSource struct {
	podState
	generation int
}

// change lacks before if it adds the object, and after if it deletes it.
type change struct {
	version       int
	at            time.Time
	key           string
	before, after *entry
}

type table struct {
	entries map[string]*entry
	changes []change
	// oldest is the lowest version from which every change is known.
	oldest int
}

// store is what clients have been shown. It gives each change in the simulated cluster a resource version.
type store struct {
	tables         map[*kind]*table
	version, round int
	pending        []update
}

type update struct {
	kind  *kind
	key   string
	entry *entry
}

func newStore() store {
	s := store{tables: map[*kind]*table{}, version: 1}
	for _, k := range served {
		s.tables[k] = &table{entries: map[string]*entry{}}
	}
	return s
}

func (s *store) get(k *kind, key string) *entry { return s.tables[k].entries[key] }

func (s *store) put(k *kind, d document, h home) *entry {
	key := d.Metadata.key()
	e := s.get(k, key)
	if e != nil {
		d.Metadata.Version, e.round = e.Metadata.Version, s.round
	}
	if e == nil || !reflect.DeepEqual(d, e.document) {
		e = &entry{document: d, home: h}
		s.pending = append(s.pending, update{k, key, e})
	}
	e.round = s.round
	return e
}

func (s *store) record(k *kind, key string, after *entry) {
	t := s.tables[k]
	s.version++
	t.changes = append(t.changes, change{version: s.version, at: time.Now(), key: key, before: t.entries[key], after: after})
	if after == nil {
		delete(t.entries, key)
	} else {
		after.Metadata.Version = strconv.Itoa(s.version)
		t.entries[key] = after
	}
	if len(t.changes) > 2*keptChanges {
		t.oldest, t.changes = t.changes[keptChanges-1].version, slices.Clone(t.changes[keptChanges:])
	}
}

// commit ends a round. What it has not found is deleted first, so that an object goes before its namesake comes.
func (s *store) commit() {
	for _, k := range served {
		for key, e := range s.tables[k].entries {
			if e.round != s.round {
				s.record(k, key, nil)
			}
		}
	}
	s.flush()
}

func (s *store) flush() {
	for _, u := range s.pending {
		s.record(u.kind, u.key, u.entry)
	}
	s.pending = nil
}

func (t *table) since(version int) []change {
	return t.changes[sort.Search(len(t.changes), func(i int) bool { return t.changes[i].version > version }):]
}

// at gives the objects as they were at a version.
func (t *table) at(version int) map[string]*entry {
	entries := maps.Clone(t.entries)
	for _, c := range slices.Backward(t.since(version)) {
		delete(entries, c.key)
		if c.before != nil {
			entries[c.key] = c.before
		}
	}
	return entries
}

// refresh brings the cluster, and what clients see of it, up to the present.
func (a *API) refresh() {
	a.observe()
	a.publish()
}

func (a *API) publish() {
	s, before := &a.store, a.store.version
	s.round++
	sets := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(a.members)) {
		m := a.members[id]
		if m.hasNode() {
			s.put(nodes, a.node(m).document(), m.home())
		}
		if m.Set.ID == "" {
			continue
		}
		s.put(machines, m.machine(), m.home())
		if !sets[m.Set.ID] && m.goneAt.IsZero() {
			sets[m.Set.ID] = true
			s.put(machineSets, m.machineSet(), m.home())
		}
	}
	s.put(services, apiService(), home{})
	for i, p := range a.apps {
		p.publish(s, i)
	}
	for _, lease := range a.leases {
		s.put(leases, lease.document(), home{})
	}
	s.commit()
	if s.version != before {
		a.watches.wake()
	}
}

var controllerKinds = map[string][]*kind{Deployment: {deployments, replicaSets}, StatefulSet: {statefulSets}, DaemonSet: {daemonSets}}

func (p *app) publish(s *store, index int) {
	for _, k := range controllerKinds[p.Kind] {
		s.put(k, p.showController(k), home{})
	}
	if p.LoadBalancer {
		s.put(services, p.showService(index), home{})
	}
	if p.VolumeZone != "" {
		for _, claim := range p.claims() {
			s.put(volumes, p.showVolume(claim), home{})
			s.put(claims, p.showClaim(claim), home{})
		}
	}
	for _, pod := range p.pods {
		source := podSource{pod.podState, p.generation}
		e := s.get(pods, p.keyOf(pod))
		if e == nil || e.source != source {
			e = s.put(pods, p.showPod(pod), home{})
		}
		e.source, e.round = source, s.round
	}
	for _, b := range p.budgets() {
		s.put(budgets, p.showBudget(b), home{})
	}
}
