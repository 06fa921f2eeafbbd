// Package sdk serves a Trimtab reconciler. The messages are in reconcilerpb, whose comments are the manual.
package sdk

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	pb "trimtab.io/sdk/reconcilerpb"
)

const (
	maxMessageBytes = 64 << 20
	defaultCaller   = "spiffe://cluster.local/ns/trimtab-system/sa/trimtab-orchestrator"
)

// Serve answers calls until SIGTERM or SIGINT, and then lets running ones finish.
//
// It listens on $TRIMTAB_LISTEN, or ":9443". A "unix:" address needs no TLS. On any other it uses
// tls.crt, tls.key and ca.crt in $TRIMTAB_TLS_DIR, and accepts only the SPIFFE ID in $TRIMTAB_CALLER.
func Serve(reconciler pb.ReconcilerServer) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.UnaryInterceptor(survive),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
		// Only a new connection sees a new certificate, or a new replica.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: time.Hour}),
	}
	network := "unix"
	address, local := strings.CutPrefix(cmp.Or(os.Getenv("TRIMTAB_LISTEN"), ":9443"), "unix:")
	if !local {
		folder := os.Getenv("TRIMTAB_TLS_DIR")
		if folder == "" {
			return errors.New("set TRIMTAB_TLS_DIR to a Certificate's Secret, or TRIMTAB_LISTEN to unix:/path")
		}
		config, err := mutualTLS(folder, cmp.Or(os.Getenv("TRIMTAB_CALLER"), defaultCaller))
		if err != nil {
			return err
		}
		network, options = "tcp", append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	server := grpc.NewServer(options...)
	pb.RegisterReconcilerServer(server, reconciler)
	context.AfterFunc(ctx, server.GracefulStop)
	log.Println("listening on", listener.Addr())
	return server.Serve(listener)
}

// survive keeps a panic over one parent from ending the passes of all.
func survive(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("panic: %v\n%s", cause, debug.Stack())
			err = status.Errorf(codes.Internal, "panic: %v", cause)
		}
	}()
	return handle(ctx, request)
}
