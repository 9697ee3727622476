package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNumbersDecideAtOneHalf(t *testing.T) {
	for size, want := range map[Size]State{
		{Wanted: 4, Running: 5}: Ready, {Wanted: 4, Running: 4}: Ready, {}: Ready,
		{Wanted: 4, Running: 3}: Degraded, {Wanted: 4, Running: 2}: Degraded,
		{Wanted: 4, Running: 1}: Down, {Wanted: 1}: Down,
	} {
		assert.Equal(t, want, Of(size, "").State, size)
	}
	assert.Equal(t, "down, with 0.3 of 4 vCPUs: no capacity", Of(Size{Wanted: 4, Running: 0.1 * 3, Unit: "vCPUs"}, "no capacity").String())
}

func TestWorstPrefersAReportedFailureAndKeepsDoubt(t *testing.T) {
	short, failure := Of(Size{Wanted: 4}, ""), Failure("broken")
	assert.Equal(t, failure, Worst(short, Health{State: Working}, failure, short))
	assert.Equal(t, Deleting, Worst(failure, Health{State: Deleting}).State)
	assert.Equal(t, Health{State: Ready, MayBeStale: true}, Worst(Health{State: Ready}, Health{State: Ready, MayBeStale: true}))
}

func TestWhichStatesEndAWait(t *testing.T) {
	for goal, want := range map[Goal][]State{
		{}:                    {Ready},
		{Tolerated: Ready}:    {Ready},
		{Tolerated: Down}:     {Ready},
		{Tolerated: Degraded}: {Ready, Degraded},
		{Tolerated: Working}:  {Ready, Degraded, Working},
		{NoWait: true}:        bestFirst,

		{ExternallyScaled: true}:                      {Ready},
		{ExternallyScaled: true, Tolerated: Degraded}: {Ready, Degraded, Down},
	} {
		var met []State
		for _, state := range bestFirst {
			if goal.Met(Health{State: state}) {
				met = append(met, state)
			}
		}
		assert.Equal(t, want, met, "%+v", goal)
	}
	assert.False(t, Goal{ExternallyScaled: true, Tolerated: Degraded}.Met(Failure("broken")))
}
