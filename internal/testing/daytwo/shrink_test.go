package daytwo_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestReplacementThatStartsSmallerWarnsAndItsAdviceKeepsTheCapacity(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		const external = "externally_scaled = true"
		scalable := append([]*kind{fleet}, pools...)
		outside, raised := e.add("outside", scalable...).set(with(external)), e.add("raised", scalable...).set(with(external))
		ignored := e.add("ignored", scalable...).set(func(r *resource) { r.lifecycle = ignoring(r.sizePath) })
		rotated := e.add("rotated", shapedPools...).set(with(external))
		auto := e.add("auto", rosaHosted).set(func(r *resource) { r.autoscaled, r.prefixed, r.size, r.lifecycle = true, true, 1, createFirst })[0]
		e.apply().green()

		live := map[*resource]int{auto: 8}
		auto.name = fmt.Sprint(e.entry(auto).Get("name"))
		e.ROSA.SetNodes("hcp", auto.name, live[auto], "")
		for i, r := range join(outside, ignored, raised, rotated) {
			live[r] = 10 + i
			e.scale(group{r}, live[r])
		}

		e.resources.set(reshape)
		raised.set(func(r *resource) { r.size = live[r] })
		rotated.set(rotating)
		shrinking := join(outside, ignored, group{auto})
		planned := e.plan().green().does(acctest.Replace, join(shrinking, raised)).does(acctest.Update, rotated)
		applied := e.apply(planFile).green()
		for _, r := range e.resources {
			warning := fmt.Sprintf("starts at size %d, but its live size is %d", r.size, live[r])
			if r.size == live[r] || r.label == "rotated" {
				assert.NotContains(t, planned.Text+applied.Text, fmt.Sprint("live size is ", live[r]), r)
				e.serves(group{r}, atSize(live[r]))
				continue
			}
			planned.warnsAtPlan(group{r}, warning)
			applied.warns(group{r}, warning)
		}
		applied.warns(join(outside, ignored).but(fleet), "raise it for this apply, or set temporary_name_for_rotation").warns(shrinking.of(fleet), "rolling_update")
		auto.name = fmt.Sprint(e.entry(auto).Get("name"))
		e.serves(shrinking)
		e.wrote(rotated, rotation...)
	})
}
