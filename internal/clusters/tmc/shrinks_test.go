package tmc_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWindowHoldsOnlyWhatTakesAClustersNodes(t *testing.T) {
	closed := fmt.Sprintf("provider \"fleetpool\" {\nmaintenance_window {\ndays = [%q]\nstart = \"2:00\"\nduration = \"1h\"\n}\n}\n", time.Now().UTC().AddDate(0, 0, 3).Weekday())
	for name, config := range map[string]func(a int, hasB bool) string{
		"without a class": func(a int, hasB bool) string {
			return cluster{pools: map[bool]string{true: pool("b", 1, "", "")}[hasB] + pool("a", a, "", "")}.String()
		},
		"with a class": func(a int, hasB bool) string {
			return classCluster{pools: map[bool]string{true: classPool("b", 1, "")}[hasB] + classPool("a", a, "")}.String()
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, latest, func(t *testing.T, f *fixture) {
				f.Config(closed + config(2, false)).Apply()
				assert.ElementsMatch(t, []string{"PUT a", "POST nodepools"}, f.writes(closed+config(3, true)))
				f.ForgetRequests()
				for _, smaller := range []string{config(2, true), config(4, false), ""} {
					f.Config(closed + smaller).ApplyFails("no maintenance_window is open")
				}
				assert.Empty(t, f.Requests().Writes())
			})
		})
	}
}
