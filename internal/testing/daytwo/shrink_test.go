package daytwo_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestReplacementThatStartsSmallerIsRefusedAndItsAdviceKeepsTheCapacity(t *testing.T) {
	onBothEnds(t, func(t *testing.T, e *estate) {
		const external = "externally_scaled = true"
		scalable := append([]*kind{fleet}, pools...)
		outside := e.add("outside", scalable...).set(with(external))
		ignored := e.add("ignored", scalable...).set(func(r *resource) { r.lifecycle = ignoring(r.sizePath) })
		rotated := e.add("rotated", shapedPools...).set(with(external))
		first := e.add("first", fleet).set(with(external)).set(func(r *resource) { r.lifecycle = createFirst })
		lowered, auto := e.add("lowered", scalable...).set(resize(3)), e.add("auto", rosaHosted).set(func(r *resource) { r.autoscaled, r.prefixed, r.size, r.lifecycle = true, true, 1, createFirst })[0]
		e.apply().green()

		live := map[*resource]int{auto: 8}
		auto.name = fmt.Sprint(e.entry(auto).Get("name"))
		e.ROSA.SetNodes("hcp", auto.name, live[auto], "")
		for i, r := range join(outside, ignored, first, rotated) {
			live[r] = 10 + i
			e.scale(group{r}, live[r])
		}

		e.resources.set(reshape)
		rotated.set(rotating)
		lowered.set(resize(2))
		shrinking := join(outside, ignored, first, group{auto})
		refused := e.apply().red().spares(join(rotated, lowered)).
			fails(join(outside, ignored).but(fleet), "or set temporary_name_for_rotation").fails(shrinking.of(fleet), "rolling_update")
		e.wroteNothing(e.resources)
		for _, r := range shrinking {
			if r == auto {
				assert.Contains(t, refused.Text, "would start at size 1, but its live size is 8")
				continue
			}
			refused.fails(group{r}, fmt.Sprintf("would start at size %d, but its live size is %d", r.size, live[r]))
		}

		shrinking.set(func(r *resource) { r.size = live[r] })
		e.apply().green().does(acctest.Replace, join(shrinking, lowered)).does(acctest.Update, rotated)
		auto.name = fmt.Sprint(e.entry(auto).Get("name"))
		e.serves(join(shrinking, lowered))
		e.wrote(rotated, rotation...)
		for _, r := range rotated {
			e.serves(group{r}, atSize(live[r]))
		}
	})
}
