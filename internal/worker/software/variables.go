package software

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// variablesFile takes the variables of a shell. They stay out of its output, where whatever else is printed
// could mix with them, and where secrets among them would be shown.
type variablesFile string

func (r Request) variablesFile() variablesFile {
	return variablesFile(filepath.Join(r.Scratch, "variables"))
}

// saveCommand writes the file. It holds exported functions too, since bash passes those on as variables.
func (f variablesFile) saveCommand() string {
	return "(umask 077; exec /usr/bin/env -0 >|" + proc.Quote(string(f)) + ")"
}

// runForVariables runs a shell that ends with the request's saveCommand, and returns the variables that it has left.
// Those are nil if it never came so far.
func (s *Site) runForVariables(ctx context.Context, r Request, command proc.Command) (ending, Env, error) {
	file := r.variablesFile()
	defer os.Remove(string(file))
	read, err := file.listen()
	if err != nil {
		return ending{}, nil, err
	}
	end, err := s.run(ctx, r, command, s.shellLimit)
	return end, parseVariables(read(), command.Env), err
}

// listen makes the file a named pipe, so that no secret is written to disk. It is a plain file only where the disk
// has no such pipes. read must be called, once the shell has ended.
func (f variablesFile) listen() (read func() []byte, _ error) {
	path := string(f)
	_ = os.Remove(path)
	isPipe := makePipe(path) == nil
	if !isPipe {
		return f.readPlain, nil
	}
	// With this open, the reader neither waits for the shell to open the pipe, nor ends before the shell has.
	holder, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	reader, err := os.Open(path)
	if err != nil {
		holder.Close()
		return nil, err
	}
	written := make(chan []byte)
	go func() {
		defer reader.Close()
		text, _ := io.ReadAll(reader)
		written <- text
	}()
	return func() []byte {
		holder.Close()
		return <-written
	}, nil
}

func (f variablesFile) readPlain() []byte {
	text, _ := os.ReadFile(string(f))
	return text
}

// ownVariable matches the variables that describe one process, and those that are Tierwise's to set.
var ownVariable = regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL|SHELLOPTS|TIERWISE_\w*)=`)

// parseVariables returns what a shell has made of the environment before, or nil if the text is not whole.
func parseVariables(text []byte, before Env) Env {
	list, isWhole := strings.CutSuffix(string(text), "\x00")
	if !isWhole {
		return nil
	}
	env := slices.DeleteFunc(strings.Split(list, "\x00"), ownVariable.MatchString)
	for _, entry := range before {
		if ownVariable.MatchString(entry) {
			env = append(env, entry)
		}
	}
	return env
}
