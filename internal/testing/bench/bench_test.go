// Package bench measures the speed targets through a real Terraform. A target
// that is missed is printed as missed; none fails the run.
package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

const (
	// rounds is how many runs a figure is the median of.
	rounds = 3
	// longRun is a run that is not repeated, unless FLEETPOOL_BENCH_REPEAT is set.
	longRun = 5 * time.Second
)

// sample is one run, by the name of each figure.
type sample map[string]float64

// median runs measure several times and returns the median of each figure.
func median(measure func() sample) sample {
	all := map[string][]float64{}
	for round := range rounds {
		started := time.Now()
		for name, value := range measure() {
			all[name] = append(all[name], value)
		}
		if round == 0 && time.Since(started) > longRun && os.Getenv("FLEETPOOL_BENCH_REPEAT") == "" {
			break
		}
	}
	middle := sample{}
	for name, values := range all {
		slices.Sort(values)
		middle[name] = values[len(values)/2]
	}
	return middle
}

// cost is what a command took.
type cost struct {
	seconds float64
	// peakMiB is the largest resident size of a provider process; 0 without /proc.
	peakMiB float64
	// cpu is the seconds of CPU that provider processes used, where they are [metered].
	cpu float64
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// timed runs a command in a workspace that has already been through init.
func timed(b *testing.B, command func()) cost { return timedAs(acctest.ProviderBinary(b), command) }

func timedAs(binary string, command func()) cost {
	stop, peak := make(chan struct{}), make(chan float64)
	go func() {
		most := 0.0
		for {
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(50 * time.Millisecond):
				most = max(most, residentMiB(binary))
			}
		}
	}()
	started := time.Now()
	command()
	seconds := time.Since(started).Seconds()
	close(stop)
	return cost{seconds: seconds, peakMiB: <-peak}
}

func residentMiB(binary string) float64 {
	most := 0.0
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == binary {
			status, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "status"))
			if m := highWater.FindSubmatch(status); m != nil {
				kib, _ := strconv.ParseFloat(string(m[1]), 64)
				most = max(most, kib/1024)
			}
		}
	}
	return most
}
