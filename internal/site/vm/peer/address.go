package peer

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Loopback is the address of a worker that only its own machine is to reach.
const Loopback = "127.0.0.1"

// maxGuesses keeps a host of many containers from being tried at each of their bridges.
const maxGuesses = 16

// SplitAddress reads "", a host, or host:port. The port is 0 if none is given.
func SplitAddress(address string) (host string, port uint16, err error) {
	bare := strings.TrimSuffix(strings.TrimPrefix(address, "["), "]")
	if _, err := netip.ParseAddr(bare); err == nil {
		return bare, 0, nil
	}
	host = address
	number := uint64(0)
	if strings.Contains(address, ":") {
		var digits string
		host, digits, err = net.SplitHostPort(address)
		if err == nil {
			number, err = strconv.ParseUint(digits, 10, 16)
		}
	}
	if err != nil || strings.ContainsAny(host, " /@[]") {
		return "", 0, fmt.Errorf("address: %q is not a host, or host:port with a port up to 65535", address)
	}
	return host, uint16(number), nil
}

// listen opens a port for peers that are to come to address, and returns where to send them.
func listen(address string) (listeners []net.Listener, guesses []string, err error) {
	host, port, err := SplitAddress(address)
	if err != nil {
		return nil, nil, err
	}
	ips := bindings(host, ownAddresses(os.Getenv("SSH_CONNECTION"), interfaceAddresses()))
	for _, ip := range ips {
		l, refusal := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, port)))
		if refusal != nil {
			err = cmp.Or(err, refusal)
			continue
		}
		port = l.Addr().(*net.TCPAddr).AddrPort().Port()
		listeners = append(listeners, l)
		guesses = append(guesses, l.Addr().String())
	}
	switch {
	case listeners == nil:
		return nil, nil, cmp.Or(err, errors.New("the machine has no network address"))
	case host != "":
		guesses = []string{net.JoinHostPort(host, strconv.Itoa(int(port)))}
	}
	return listeners, guesses, nil
}

// bindings are the addresses to listen on. A host that is none of the machine's own may be
// translated to any of them. So may a name, which can mean one thing here and another to a peer.
func bindings(host string, own []netip.Addr) []netip.Addr {
	if host == "localhost" {
		host = Loopback
	}
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || slices.Contains(own, ip)) {
		return []netip.Addr{ip}
	}
	return own[:min(len(own), maxGuesses)]
}

// ownAddresses begins with the one that ssh reached, which is loopback at the end of a tunnel.
func ownAddresses(sshConnection string, interfaces []netip.Addr) (own []netip.Addr) {
	if fields := strings.Fields(sshConnection); len(fields) == 4 {
		if ip, err := netip.ParseAddr(fields[2]); err == nil && (ip.IsLoopback() || ip.IsGlobalUnicast()) {
			own = append(own, ip.Unmap())
		}
	}
	for _, ip := range interfaces {
		if ip.IsGlobalUnicast() && !slices.Contains(own, ip) {
			own = append(own, ip)
		}
	}
	return own
}

// interfaceAddresses leaves out what it cannot read, since ssh's address may be enough.
func interfaceAddresses() (ips []netip.Addr) {
	interfaces, _ := net.Interfaces()
	for _, each := range interfaces {
		if each.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, _ := each.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				ips = append(ips, prefix.Addr())
			}
		}
	}
	return ips
}
