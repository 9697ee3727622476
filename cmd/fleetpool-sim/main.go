// Command fleetpool-sim is a stateful stand-in, on loopback, for the APIs that fleetpool speaks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/seed"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/world"
)

// version is set by the linker.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "fleetpool-sim:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	opts := sim.Options{RequestLog: io.Discard}
	flags := flag.NewFlagSet("fleetpool-sim", flag.ContinueOnError)
	flags.SetOutput(stderr)
	envFile := flags.String("env-file", "", "write shell exports that point the provider here to `FILE`, once listening (required)")
	requestLog := flags.String("request-log", "", "write one JSON line per request to `FILE`")
	showVersion := flags.Bool("version", false, "print the version")
	var seedFiles []string
	flags.Func("seed", "add the estate that `FILE` describes, in YAML or JSON, to the built-in one", func(path string) error {
		seedFiles = append(seedFiles, path)
		return nil
	})
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:0", "loopback `address` for HTTPS; plain HTTP gets a free port beside it")
	flags.DurationVar(&opts.Settle, "settle", 2*time.Second, "how long an object takes to get ready")
	flags.DurationVar(&opts.Latency, "latency", 0, "delay before each reply")
	err := flags.Parse(args)
	switch {
	case err != nil:
		return err
	case *showVersion:
		fmt.Fprintln(stdout, "fleetpool-sim", version)
		return nil
	case *envFile == "" || flags.NArg() > 0:
		return errors.New("usage: fleetpool-sim --env-file FILE [--listen 127.0.0.1:0] [--settle 2s] [--latency 0s] [--request-log FILE] [--seed FILE]")
	case len(seedFiles) > 1 || slices.Contains(seedFiles, ""):
		return errors.New("--seed takes one file, and its name cannot be empty")
	case opts.Settle < 0 || opts.Latency < 0:
		return errors.New("--settle and --latency cannot be negative")
	}

	estate := &seed.Seed{}
	if len(seedFiles) > 0 {
		if estate, err = seed.Load(seedFiles[0]); err != nil {
			return err
		}
	}
	if opts.CAFile, err = filepath.Abs(*envFile + ".ca.pem"); err != nil {
		return err
	}
	if *requestLog != "" {
		file, err := createPrivate(*requestLog)
		if err != nil {
			return err
		}
		defer file.Close()
		opts.RequestLog = file
	}
	server, err := sim.Start(opts)
	if err != nil {
		return err
	}
	defer server.Close()
	systems, err := world.Mount(server)
	if err != nil {
		return err
	}
	systems.Workload.Seed()
	if err := estate.Apply(systems); err != nil {
		return err
	}

	if err := writeEnv(*envFile, server.Env()); err != nil {
		return err
	}
	fmt.Fprintf(stderr, "fleetpool-sim: listening on %s and %s; source %s to use it\n", server.URL, server.PlainURL, *envFile)
	<-ctx.Done()
	return nil
}

// writeEnv renames the file into place, so that a script can wait for it to appear.
func writeEnv(path string, env map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&text, "export %s='%s'\n", name, strings.ReplaceAll(env[name], "'", `'\''`))
	}
	if err := os.WriteFile(path+".tmp", []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// createPrivate is for the request log, whose paths and bodies hold secrets. A file that an earlier run left is made private too.
func createPrivate(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := os.Chmod(path, 0o600); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600) //nolint:gosec // The user names the file.
}
