// Package export writes live objects as a Terraform configuration. It knows no
// resource type: all it needs is each one's schema and list function.
package export

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

// Usage describes the command.
const Usage = `terraform-provider-fleetpool export [--type TYPE]... [--cluster NAME] --out DIR [--legacy]

Writes existing objects as a configuration that is ready for "terraform init",
with the means to import them. It changes nothing on any server, overwrites no
file, and takes credentials from the same variables as the provider.

  --out DIR       folder to write to
  --type TYPE     a resource type to export; may be repeated. Without it, every
                  type of each system that has credentials
  --cluster NAME  only this cluster and its pools
  --legacy        write import.sh in place of import blocks, for Terraform 0.12 to 1.4
`

type options struct {
	selection.Selection
	out    string
	legacy bool
}

// Run carries out the command. Progress and failures go to stderr, the result to stdout.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) error {
	opts, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		_, err := io.WriteString(stdout, "Usage: "+Usage)
		return err
	}
	if err != nil {
		return err
	}
	estate := provider.NewEstate(version)
	kinds, err := opts.Kinds(estate, stderr)
	if err != nil {
		return err
	}
	if err := checkFree(opts.out, kinds, opts.legacy); err != nil {
		return err
	}

	found := collect(ctx, estate, kinds, opts.Scope, stderr)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was written")
	}
	if len(found.objects) == 0 {
		if found.failures == 0 && opts.Scope.Cluster != "" {
			return fmt.Errorf("found nothing in a cluster called %q; nothing was written", opts.Scope.Cluster)
		}
		fmt.Fprintln(stdout, "Exported 0 objects; nothing was written.")
	} else {
		if err := writeFiles(opts.out, render(found.objects, opts.legacy)); err != nil {
			return err
		}
		summarise(stdout, opts, found.objects)
	}
	if found.failures > 0 {
		return fmt.Errorf("the export is incomplete: %s, shown above", count(found.failures, "failure"))
	}
	return nil
}

func parse(args []string) (options, error) {
	var opts options
	flags := flag.NewFlagSet("export", flag.ContinueOnError)
	flags.StringVar(&opts.out, "out", "", "")
	flags.BoolVar(&opts.legacy, "legacy", false, "")
	err := opts.Parse(flags, args)
	if err == nil && opts.out == "" {
		err = opts.Wrong(errors.New("--out DIR is required"))
	}
	return opts, err
}

func summarise(stdout io.Writer, opts options, objects []object) {
	dir := advice.ShellQuote(opts.out)
	fmt.Fprintf(stdout, "Exported %s to %s.\n", count(len(objects), "object"), dir)
	if slices.ContainsFunc(objects, func(o object) bool { return len(o.secrets) > 0 }) {
		fmt.Fprintf(stdout, "Secrets were left out: give a value to each variable in %s.\n", variablesFile)
	}
	next := "terraform plan"
	if opts.legacy {
		next = "sh " + scriptFile + " && terraform plan"
	}
	fmt.Fprintf(stdout, "Next: cd %s && terraform init && %s\n", dir, next)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
