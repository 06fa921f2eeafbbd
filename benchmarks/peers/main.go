// Command peers holds the programs that Trimtab's benchmarks are compared with: peers, which do
// Trimtab's job on controller-runtime, and floors, which do only the unavoidable work.
//
//	peers SUBCOMMAND [flags]
//
// The harness steers a subcommand through stdin and stdout, and ends it with SIGTERM.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// A subcommand declares its flags and returns what to run once they are parsed.
type subcommand func(*flag.FlagSet) func(context.Context) error

var subcommands = map[string]subcommand{
	"cache":              withCluster(cacheCommand),
	"certificates-floor": withCluster(certificatesFloorCommand),
	"claims-floor":       withCluster(claimsFloorCommand),
	"download":           withCluster(downloadCommand),
	"federation-floor":   withCluster(federationFloorCommand),
	"operator":           withCluster(operatorCommand),
	"reconcile":          withCluster(reconcileCommand),
	"reconcile-floor":    withCluster(reconcileFloorCommand),
	"watches":            withCluster(watchesCommand),
	"webhook":            webhookCommand,
	"webhook-load":       webhookLoadCommand,
}

// A runFunc is the body of a subcommand that needs an API server.
type runFunc func(context.Context, *rest.Config) error

func withCluster(declare func(*flag.FlagSet) runFunc) subcommand {
	return func(flags *flag.FlagSet) func(context.Context) error {
		kubeconfig := flags.String("kubeconfig", "", "kubeconfig `file` of the API server (required)")
		command := declare(flags)
		return func(ctx context.Context) error {
			if *kubeconfig == "" {
				return errors.New("--kubeconfig is required")
			}
			config, err := loadConfig(*kubeconfig)
			if err != nil {
				return err
			}
			if err := command(ctx, config); err != nil {
				return err
			}
			// The harness reads /proc after the last line, so a finished subcommand stays until told to go.
			<-ctx.Done()
			return nil
		}
	}
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || subcommands[args[0]] == nil {
		return fmt.Errorf("want a subcommand, one of %v", slices.Sorted(maps.Keys(subcommands)))
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	command := subcommands[args[0]](flags)
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}

	logErrorsOnly()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if err := command(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return nil
}

// collectLessOften trades memory for CPU, where only CPU is measured. With a live heap this small,
// the default would collect every few requests.
func collectLessOften() { debug.SetGCPercent(1600) }

func logErrorsOnly() {
	handler := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})
	slog.SetDefault(slog.New(handler))
	ctrllog.SetLogger(logr.FromSlogHandler(handler))
	klog.SetLogger(logr.FromSlogHandler(handler))
}
