package testbed

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

// Example is one of the repository's examples, with its real commands. Its runtimes are those of a core
// at full speed and are false here, so they are dropped, or if stated is set, multiplied by Stretch.
func Example(name string, stated bool) Workload {
	return Workload{
		Name: name, About: fmt.Sprintf("examples/%s, real commands, CPU time × %d", name, Stretch),
		Write: func(_ context.Context, dir string) error {
			if err := copySources(dir, filepath.Join(testenv.Root(), "examples", name)); err != nil {
				return err
			}
			return restate(filepath.Join(dir, workflowFile), stated)
		},
	}
}

// copySources leaves out what trying the example in the checkout has made, which its .gitignore names.
func copySources(target, source string) error {
	ignored, err := os.ReadFile(filepath.Join(source, ".gitignore"))
	if err != nil {
		return err
	}
	if err := os.CopyFS(target, os.DirFS(source)); err != nil {
		return err
	}
	for _, pattern := range append(strings.Fields(string(ignored)), ".tierwise") {
		made, err := fs.Glob(os.DirFS(target), strings.Trim(pattern, "/"))
		if err != nil {
			return err
		}
		for _, name := range made {
			if err := os.RemoveAll(filepath.Join(target, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

var runtimeLine = regexp.MustCompile(`^( +runtime: +)(\S+)`)

func restate(path string, stated bool) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var lines []string
	for line := range strings.SplitSeq(string(text), "\n") {
		parts := runtimeLine.FindStringSubmatch(line)
		if parts == nil {
			lines = append(lines, line)
		} else if stated {
			seconds, err := units.ParseSeconds(parts[2])
			if err != nil {
				return err
			}
			lines = append(lines, fmt.Sprint(parts[1], seconds*Stretch))
		}
	}
	return writeLines(path, lines...)
}
