package store_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
)

func TestCopyBlamesTheDamagedSide(t *testing.T) {
	whole := bytes.Repeat([]byte("0123456789"), 300_000)
	damaged := append([]byte("x"), whole[1:]...)
	damagedLate := append(bytes.Clone(whole[:len(whole)-1]), 'x')
	ref, _ := store.Sum(t.Context(), bytes.NewReader(whole))
	for name, c := range map[string]struct {
		source, partial []byte
		arrives         bool
	}{
		"source":             {damaged, nil, false},
		"source, on resumed": {damagedLate, whole[:1000], false},
		"partial":            {whole, damaged[:1000], true},
		"neither":            {whole, whole[:1000], true},
	} {
		dir, from, _ := partialFolder(t)
		_, to, _ := partialFolder(t)
		errPut := from.Put(t.Context(), ref, bytes.NewReader(whole))
		blob := filepath.Join(dir, string(ref.Hash[:2]), string(ref.Hash))
		if err := errors.Join(errPut, os.Chmod(blob, 0o600), os.WriteFile(blob, c.source, 0o600)); err != nil {
			t.Fatal(err)
		}
		broken := io.MultiReader(bytes.NewReader(c.partial), iotest.ErrReader(io.ErrUnexpectedEOF))
		_ = to.PutFrom(t.Context(), ref, 0, broken)

		err := store.Copy(t.Context(), ref, from, to)

		arrived, _ := to.Has(t.Context(), ref)
		kept, _ := from.Has(t.Context(), ref)
		if arrived != c.arrives || kept != c.arrives || errors.Is(err, failure.ErrCorrupt) == c.arrives {
			t.Errorf("damaged %s: Copy = %v; arrived: %v; still at its source: %v", name, err, arrived, kept)
		}
	}
}
