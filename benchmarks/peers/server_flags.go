package main

import (
	"errors"
	"flag"
	"net"
)

// serverFlags say where a server listens and what it presents.
type serverFlags struct {
	listen, tlsDir string
}

func declareServerFlags(flags *flag.FlagSet) *serverFlags {
	s := &serverFlags{}
	flags.StringVar(&s.listen, "listen", "", "`HOST:PORT` to listen on (required)")
	flags.StringVar(&s.tlsDir, "tls-dir", "", "`folder` of tls.crt and tls.key (required)")
	return s
}

// address checks both flags, and returns where to listen.
func (s *serverFlags) address() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	if err != nil {
		return nil, err
	}
	if address.IP == nil || address.Port == 0 || s.tlsDir == "" {
		return nil, errors.New("--listen, with a host and a port, and --tls-dir are required")
	}
	return address, nil
}
