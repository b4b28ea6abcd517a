package store_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/tierwise/tierwise/internal/store"
)

func TestSumHashesEveryByteAndReportsALateError(t *testing.T) {
	content := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for _, size := range []int{0, 512<<10 - 1, 512 << 10, 512<<10 + 1, 1 << 20, len(content) - 7} {
		want := store.Ref{Hash: store.Hash(fmt.Sprintf("%x", sha256.Sum256(content[:size]))), Size: int64(size)}
		got, err := store.Sum(t.Context(), iotest.HalfReader(bytes.NewReader(content[:size])))
		if got != want || err != nil {
			t.Errorf("Sum = %v, %v; want %v", got, err, want)
		}
		cut := io.MultiReader(bytes.NewReader(content[:size]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := store.Sum(t.Context(), cut); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d bytes, the error is %v", size, err)
		}
	}
}
