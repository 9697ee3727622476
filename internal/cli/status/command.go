// Package status shows the health of every object that the environment's credentials reach.
package status

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// Usage describes the command.
const Usage = `terraform-provider-fleetpool status [--type TYPE]... [--cluster NAME] [--kubeconfig FILE]... [--json]

Shows the health of every object, worst first. It changes nothing on any server,
and takes credentials from the same variables as the provider.

  --type TYPE     a resource type to show; may be repeated. Without it, every
                  type of each system that has credentials
  --cluster NAME  only this cluster and its pools
  --kubeconfig FILE
                  also judge by the Nodes of that file's current context; may
                  be repeated
  --json          print an array of {type, id, health, wanted, running, version,
                  reason}, with outdated, rollout, ready_nodes and cordoned
                  where they apply

It exits 1 if something could not be read, 2 for a wrong command line, and
otherwise 3 if anything is degraded or down.
`

// ErrUnwell says that everything was read, and that something is degraded or down.
var ErrUnwell = errors.New("something is degraded or down")

// Run carries out the command. Failures go to stderr, the result to stdout.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) error {
	var chosen selection.Selection
	flags := flag.NewFlagSet("status", flag.ContinueOnError)
	asJSON := flags.Bool("json", false, "")
	var kubeconfigs []string
	flags.Func("kubeconfig", "", func(path string) error {
		if path = strings.TrimSpace(path); path == "" {
			return errors.New("it names no file")
		}
		kubeconfigs = append(kubeconfigs, path)
		return nil
	})
	err := chosen.Parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		_, err := io.WriteString(stdout, "Usage: "+Usage)
		return err
	}
	if err != nil {
		return err
	}
	estate := provider.NewEstate(version)
	kinds, err := chosen.Kinds(estate, stderr)
	if err != nil {
		return err
	}

	clusters, err := connect(kubeconfigs, version)
	if err != nil {
		return err
	}

	rows, notes, failures := collect(ctx, estate, kinds, chosen.Scope, clusters)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if *asJSON {
		err = writeJSON(stdout, rows)
	} else {
		err = writeTable(stdout, rows, wantsColour(stdout))
	}
	for _, note := range notes {
		fmt.Fprintf(stderr, "Warning: %s\n", oneline.Clean(note))
	}
	var unread []string
	for _, f := range failures {
		fmt.Fprintf(stderr, "Error: %s: %s\n", f.system, oneline.Clean(f.text))
		unread = append(unread, f.system)
	}
	switch {
	case err != nil:
		return err
	case len(unread) > 0:
		return fmt.Errorf("the status is incomplete: some or all of %s could not be read", strings.Join(slices.Compact(unread), ", "))
	case len(rows) == 0 && chosen.Scope.Cluster != "":
		return fmt.Errorf("found nothing in a cluster called %q", chosen.Scope.Cluster)
	case slices.ContainsFunc(rows, row.unwell):
		return ErrUnwell
	}
	return nil
}

func wantsColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
