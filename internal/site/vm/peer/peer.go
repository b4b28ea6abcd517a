// Package peer carries one blob between two workers, over TLS. One of them starts a server with a key
// that lives only in its memory. The other gets a Pass for it by way of the run, which has an
// authenticated session to each.
package peer

import (
	"net"
	"net/http"
	"time"
)

// Access is what a grant allows to be done with its blob.
type Access string

// The kinds of access.
const (
	Read  Access = "read"
	Write Access = "write"
)

// Pass leads to a server and lets its holder in. It is a secret: never log or keep one.
type Pass struct {
	// Addresses are guesses, as host:port. The fingerprint tells which of them is right.
	Addresses   []string `json:"addresses"`
	Fingerprint string   `json:"fingerprint"`
	Grant       string   `json:"grant"`
}

const applicationProtocol = "h2"

func protocols() *http.Protocols {
	var p http.Protocols
	p.SetHTTP2(true)
	return &p
}

// limits has each end ping a silent one. Unlike a deadline, that spares a worker which is only busy
// hashing the beginning of a big file.
func limits() *http.HTTP2Config {
	return &http.HTTP2Config{
		SendPingTimeout: 10 * time.Second, PingTimeout: 20 * time.Second, WriteByteTimeout: 30 * time.Second,
		// The window is enough for 1 Gbit/s across an ocean.
		MaxReceiveBufferPerStream: 16 << 20, MaxReceiveBufferPerConnection: 16 << 20,
		MaxReadFrameSize: 256 << 10,
	}
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		l.Close()
	}
}
