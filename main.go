// Command terraform-provider-fleetpool is the fleetpool provider for Terraform
// and OpenTofu, and the commands that export existing objects, show their health and print a forecast.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/export"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/forecast"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/status"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// version is set by the linker.
var version = "dev"

const usage = `This program has two uses.

1. It is a Terraform provider, which Terraform starts by itself. Install it, name
   ` + provider.Address + ` in required_providers, and run "terraform init".

2. It has three commands, which need no Terraform state.

` + status.Usage + `
` + export.Usage + `
` + forecast.Usage + `
--version prints the version.
`

func main() {
	if len(os.Args) == 1 && os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		serve()
		return
	}
	os.Exit(run(os.Args[1:]))
}

func serve() {
	// A CI runner signals the whole process group. Terraform then tells us to
	// stop, and we must live long enough to hand it the IDs of what was created.
	signal.Ignore(syscall.SIGTERM)
	go exitWhenOrphaned(os.Getppid())
	// The SDK writes a trace of every call for Terraform to parse, even when no log is wanted.
	if !slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off")
	}
	// The view of the largest cluster takes about 170 MiB, and its garbage would otherwise more than double that.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(420 << 20)
	}
	plugin.Serve(&plugin.ServeOpts{
		ProviderAddr:     provider.Address,
		GRPCProviderFunc: func() tfprotov5.ProviderServer { return provider.NewServer(version) },
	})
}

// exitWhenOrphaned keeps a provider whose Terraform has crashed from holding the job's output open.
func exitWhenOrphaned(terraform int) {
	for os.Getppid() == terraform {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}

// run returns the exit code: 1 for a failure, 2 for a wrong command line, 3 for an unwell object or a blocked rollout.
func run(args []string) int {
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, usage)
		return 2
	}
	switch args[0] {
	case "--help", "-help", "-h", "help":
		fmt.Print(usage)
	case "--version", "-version", "version":
		fmt.Println("terraform-provider-fleetpool", version)
	case "export":
		return runCommand(export.Run, args[1:])
	case "forecast":
		return runCommand(forecast.Run, args[1:])
	case "status":
		return runCommand(status.Run, args[1:])
	default:
		fmt.Fprintf(os.Stderr, "Error: unknown command %q; see --help\n", args[0])
		return 2
	}
	return 0
}

type command func(ctx context.Context, version string, args []string, stdout, stderr io.Writer) error

func runCommand(do command, args []string) int {
	log.SetOutput(io.Discard) // The SDK logs there for Terraform to filter.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := do(ctx, version, args, os.Stdout, os.Stderr)
	if err == nil {
		return 0
	}
	if errors.Is(err, status.ErrUnwell) || errors.Is(err, forecast.ErrBlocked) { // The table has said so.
		return 3
	}
	fmt.Fprintln(os.Stderr, "Error:", oneline.Printable(err.Error()))
	if errors.As(err, new(*selection.UsageError)) {
		return 2
	}
	return 1
}
