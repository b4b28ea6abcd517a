package image

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/tierwise/tierwise/internal/worker"
)

const (
	// unprivileged is the user that images without a user database commonly run as.
	unprivileged = "65532:65532"
	// enginePath is the PATH that container engines give an image that sets none.
	enginePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// certificateBundles are where Go looks for the authorities that vouch for the store.
var certificateBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// workerConfig is how the worker runs on one base.
type workerConfig struct {
	config   v1.Config
	missing  missing
	warnings []string
}

// missing says which of the things that the worker needs are not in the base.
type missing struct{ tmp, certificates bool }

func configureFor(base v1.Config, files fileTree, user string) (workerConfig, error) {
	f := workerConfig{config: v1.Config{
		Entrypoint: []string{workerPath, "function", "serve"}, WorkingDir: "/",
		Env: slices.Clone(base.Env), Labels: base.Labels, User: cmp.Or(user, base.User),
	}}
	f.passVariables()
	f.setDefault("PATH", enginePath)
	// Without it the server would listen on loopback alone.
	f.setDefault("PORT", "8080")
	search := strings.Split(f.variable("PATH"), ":")
	hasShell := func(dir string) bool { return files.hasProgram(dir + "/sh") }
	if !slices.ContainsFunc(append(search, "/bin"), hasShell) {
		return f, errors.New("it has no sh, which runs every task; choose a base with a shell, such as debian:13-slim")
	}
	if user == "" && isRoot(base.User) {
		f.avoidRoot(files, search)
	}
	tmp, _ := files.find("/tmp")
	f.missing.tmp = tmp == nil || tmp.mode.Perm() != 0o777
	if f.variable("SSL_CERT_FILE") == "" && !slices.ContainsFunc(certificateBundles, files.has) {
		f.missing.certificates = true
		f.setDefault("SSL_CERT_FILE", certificatesPath)
	}
	if len(base.Entrypoint) > 0 && base.Entrypoint[0] != workerPath {
		f.warnf("the base's entry point %s does not run, so tasks lack whatever it sets up", base.Entrypoint[0])
	}
	return f, nil
}

// passVariables lets tasks see what the base sets, such as PYTHONPATH, and nothing that is added at
// deployment, such as the token.
func (f *workerConfig) passVariables() {
	var names []string
	for _, entry := range f.config.Env {
		if name, _, _ := strings.Cut(entry, "="); !strings.HasPrefix(name, "TIERWISE_") {
			names = append(names, name)
		}
	}
	if names != nil {
		f.setDefault(worker.PassVariable, strings.Join(names, ","))
	}
}

func isRoot(user string) bool {
	name, _, _ := strings.Cut(user, ":")
	return name == "" || name == "0" || name == "root"
}

// avoidRoot chooses another user, unless that one could not reach what the base has set up.
func (f *workerConfig) avoidRoot(files fileTree, search []string) {
	for _, dir := range append(search, f.variable("HOME"), f.variable("TMPDIR")) {
		if found, public := files.find(dir); found != nil && !public {
			f.warnf("tasks will run as root, since the base uses %s and other users cannot enter it; "+
				"--user chooses another", dir)
			return
		}
	}
	f.config.User = unprivileged
	f.setDefault("HOME", "/tmp")
}

func (f *workerConfig) variable(name string) string {
	for _, entry := range slices.Backward(f.config.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (f *workerConfig) setDefault(name, value string) {
	if f.variable(name) == "" {
		f.config.Env = append(f.config.Env, name+"="+value)
	}
}

func (f *workerConfig) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}
