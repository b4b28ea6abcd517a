// Package knative serves a function behind Knative's queue-proxy for a test. The proxy takes fixed
// ports on every interface, so the test must begin with netns.Reexec and run one proxy at a time.
package knative

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/tierwise/tierwise/internal/test/daemon"
	"github.com/tierwise/tierwise/internal/test/netns"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// Token is the function's, and TokenEnv the variable in which a client finds it.
const (
	Token    = "the-token-of-the-knative-test"
	TokenEnv = "KNATIVE_TEST_TOKEN"
)

const proxyPort = "8012"

// Options are a revision's settings. The zero value is ready to use.
type Options struct {
	// Concurrency is how many calls run at once, with ten times as many queued; 0 means any number.
	Concurrency int
	// Timeout is in seconds; 0 means 300.
	Timeout int
}

// Service is `function serve` behind the proxy.
type Service struct {
	Reach  platform.HTTP
	server *daemon.Daemon
}

// Start serves program, a build of tierwise, until the test ends. It sets TokenEnv.
func Start(t testing.TB, program string) platform.HTTP {
	t.Helper()
	return StartWith(t, program, Options{}).Reach
}

// StartWith is Start with settings.
func StartWith(t testing.TB, program string, options Options) *Service {
	t.Helper()
	requireNamespace(t)
	address, err := daemon.FreeAddress()
	check(t, err)
	s := &Service{}
	cmd := exec.Command(program, "function", "serve", "--dir", t.TempDir())
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "PORT=" + portOf(t, address), "TIERWISE_TOKEN=" + Token,
	}
	s.server, err = daemon.Start(cmd, listening(address))
	check(t, err)
	t.Cleanup(s.server.Stop)
	s.Reach = Proxy(t, address, options)
	return s
}

// KillServer ends the server at once, and leaves the proxy running.
func (s *Service) KillServer() { s.server.Kill() }

// Proxy puts the proxy in front of any server on 127.0.0.1 until the test ends. It sets TokenEnv.
func Proxy(t testing.TB, address string, options Options) platform.HTTP {
	t.Helper()
	requireNamespace(t)
	cmd := exec.Command(testenv.Program(t, "queue"))
	cmd.Env = []string{
		"CONTAINER_CONCURRENCY=" + strconv.Itoa(options.Concurrency),
		"REVISION_TIMEOUT_SECONDS=" + strconv.Itoa(cmp.Or(options.Timeout, 300)),
		"USER_PORT=" + portOf(t, address), "QUEUE_SERVING_PORT=" + proxyPort, "QUEUE_SERVING_TLS_PORT=8112",
		"SERVING_LOGGING_CONFIG=", "SERVING_LOGGING_LEVEL=warn",
		"SERVING_NAMESPACE=test", "SERVING_SERVICE=tierwise", "SERVING_CONFIGURATION=tierwise",
		"SERVING_REVISION=tierwise-1", "SERVING_POD=tierwise-1-pod", "SERVING_POD_IP=127.0.0.1",
	}
	proxy, err := daemon.Start(cmd, listening("127.0.0.1:"+proxyPort))
	check(t, err)
	// Asked politely, it would drain for 30 s.
	t.Cleanup(proxy.Kill)
	t.Setenv(TokenEnv, Token)
	return platform.HTTP{URL: "http://127.0.0.1:" + proxyPort, TokenEnv: TokenEnv}
}

func requireNamespace(t testing.TB) {
	t.Helper()
	if !netns.Inside() {
		t.Fatal("Knative's proxy listens on every interface; begin the test with netns.Reexec")
	}
}

func listening(address string) func() bool {
	return func() bool { return daemon.Listening(address) }
}

func portOf(t testing.TB, address string) string {
	t.Helper()
	_, port, err := net.SplitHostPort(address)
	check(t, err)
	return port
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
