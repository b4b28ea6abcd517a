package image

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/tierwise/tierwise/internal/setup/pack"
)

// The worker has a folder of its own, since a folder in a layer replaces a link of that name, such
// as the base's /bin.
const (
	workerDir  = "/tierwise/"
	workerPath = workerDir + "tierwise"
	// lambdaPath starts the worker as a custom runtime for AWS Lambda.
	lambdaPath       = workerDir + "bootstrap"
	certificatesPath = workerDir + "certificates.pem"
)

func workerLayer(worker pack.Worker, lacking missing, scratch string) (v1.Layer, error) {
	program, err := os.ReadFile(worker.Path)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(scratch, "worker-layer"))
	if err != nil {
		return nil, err
	}
	compressed := gzip.NewWriter(file)
	out := newTarWriter(compressed)
	out.entry(tar.Header{Typeflag: tar.TypeDir, Name: workerDir[1:], Mode: 0o755})
	out.file(workerPath[1:], 0o755, program)
	out.entry(tar.Header{Typeflag: tar.TypeSymlink, Name: lambdaPath[1:], Linkname: "tierwise", Mode: 0o777})
	if lacking.certificates {
		out.file(certificatesPath[1:], 0o644, authorities())
	}
	if lacking.tmp {
		out.entry(tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777})
	}
	if err := cmp.Or(out.close(), compressed.Close(), file.Close()); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(file.Name(), tarball.WithMediaType(types.OCILayer))
}

// authorities are Mozilla's roots of trust, without those whose limits a PEM file cannot state.
func authorities() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// tarWriter writes entries that carry no time or owner, and keeps the first error.
type tarWriter struct {
	out *tar.Writer
	err error
}

func newTarWriter(w io.Writer) *tarWriter { return &tarWriter{out: tar.NewWriter(w)} }

func (w *tarWriter) entry(header tar.Header) {
	header.ModTime = time.Unix(0, 0)
	if w.err == nil {
		w.err = w.out.WriteHeader(&header)
	}
}

func (w *tarWriter) file(name string, mode int64, content []byte) {
	w.entry(tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
	if w.err == nil {
		_, w.err = w.out.Write(content)
	}
}

func (w *tarWriter) close() error { return cmp.Or(w.err, w.out.Close()) }
