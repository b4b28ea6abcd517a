package gnn

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/tierwise/tierwise/internal/base/textfile"
)

// FileVersion is the version of the model file. It fixes the features and the layers too.
const FileVersion = 2

// Numbers are written as base64 of little-endian float32, followed by the start of their SHA-256.
type Numbers []float32

const digestBytes = 8

// MarshalJSON implements json.Marshaler.
func (n Numbers) MarshalJSON() ([]byte, error) {
	data, err := binary.Append(nil, binary.LittleEndian, []float32(n))
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(data)
	return json.Marshal(append(data, digest[:digestBytes]...))
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Numbers) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	size := max(0, len(data)-digestBytes)
	if digest := sha256.Sum256(data[:size]); !bytes.Equal(digest[:digestBytes], data[size:]) {
		return errors.New("its numbers do not match their checksum")
	}
	*n = make(Numbers, size/4)
	if _, err := binary.Decode(data, binary.LittleEndian, []float32(*n)); err != nil {
		return err
	}
	if slices.ContainsFunc(*n, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }) {
		return errors.New("some of its numbers are not finite")
	}
	return nil
}

type modelFile struct {
	Version int     `json:"version"`
	Variant Variant `json:"variant"`
	Weights Numbers `json:"weights"`
}

// Write prints the model as JSON.
func (m *Model) Write(w io.Writer) error {
	return json.NewEncoder(w).Encode(modelFile{FileVersion, m.Variant, m.Weights})
}

// Read reads what Write has written.
func Read(path string) (*Model, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	m, err := parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func parse(text []byte) (*Model, error) {
	var header struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(text, &header)
	if err == nil && header.Version > FileVersion {
		const format = "version: this model is version %d and this Tierwise reads up to %d; upgrade it"
		return nil, fmt.Errorf(format, header.Version, FileVersion)
	}
	var file modelFile
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("this is not a model, or it is damaged: %w", err)
	}
	if file.Weights == nil {
		return nil, errors.New("this is not a model: it has no weights; 'tierwise train' makes one")
	}
	m := &Model{file.Variant, Migrate(file.Version, file.Variant, file.Weights)}
	return m, m.Validate()
}

// Validate checks that the weights are those of a known variant.
func (m *Model) Validate() error {
	if m.Variant != General && m.Variant != Paper {
		return fmt.Errorf("variant: %q is not %s or %s", m.Variant, General, Paper)
	}
	if want := designOf(m.Variant).Size; len(m.Weights) != want {
		return fmt.Errorf("weights: the %s variant has %d, and this model has %d", m.Variant, want, len(m.Weights))
	}
	return nil
}

//go:generate go run ../../../../cmd/tierwise train --episodes 10000 --entropy 1 --decay -o default.json
//go:embed default.json
var shipped []byte

// Default returns the model that ships in the program. Callers must not change it.
var Default = sync.OnceValues(func() (*Model, error) { return parse(shipped) })
