// Package daemon runs a server on 127.0.0.1 for a test.
package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"syscall"
	"time"
)

// Daemon is a server that has been ready.
type Daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// FreeAddress returns a loopback address at which nothing listened a moment ago.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Listening reports whether something takes connections at an address.
func Listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// Start runs cmd and waits until it is ready. If it exits first, the error holds its output.
func Start(cmd *exec.Cmd, ready func() bool) (*Daemon, error) {
	var said bytes.Buffer
	cmd.Stdout = &said
	cmd.Stderr = &said
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d := &Daemon{cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(d.exited)
		_ = cmd.Wait()
	}()
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); {
		if ready() {
			return d, nil
		}
		select {
		case <-d.exited:
			return nil, fmt.Errorf("%s did not start:\n%s", cmd.Path, &said)
		case <-time.After(10 * time.Millisecond):
		}
	}
	d.Kill()
	return nil, errors.New(cmd.Path + " never became ready")
}

// Stop lets the server end its own children, and waits for it.
func (d *Daemon) Stop() {
	_ = d.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-d.exited:
	case <-time.After(20 * time.Second):
		d.Kill()
	}
}

// Kill ends the server at once, and waits for it.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill()
	<-d.exited
}
