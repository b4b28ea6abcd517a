package image

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

type layer []tar.Header

func program(name string) tar.Header { return tar.Header{Name: name, Mode: 0o755} }

func folder(name string, mode int64) tar.Header {
	return tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}
}

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func treeOf(t *testing.T, layers ...layer) fileTree {
	t.Helper()
	files := newFileTree()
	for _, headers := range layers {
		var content bytes.Buffer
		w := newTarWriter(&content)
		for _, header := range headers {
			w.entry(header)
		}
		if err := w.close(); err != nil {
			t.Fatal(err)
		}
		if err := files.apply(static.NewLayer(content.Bytes(), types.OCIUncompressedLayer)); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestFindingTheShell(t *testing.T) {
	for name, test := range map[string]struct {
		layers []layer
		found  bool
	}{
		"Debian's links": {
			[]layer{{link("./bin", "usr/bin"), program("./usr/bin/dash"), link("./usr/bin/sh", "dash")}}, true,
		},
		"a hard link": {
			[]layer{{program("bin/["), {Typeflag: tar.TypeLink, Name: "bin/sh", Linkname: "bin/["}}}, true,
		},
		"Alpine's link":       {[]layer{{program("bin/busybox"), link("bin/sh", "/bin/busybox")}}, true},
		"a link upwards":      {[]layer{{program("opt/sh"), link("bin/sh", "../../opt/sh")}}, true},
		"its folder again":    {[]layer{{program("bin/sh")}, {folder("bin/", 0o755)}}, true},
		"above a whiteout":    {[]layer{{program("bin/a")}, {program("bin/sh"), {Name: "bin/.wh..wh..opq"}}}, true},
		"a dangling link":     {[]layer{{link("bin/sh", "dash")}}, false},
		"a loop":              {[]layer{{link("bin/sh", "sh")}}, false},
		"not executable":      {[]layer{{{Name: "bin/sh", Mode: 0o644}}}, false},
		"removed":             {[]layer{{program("bin/sh")}, {{Name: "bin/.wh.sh"}}}, false},
		"its folder is wiped": {[]layer{{program("bin/sh")}, {{Name: "bin/.wh..wh..opq"}}}, false},
	} {
		if _, err := configureFor(v1.Config{}, treeOf(t, test.layers...), ""); (err == nil) != test.found {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestChoosingTheUser(t *testing.T) {
	files := treeOf(t, layer{program("bin/sh"), folder("root/", 0o700), program("root/conda/bin/python")})
	conda := []string{"PATH=/root/conda/bin:/bin"}
	for _, test := range []struct {
		base                 v1.Config
		asked, want, warning string
	}{
		{want: unprivileged},
		{base: v1.Config{User: "root:root"}, want: unprivileged},
		{base: v1.Config{User: "app"}, want: "app"},
		{base: v1.Config{Env: conda}, warning: "as root, since the base uses /root/conda/bin"},
		{base: v1.Config{Env: []string{"HOME=/root"}}, warning: "as root"},
		{base: v1.Config{Env: conda}, asked: "1000", want: "1000"},
		{
			base:  v1.Config{Entrypoint: []string{"/activate.sh"}},
			asked: "0", want: "0", warning: "/activate.sh does not run",
		},
	} {
		run, err := configureFor(test.base, files, test.asked)
		warned := strings.Join(run.warnings, "\n")
		warnedRightly := strings.Contains(warned, test.warning) && (test.warning != "" || warned == "")
		if err != nil || run.config.User != test.want || !warnedRightly {
			t.Errorf("%+v: got the user %q, %q, %v", test, run.config.User, warned, err)
		}
	}
}

func TestOnlyWhatTheBaseLacksIsSupplied(t *testing.T) {
	bare, _ := configureFor(v1.Config{}, treeOf(t, layer{program("bin/sh")}), "")
	suppliesBoth := bare.missing == missing{tmp: true, certificates: true}
	if !suppliesBoth || bare.variable("SSL_CERT_FILE") != certificatesPath {
		t.Errorf("a bare base gets %+v", bare)
	}
	complete := layer{program("bin/sh"), folder("tmp/", 0o1777), {Name: "etc/ssl/cert.pem"}}
	full, _ := configureFor(v1.Config{}, treeOf(t, complete), "")
	if full.missing != (missing{}) || full.variable("SSL_CERT_FILE") != "" {
		t.Errorf("a full base gets %+v", full)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(authorities()) {
		t.Error("the supplied certificates cannot be read")
	}
}
