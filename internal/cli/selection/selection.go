// Package selection reads the --type and --cluster options, by which a command picks its objects.
package selection

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/listing"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
)

// TypePrefix starts the name of every type. A user may leave it out.
const TypePrefix = "fleetpool_"

// UsageError is an error in the command line.
type UsageError struct {
	command string
	err     error
}

func (e *UsageError) Error() string { return fmt.Sprintf("%s; see %s --help", e.err, e.command) }

// Unwrap lets a caller find [flag.ErrHelp].
func (e *UsageError) Unwrap() error { return e.err }

// Selection is the objects that a command line asks for.
type Selection struct {
	Scope listing.Scope

	command string
	types   []string
}

// Parse adds the two options to a command's own, and reads the command line.
func (s *Selection) Parse(flags *flag.FlagSet, args []string) error {
	s.command = flags.Name()
	flags.SetOutput(io.Discard)
	flags.Func("type", "", func(name string) error {
		s.types = append(s.types, TypePrefix+strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), TypePrefix))
		return nil
	})
	flags.StringVar(&s.Scope.Cluster, "cluster", "", "")
	err := flags.Parse(args)
	s.Scope.Cluster = strings.TrimSpace(s.Scope.Cluster)
	switch {
	case err != nil:
		return s.Wrong(err)
	case flags.NArg() > 0:
		return s.Wrong(fmt.Errorf("unexpected argument %q", flags.Arg(0)))
	}
	return nil
}

// Wrong makes err a [UsageError] of the command.
func (s *Selection) Wrong(err error) error { return Wrong(s.command, err) }

// Wrong makes err a [UsageError] of a command.
func Wrong(command string, err error) error { return &UsageError{command: command, err: err} }

// Kinds picks the named types, or else those of each system that has credentials.
func (s *Selection) Kinds(estate *provider.Estate, stderr io.Writer) ([]provider.Kind, error) {
	var chosen []provider.Kind
	var names, skipped []string
	for _, kind := range estate.Kinds() {
		names = append(names, kind.Name)
		if slices.Contains(s.types, kind.Name) || (len(s.types) == 0 && kind.HasCredentials) {
			chosen = append(chosen, kind)
		} else if len(s.types) == 0 && !slices.Contains(skipped, kind.System) {
			skipped = append(skipped, kind.System)
		}
	}
	for _, name := range s.types {
		if !slices.Contains(names, name) {
			return nil, s.Wrong(fmt.Errorf("--type must be one of %s, not %q", strings.Join(names, ", "), name))
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("the environment holds no credentials for %s; export the variables that the provider reads", strings.Join(skipped, ", "))
	}
	if len(skipped) > 0 {
		fmt.Fprintf(stderr, "Skipped, with no credentials in the environment: %s\n", strings.Join(skipped, ", "))
	}
	return chosen, nil
}
