package peer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
)

var errWrongServer = errors.New("another server answered there")

// newIdentity makes a key, and returns the settings of a server that has it.
func newIdentity() (_ *tls.Config, fingerprint string, _ error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, "", err
	}
	// Callers know the certificate by its hash, so it needs no name, and no dates for clocks to differ on.
	blank := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, public, private)
	if err != nil {
		return nil, "", err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		MinVersion:   tls.VersionTLS13, NextProtos: []string{applicationProtocol}, SessionTicketsDisabled: true,
	}, fingerprintOf(certificate), nil
}

func fingerprintOf(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

// trusting returns the settings of a client that shakes hands with one server alone.
func trusting(fingerprint string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{applicationProtocol},
		// The fingerprint takes the place of a chain of authorities.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || fingerprintOf(state.PeerCertificates[0].Raw) != fingerprint {
				return errWrongServer
			}
			return nil
		},
	}
}
