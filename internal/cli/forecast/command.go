// Package forecast prints the forecasts that a plan has written, for a terminal or a pull request.
package forecast

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

// Usage describes the command.
const Usage = `terraform-provider-fleetpool forecast [--markdown] FILE

Shows what the rollouts of a plan would do to the workloads. Run the plan with
` + forecast.FileVariable + `=FILE first. An empty file means no rollouts.

  --markdown  print Markdown, as for a pull request

It exits 1 if the file cannot be read, 2 for a wrong command line, and otherwise
3 if anything would stop a rollout.
`

// ErrBlocked says that the file was read, and that something would stop a rollout.
var ErrBlocked = errors.New("something would stop a rollout")

// Run carries out the command.
func Run(_ context.Context, _ string, args []string, stdout, _ io.Writer) error {
	flags := flag.NewFlagSet("forecast", flag.ContinueOnError)
	asMarkdown := flags.Bool("markdown", false, "")
	path, err := parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		_, err := io.WriteString(stdout, "Usage: "+Usage)
		return err
	}
	if err != nil {
		return selection.Wrong(flags.Name(), err)
	}
	forecasts, err := forecast.File(client.ExpandHome(path)).Read()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; a plan creates it if %s names it", path, forecast.FileVariable)
	}
	if err != nil {
		return err
	}
	report := terminalReport
	if *asMarkdown {
		report = markdownReport
	}
	if _, err := io.WriteString(stdout, report(forecasts)); err != nil {
		return err
	}
	if slices.ContainsFunc(forecasts, isBlocked) {
		return ErrBlocked
	}
	return nil
}

// parse takes options on either side of the file's name.
func parse(flags *flag.FlagSet, args []string) (path string, _ error) {
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); err != nil {
		return "", err
	}
	path = strings.TrimSpace(flags.Arg(0))
	if path == "" {
		return "", errors.New("name the file that the plan wrote")
	}
	if err := flags.Parse(flags.Args()[1:]); err != nil {
		return "", err
	}
	if flags.NArg() > 0 {
		return "", fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return path, nil
}
