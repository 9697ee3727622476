package roll

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/deadline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/share"
)

const (
	oldImage, newImage = 1, 2
	// The model's clock is the number of looks.
	looksToBoot, looksToEnd = 2, 2
)

type machine struct {
	id                  string
	kind                Kind
	weight              float64
	image               int
	launchedAt, endedAt int
	sick                bool
}

// model is a maintain fleet that notes each broken promise.
type model struct {
	setting  Setting
	tag      string
	image    int
	machines []*machine
	// weights has those that each image's launches take in turn.
	weights map[int][]float64
	// badImage never gets ready, and scarceImage never launches.
	badImage, scarceImage int
	// staleLooks is how many looks show the setting from before a write.
	staleLooks, staleLeft int
	stale                 Setting

	// wanted and own are what the user asks for now.
	wanted int
	own    Setting
	batch  int
	stage  Stage
	named  []string
	// schedule is that of the next apply, if any.
	schedule *schedule.Schedule
	// formerTarget is that of a change which has been reverted.
	formerTarget Target

	now, launches, steps, inVain int
	afterStep                    func()
	ended                        []*machine
	broken                       []string
}

func newModel(own Target, oldWeights, newWeights []float64) *model {
	m := &model{setting: Setting{Target: own}, own: Setting{Target: own}, image: oldImage, wanted: oldImage, weights: map[int][]float64{oldImage: oldWeights, newImage: newWeights}, batch: 1}
	for range own.Total * 4 {
		m.tick()
	}
	m.launches, m.broken, m.ended = 0, nil, nil
	return m
}

func (m *model) breaks(holds bool, format string, args ...any) {
	if holds {
		m.broken = append(m.broken, fmt.Sprintf("step %d: ", m.steps)+fmt.Sprintf(format, args...))
	}
}

func (m *model) isReady(i *machine) bool {
	return i.endedAt == 0 && !i.sick && i.image != m.badImage && m.now-i.launchedAt >= looksToBoot
}

func runs(i *machine) bool { return i.endedAt == 0 }

func counts(*machine) bool { return true }

func (m *model) sum(kind Kind, holds func(*machine) bool) (sum float64) {
	for _, i := range m.machines {
		if i.kind == kind && holds(i) {
			sum += i.weight
		}
	}
	return sum
}

// tick launches at most one instance of each kind. Like the real fleet may, it counts those that are ending.
func (m *model) tick() {
	m.now++
	m.machines = slices.DeleteFunc(m.machines, func(i *machine) bool { return i.endedAt > 0 && m.now-i.endedAt > looksToEnd })
	for _, kind := range kinds {
		if m.sum(kind, counts) < m.setting.Target.of(kind) && m.image != m.scarceImage {
			m.launch(kind)
		}
		if n := m.victimOfAWS(kind); n >= 0 {
			m.machines = slices.Delete(m.machines, n, n+1)
		}
	}
}

func (m *model) victimOfAWS(kind Kind) int {
	spare := m.sum(kind, counts) - m.setting.Target.of(kind)
	return slices.IndexFunc(m.machines, func(i *machine) bool { return !m.setting.KeepsExcess && i.kind == kind && runs(i) && i.weight <= spare })
}

func (m *model) launch(kind Kind) {
	own, heaviest := m.own.Target.of(kind), slices.Max(slices.Concat(m.weights[oldImage], m.weights[newImage]))
	m.breaks(m.sum(kind, runs) >= max(own, m.formerTarget.of(kind))+float64(m.batch)*heaviest, "a launch beyond one batch")
	if m.image != m.wanted || m.sum(kind, func(i *machine) bool { return runs(i) && i.image == m.wanted }) >= own {
		m.inVain++
	}
	weights := m.weights[m.image]
	m.machines = append(m.machines, &machine{id: fmt.Sprintf("i-%d-%d", m.now, kind), kind: kind, weight: weights[m.launches%len(weights)], image: m.image, launchedAt: m.now})
	m.launches++
}

func (m *model) record() *Record {
	if m.tag == "" {
		return nil
	}
	return ParseRecord(m.tag)
}

func (m *model) step() error {
	if m.steps++; m.afterStep != nil {
		m.afterStep()
	}
	return nil
}

// job is one apply, and a [Server].
type job struct {
	*model
	sent bool
}

func (j *job) Read(context.Context, client.Freshness) (Fleet, error) {
	j.tick()
	f := Fleet{Setting: j.setting, Record: j.record(), Counted: [2]float64{j.sum(Default, counts), j.sum(Other, counts)}}
	if j.staleLeft > 0 {
		f.Setting, j.staleLeft = j.stale, j.staleLeft-1
	}
	for _, i := range j.machines {
		seen := Instance{ID: i.id, Kind: i.kind, Weight: i.weight, Launched: time.Unix(int64(i.launchedAt), 0), Named: slices.Contains(j.named, i.id)}
		seen.Outdated = seen.Named || i.image != j.wanted
		if !j.isReady(i) {
			seen.Trouble = "has not joined the cluster"
		}
		if runs(i) {
			f.Instances = append(f.Instances, seen)
		} else {
			f.Ending++
		}
	}
	return f, nil
}

func (j *job) AddNodes(context.Context, *Fleet, client.Freshness) (bool, error) { return false, nil }

func (j *job) Explain(context.Context) (string, error) { return "", nil }

func (j *job) Denied(context.Context, []string) []string { return nil }

func (j *job) Note(_ context.Context, record *Record) error {
	if j.tag = ""; record != nil {
		j.tag = record.String()
	}
	return j.step()
}

func (j *job) Modify(_ context.Context, setting Setting) error {
	j.stale, j.staleLeft = j.setting, j.staleLooks
	j.setting, j.image, j.sent = setting, j.wanted, true
	j.breaks(j.victimOfAWS(Default) >= 0 || j.victimOfAWS(Other) >= 0, "AWS is left to end an instance, undrained")
	shown := j.record().UserSetting(j.setting)
	j.breaks(shown != j.own, "a plan would show %v", shown)
	return j.step()
}

func (j *job) End(_ context.Context, ids []string) error {
	j.breaks(!j.sent, "instances end before the fleet has the plan")
	var costsReady [2]bool
	for _, i := range j.machines {
		if slices.Contains(ids, i.id) {
			costsReady[i.kind] = costsReady[i.kind] || j.isReady(i)
			i.endedAt, j.ended = j.now, append(j.ended, i)
		}
	}
	for _, kind := range kinds {
		ready, all := j.sum(kind, j.isReady), j.sum(Default, j.isReady)+j.sum(Other, j.isReady)
		j.breaks(costsReady[kind] && (ready < j.own.Target.of(kind) || all < float64(j.own.Target.Total)), "ready capacity falls to %v", all)
	}
	return j.step()
}

func run(ctx context.Context, r *Roll) (Outcome, error) {
	runner := rollout.Runner{Limit: deadline.Limit{Duration: time.Minute}}
	if s := r.Server.(*job).schedule; s != nil {
		runner.Pace = s.Pace("fleet")
	}
	err := runner.Run(ctx, r)
	if err != nil {
		err = r.Failed(ctx, err)
	}
	return r.Outcome, err
}

// apply plans from what the server shows, as a new runner would, and rolls. A nil target leaves it to others.
func (m *model) apply(ctx context.Context, image int, target *Target) (Outcome, error) {
	r := &Roll{Server: &job{model: m}, BatchSize: share.Share{Count: m.batch}, Stage: m.stage, Pause: time.Hour}
	m.wanted, m.staleLeft = image, 0
	if shown := m.record().UserSetting(m.setting).Target; target != nil {
		if m.own.Target = *target; shown != *target {
			r.Resize = &Resize{From: shown, To: *target}
		}
	}
	outcome, err := run(ctx, r)
	if err == nil && !outcome.Modified { // The ordinary update.
		m.setting.Target, m.image = m.own.Target, image
	}
	return outcome, err
}

// settled lets AWS finish, and adds what a finished roll must not have left.
func (m *model) settled() []string {
	for range 12 {
		m.tick()
	}
	m.breaks(m.setting != m.own, "the fleet is left at %v", m.setting)
	m.breaks(m.tag != "", "the tag is left")
	m.breaks(!m.stage.Limited() && slices.ContainsFunc(m.machines, func(i *machine) bool { return i.image != m.wanted }), "an outdated instance is left")
	return m.broken
}
