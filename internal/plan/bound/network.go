package bound

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// pathFloor holds the least latency, seconds, energy and cost of any path between two places. Each may
// come from a different path. All but the latency are for a byte.
type pathFloor struct {
	latency, seconds float64
	energy, cost     float64
}

// network holds floors on moving files, whatever their routes.
type network struct {
	sites int
	// pathFloors is nil when there are too many sites to tabulate; files then count as free.
	pathFloors []pathFloor
	// out and in are each place's bandwidth over all its channels; unlimited on an ideal network.
	out, in []float64
}

func newNetwork(p *model.Problem) network {
	n := len(p.Sites)
	net := network{sites: n, out: make([]float64, n), in: make([]float64, n)}
	for i, s := range p.Sites {
		net.out[i], net.in[i] = s.Up, s.Down
		for other := range int32(n) {
			if h := p.Hop(int32(i), other); h.Link {
				net.out[i] += h.Rate
				net.in[i] += h.Rate
			}
		}
		if !p.Shared {
			net.out[i], net.in[i] = math.Inf(1), math.Inf(1)
		}
	}
	if n > 128 || len(p.Bundles) == 0 || n*n*p.Reads.Total() > max(2e7, 400*p.Tasks()) {
		return net
	}
	// Finite, so that an empty file times it is still a number.
	const never = 1e100
	net.pathFloors = slices.Repeat([]pathFloor{{never, never, never, never}}, n*n)
	for i := range net.pathFloors {
		if h := p.Hop(int32(i/n), int32(i%n)); h.Exists {
			net.pathFloors[i] = pathFloor{h.Latency, 1 / h.Rate, h.Energy, h.Cost}
		} else if i/n == i%n {
			net.pathFloors[i] = pathFloor{}
		}
	}
	for via := range n {
		for i := range net.pathFloors {
			t := &net.pathFloors[i]
			a := net.pathFloors[i/n*n+via]
			b := net.pathFloors[via*n+i%n]
			*t = pathFloor{
				min(t.latency, a.latency+b.latency), min(t.seconds, a.seconds+b.seconds),
				min(t.energy, a.energy+b.energy), min(t.cost, a.cost+b.cost),
			}
		}
	}
	return net
}

func (n *network) pathFloor(from, to int32) pathFloor {
	if n.pathFloors == nil {
		return pathFloor{}
	}
	return n.pathFloors[int(from)*n.sites+int(to)]
}

// delay is the least time in which a bundle that is at one place alone can be whole at another.
func (n *network) delay(b *model.Bundle, from, to int32) float64 {
	if from == to {
		return 0
	}
	t := n.pathFloor(from, to)
	delay := t.latency + b.Largest*t.seconds
	if b.Bytes > b.Largest {
		delay = max(delay, b.Bytes/min(n.out[from], n.in[to]))
	}
	return delay
}

// fetch is the least that it takes to have a supplied bundle at a place; its latency is the whole delay.
func (n *network) fetch(b *model.Bundle, to int32) pathFloor {
	if b.At == nil {
		return pathFloor{}
	}
	least := pathFloor{latency: math.Inf(1), energy: math.Inf(1), cost: math.Inf(1)}
	for _, from := range b.At {
		t := n.pathFloor(from, to)
		least.latency = min(least.latency, t.latency+b.Largest*t.seconds)
		least.energy = min(least.energy, t.energy*b.Bytes)
		least.cost = min(least.cost, t.cost*b.Bytes)
	}
	if len(b.At) == 1 {
		least.latency = n.delay(b, b.At[0], to)
	}
	return least
}
