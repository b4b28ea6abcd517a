package software

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment, as entries of the form NAME=value. It names each variable once.
type Env []string

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	if i := e.index(name); i >= 0 {
		return e[i][len(name)+1:]
	}
	return ""
}

func (e Env) index(name string) int {
	start := name + "="
	return slices.IndexFunc(e, func(entry string) bool { return strings.HasPrefix(entry, start) })
}

// with returns a copy in which these entries replace any of the same names.
func (e Env) with(entries ...string) Env {
	env := slices.Clone(e)
	for _, entry := range entries {
		if i := env.index(nameOf(entry)); i >= 0 {
			env[i] = entry
		} else {
			env = append(env, entry)
		}
	}
	return env
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// LookPath returns the program that a script with this environment, run in dir, would find, or "".
func (e Env) LookPath(program, dir string) string {
	search := []string{""}
	if !strings.Contains(program, "/") && e.index("PATH") >= 0 {
		search = filepath.SplitList(e.Get("PATH"))
	}
	for _, folder := range search {
		path := filepath.Join(folder, program)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if _, err := exec.LookPath(path); err == nil {
			return path
		}
	}
	return ""
}
