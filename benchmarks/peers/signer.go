//go:build signer

package main

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	issueLifetime = 24 * time.Hour
	// Calls run on goroutines whose stacks have already grown. More calls than this get new ones.
	signerWorkers = 64
	// A fixed window spares the pings that estimate one.
	signerWindow = 1 << 20
)

var callerID = &url.URL{Scheme: "spiffe", Host: "cluster.local", Path: "/ns/bench/sa/default"}

// signerCommand serves the Issue call with grpc-go and crypto/x509.
func signerCommand(flags *flag.FlagSet) func(context.Context) error {
	options := declareServerFlags(flags)
	return func(ctx context.Context) error {
		address, err := options.address()
		if err != nil {
			return err
		}
		identity, err := credentials.NewServerTLSFromFile(filepath.Join(options.tlsDir, "tls.crt"), filepath.Join(options.tlsDir, "tls.key"))
		if err != nil {
			return err
		}
		s, err := newSigner()
		if err != nil {
			return err
		}
		collectLessOften()
		server := grpc.NewServer(grpc.Creds(identity), grpc.ForceServerCodecV2(issueCodec{}), grpc.NumStreamWorkers(signerWorkers),
			grpc.StaticStreamWindowSize(signerWindow), grpc.StaticConnWindowSize(signerWindow))
		server.RegisterService(&grpc.ServiceDesc{
			ServiceName: "trimtab.certificates.v1.Certificates",
			Methods:     []grpc.MethodDesc{{MethodName: "Issue", Handler: s.issue}},
		}, nil)
		listener, err := net.ListenTCP("tcp", address)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, server.Stop)
		fmt.Println("ready")
		return server.Serve(listener)
	}
}

type signer struct {
	ca *authority
	// bundle never changes, so it is encoded once.
	bundle []byte
}

func newSigner() (*signer, error) {
	ca, err := newAuthority()
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(ca.pem)
	keyID := hex.EncodeToString(ca.certificate.SubjectKeyId)
	b := bundle{epoch: 1, certificates: string(ca.pem), digest: hex.EncodeToString(digest[:]), signer: keyID, lineage: keyID}
	return &signer{ca: ca, bundle: b.encode()}, nil
}

func (s *signer) issue(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	if len(metadata.ValueFromIncomingContext(ctx, "authorization")) == 0 {
		return nil, status.Error(codes.Unauthenticated, "the call has no authorization header")
	}
	var request issueRequest
	if err := decode(&request); err != nil {
		return nil, err
	}
	csr, err := checkedCSR(request.csr)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "csr: %v", err)
	}
	keyID := sha256.Sum256(csr.RawSubjectPublicKeyInfo)
	leaf := newLeaf(issueLifetime)
	leaf.SubjectKeyId = keyID[:20]
	leaf.URIs = []*url.URL{callerID}
	chain, err := s.ca.sign(leaf, csr.PublicKey)
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return &issueResponse{chain: chain, bundle: s.bundle, renewAfter: issueLifetime * 2 / 3}, nil
}

func checkedCSR(text []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("not PEM")
	}
	csr, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return csr, csr.CheckSignature()
}

// Behind a build tag, because linking gRPC would add to the resident size of every other peer.
func init() { subcommands["signer"] = signerCommand }
