//go:build unix

package power

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

func TestCommandPastItsLimitIsKilledWithItsChildren(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	if err := exec.Command("mkfifo", pipe).Run(); err != nil {
		t.Fatal(err)
	}
	held, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	c := &Controller{Platform: &platform.Platform{Path: filepath.Join(dir, "platform.yaml")}}
	err = c.run(t.Context(), "sleep 1000 >pipe & wait", 200*time.Millisecond, func(proc.ID) {})
	if err == nil || !strings.Contains(err.Error(), "did not end within 200ms") {
		t.Errorf("run = %v", err)
	}
	// The pipe ends when the child does. The deadline only turns a hang into a message.
	_ = held.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child is still running: %v", err)
	}
}

func TestSecretAtTheCutOfLongOutputIsHidden(t *testing.T) {
	c := &Controller{Platform: &platform.Platform{}, Secrets: []string{"", "SECRETSECRET\n"}}
	err := c.run(t.Context(), "printf %09000dSECRETSECRET%04090d 0 0; false", time.Minute, func(proc.ID) {})
	if err == nil || !strings.HasSuffix(err.Error(), "\n******"+strings.Repeat("0", 4090)) {
		t.Errorf("run = %.100v", err)
	}
}
