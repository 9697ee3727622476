package sim

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Size is a machine's hardware. What is left out is that of an amd64 machine with 4 CPUs and 16 GiB.
type Size struct {
	CPUs, MemoryMiB, GPUs int
	Arm                   bool
}

var (
	graviton        = regexp.MustCompile(`^[a-z]+\d+g`)
	withGPU         = regexp.MustCompile(`^[gp]\d`)
	multipleOfLarge = regexp.MustCompile(`\.(\d{0,3})xlarge$`)
)

// SizeOf guesses the size of an EC2 instance type from AWS's naming, in which an xlarge has four CPUs.
func SizeOf(instanceType string) Size {
	size := Size{CPUs: 2, Arm: graviton.MatchString(instanceType)}
	if multiple := multipleOfLarge.FindStringSubmatch(instanceType); multiple != nil {
		n, _ := strconv.Atoi(multiple[1]) // None means one.
		size.CPUs = 4 * max(n, 1)
	} else if strings.Contains(instanceType, ".metal") {
		size.CPUs = 96
	}
	gibPerCPU := map[string]int{"c": 2, "r": 8, "i": 8, "x": 16}[instanceType[:min(len(instanceType), 1)]]
	size.MemoryMiB = size.CPUs * cmp.Or(gibPerCPU, 4) << 10
	if withGPU.MatchString(instanceType) {
		size.GPUs = 1
	}
	return size
}
