// Package starter writes a first workflow and platform.
package starter

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/tierwise/tierwise/internal/base/host"
	"github.com/tierwise/tierwise/internal/worker/gpu"
)

var (
	//go:embed workflow.yaml
	workflowText string
	//go:embed platform.yaml
	platformTemplate string
)

// Write makes workflow.yaml and platform.yaml in a folder. It leaves one that is there as it is.
func Write(folder string) (written, kept []string, err error) {
	machine := host.Device()
	facts := struct {
		Cores  float64
		Memory string
		GPUs   int
	}{Cores: machine.Cores, GPUs: gpu.NewPool(nil).Count(context.Background())}
	if !math.IsInf(machine.Memory, 1) {
		facts.Memory = fmt.Sprintf("%gGiB", math.Floor(machine.Memory/(1<<30)*10)/10)
	}
	var platformText strings.Builder
	if err := template.Must(template.New("").Parse(platformTemplate)).Execute(&platformText, facts); err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, nil, err
	}
	for _, file := range [][2]string{{"workflow.yaml", workflowText}, {"platform.yaml", platformText.String()}} {
		path := filepath.Join(folder, file[0])
		err := create(path, file[1])
		switch {
		case errors.Is(err, fs.ErrExist):
			kept = append(kept, path)
		case err != nil:
			return written, kept, err
		default:
			written = append(written, path)
		}
	}
	return written, kept, nil
}

func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}
