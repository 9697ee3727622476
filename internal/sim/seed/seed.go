// Package seed adds a user's own estate to the simulator, from a YAML or JSON file.
package seed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

const (
	maxBytes = 4 << 20
	// maxValues counts an alias as all that it stands for.
	maxValues = 500_000
	maxKeys   = 1000
	maxDepth  = 100
	// maxShown is how many mistakes one error names.
	maxShown   = 20
	maxMessage = 800
)

// Seed is a file that has been read and found sound.
type Seed struct {
	name     string
	steps    []step
	mistakes []mistake
}

// step adds one entry. What only the simulator can judge fails here, at the entry's place.
type step struct {
	at value
	do func(world.World) error
}

type mistake struct {
	line, column int
	text         string
}

// Load reads a seed file.
func Load(path string) (*Seed, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of a seed file. Each line of its error reads like "NAME:LINE:COLUMN: KEY: what is wrong".
func Parse(name string, text []byte) (*Seed, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s: it is larger than the limit of %d MiB", name, maxBytes>>20)
	}
	s := &Seed{name: name}
	root, err := s.document(withYAMLEscapes(text))
	if err != nil {
		problem := strings.Replace(strings.TrimPrefix(err.Error(), "yaml: "), "any token", "any token, such as a tab or a backquote", 1)
		return nil, fmt.Errorf("%s: not valid YAML or JSON: %s", name, oneline.Clean(problem))
	}
	if !root.isSet() {
		return nil, fmt.Errorf("%s: it is empty; for a seed that adds nothing, write {}", name)
	}
	budget := maxValues
	if root.fits(&budget, 0) && len(s.mistakes) == 0 {
		systems := root.object("tmc", "rosa", "aws", "pf9", "kubernetes", "workload")
		readTMC(systems.get("tmc"))
		readROSA(systems.get("rosa"))
		readAWS(systems.get("aws"))
		readPF9(systems.get("pf9"))
		readKubernetes(systems.get("kubernetes"))
		readWorkload(systems.get("workload"))
	}
	if len(s.mistakes) > 0 {
		return nil, s.err()
	}
	return s, nil
}

// document returns the file's one document that is not empty, if it has any.
func (s *Seed) document(text []byte) (value, error) {
	root := value{seed: s}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return root, err
		}
		switch next := root.at("", document.Content[0]); {
		case next.isSet() && root.isSet():
			next.failf("a second document starts here; put everything in one")
			return root, nil
		case next.isSet():
			root = next
		}
	}
}

// Apply adds the estate to a world.
func (s *Seed) Apply(w world.World) error {
	for _, step := range s.steps {
		if err := step.do(w); err != nil {
			step.at.failf("%s", err)
			return s.err()
		}
	}
	return nil
}

func (s *Seed) err() error {
	slices.SortStableFunc(s.mistakes, func(a, b mistake) int { return cmp.Or(a.line-b.line, a.column-b.column) })
	var lines []string
	for _, m := range s.mistakes[:min(len(s.mistakes), maxShown)] {
		lines = append(lines, fmt.Sprintf("%s:%d:%d: %s", s.name, m.line, m.column, oneline.Head(oneline.Clean(m.text), maxMessage)))
	}
	if more := len(s.mistakes) - maxShown; more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more", s.name, more))
	}
	return errors.New(strings.Join(lines, "\n"))
}
