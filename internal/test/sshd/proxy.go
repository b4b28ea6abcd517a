package sshd

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/platform"
)

// Proxy is a network between ssh and its server that a test can break. Every method is safe for
// concurrent use.
type Proxy struct {
	server   string
	carriers sync.WaitGroup

	mu sync.Mutex
	// changed wakes the carriers of stalled connections.
	changed              *sync.Cond
	open                 map[*connection]bool
	refusing, swallowing bool
	refused              int
	carried, rate        int64
	alarmAt              int64
	alarm                func()
}

type connection struct {
	client, server net.Conn
	stalled        bool
}

// NewProxy puts a proxy before a server from Start until the test ends, and returns how to reach
// the server through it.
func NewProxy(t testing.TB, direct platform.SSH) (*Proxy, platform.SSH) {
	t.Helper()
	config, err := os.ReadFile(direct.Config)
	check(t, err)
	port := string(regexp.MustCompile(`(?m)^Port (\d+)$`).FindSubmatch(config)[1])
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &Proxy{server: "127.0.0.1:" + port, open: map[*connection]bool{}}
	p.changed = sync.NewCond(&p.mu)
	p.carriers.Go(func() { p.accept(listener) })
	t.Cleanup(func() {
		listener.Close()
		p.Refuse()
		p.carriers.Wait()
	})

	// Of two values for one setting, ssh takes the first.
	own := listener.Addr().(*net.TCPAddr).Port
	proxied := direct
	proxied.Config = fmt.Sprintf("%s-%d", direct.Config, own)
	config = fmt.Appendf(nil, "Port %d\nHostKeyAlias [127.0.0.1]:%s\n%s", own, port, config)
	check(t, os.WriteFile(proxied.Config, config, 0o600))
	return p, proxied
}

// Cut closes the open connections. New ones get through.
func (p *Proxy) Cut() { p.change(p.cut) }

// Refuse is Cut, and also closes new connections until Mend.
func (p *Proxy) Refuse() {
	p.change(func() {
		p.refusing = true
		p.cut()
	})
}

// Stall has the open connections carry nothing until Mend, not even their end. New ones get through.
func (p *Proxy) Stall() { p.change(func() { p.setStalled(true) }) }

// Swallow is Stall, and also stalls new connections until Mend.
func (p *Proxy) Swallow() {
	p.change(func() {
		p.swallowing = true
		p.setStalled(true)
	})
}

// Mend lets new connections through, and delivers what stalled ones were holding.
func (p *Proxy) Mend() {
	p.change(func() {
		p.refusing = false
		p.swallowing = false
		p.setStalled(false)
	})
}

// Limit slows each direction of each connection to so many bytes a second; 0 means no limit.
func (p *Proxy) Limit(rate int64) { p.change(func() { p.rate = rate }) }

// After calls do, such as Cut or Stall, once so many more bytes have been carried.
func (p *Proxy) After(bytes int64, do func()) {
	p.change(func() { p.alarmAt, p.alarm = p.carried+bytes, do })
}

// Carried is how many bytes have got through, in both directions together.
func (p *Proxy) Carried() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.carried
}

// Refused is how many new connections have been closed at once.
func (p *Proxy) Refused() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused
}

func (p *Proxy) change(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	p.changed.Broadcast()
}

func (p *Proxy) cut() {
	for c := range p.open {
		p.drop(c)
	}
}

func (p *Proxy) drop(c *connection) {
	c.client.Close()
	c.server.Close()
	c.stalled = false
	delete(p.open, c)
}

func (p *Proxy) setStalled(stalled bool) {
	for c := range p.open {
		c.stalled = stalled
	}
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.server)
		if err != nil {
			client.Close()
			continue
		}
		c := &connection{client: client, server: server}
		p.change(func() {
			p.open[c] = true
			c.stalled = p.swallowing
			if p.refusing {
				p.refused++
				p.drop(c)
			}
		})
		p.carriers.Go(func() { p.carry(c, server, client) })
		p.carriers.Go(func() { p.carry(c, client, server) })
	}
}

func (p *Proxy) carry(c *connection, to, from net.Conn) {
	defer p.change(func() { p.drop(c) })
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		delay, alarm := p.admit(c, n)
		if err != nil {
			return
		}
		if alarm != nil {
			alarm()
		}
		time.Sleep(delay)
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// admit waits while a connection is stalled, and then counts n bytes.
func (p *Proxy) admit(c *connection, n int) (delay time.Duration, alarm func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c.stalled {
		p.changed.Wait()
	}
	p.carried += int64(n)
	if n > 0 && p.carried >= p.alarmAt {
		alarm = p.alarm
		p.alarm = nil
	}
	if p.rate > 0 {
		delay = time.Duration(n) * time.Second / time.Duration(p.rate)
	}
	return delay, alarm
}
