package testbed

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// The sites form a star around a router. None has a route beyond these addresses.
const (
	network = "192.0.2.0/24"
	port    = 7000
)

func (n *node) gateway() string  { return fmt.Sprintf("192.0.2.%d", 4*n.index+1) }
func (n *node) address() string  { return fmt.Sprintf("192.0.2.%d", 4*n.index+2) }
func (n *node) endpoint() string { return fmt.Sprintf("%s:%d", n.address(), port) }

func forward(router *namespace) error {
	cmd := router.server(nil, "/bin/sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("turning on the router: %w: %s", err, said)
	}
	return nil
}

// connect lays a site's cable.
func (t *Testbed) connect(n *node) error {
	err := t.router.batch(t.programs["ip"],
		fmt.Sprintf("link add name %s type veth peer name cable netns %s", n.Name, n.id()),
		fmt.Sprintf("address add %s/30 dev %s", n.gateway(), n.Name),
		"link set dev "+n.Name+" up")
	if err != nil {
		return err
	}
	return n.batch(t.programs["ip"],
		"link set lo up",
		"address add "+n.address()+"/30 dev cable",
		"link set cable up",
		"route add "+network+" via "+n.gateway())
}

// shape holds every cable to its rates. A queue slows only what leaves, so the router's end sets the rate down.
func (t *Testbed) shape() error {
	limit := func(at *namespace, device string, rate int) error {
		queue := fmt.Sprintf("qdisc add dev %s root tbf rate %dmbit burst 128kb latency 50ms", device, rate)
		return at.batch(t.programs["tc"], queue)
	}
	for _, n := range t.nodes {
		if err := cmp.Or(limit(t.router, n.Name, n.Down), limit(n.namespace, "cable", n.Up)); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) listens() bool {
	sockets, _ := n.table("tcp")
	return strings.Contains(sockets, fmt.Sprintf(":%04X 00000000:0000 0A ", port))
}

// received counts the bytes that have come in by each site's cable, as the kernel saw them.
func (t *Testbed) received() (map[string]int64, error) {
	counts := map[string]int64{}
	for _, n := range t.nodes {
		devices, err := n.table("dev")
		if err != nil {
			return nil, err
		}
		_, line, _ := strings.Cut(devices, "cable:")
		first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		counts[n.Name], err = strconv.ParseInt(first, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the traffic of %s: %w", n.Name, err)
		}
	}
	return counts, nil
}
