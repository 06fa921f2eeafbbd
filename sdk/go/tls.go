package sdk

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
)

// mutualTLS reads the folder anew for each handshake, of which there are few.
func mutualTLS(folder, caller string) (*tls.Config, error) {
	load := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		pair, err := tls.LoadX509KeyPair(filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key"))
		if err != nil {
			return nil, err
		}
		trust, err := os.ReadFile(filepath.Join(folder, "ca.crt"))
		if err != nil {
			return nil, err
		}
		authorities := x509.NewCertPool()
		if !authorities.AppendCertsFromPEM(trust) {
			return nil, fmt.Errorf("%s/ca.crt holds no certificate", folder)
		}
		return &tls.Config{
			Certificates: []tls.Certificate{pair},
			ClientCAs:    authorities,
			ClientAuth:   tls.RequireAndVerifyClientCert,
			// Every account can get a certificate from this authority.
			VerifyConnection: func(state tls.ConnectionState) error {
				if uris := state.PeerCertificates[0].URIs; len(uris) != 1 || uris[0].String() != caller {
					return fmt.Errorf("the client's certificate is for %v, not %s", uris, caller)
				}
				return nil
			},
		}, nil
	}
	_, err := load(nil)
	return &tls.Config{GetConfigForClient: load}, err
}
