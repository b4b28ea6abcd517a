package software

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// sourceScripts runs an environment's activation scripts. As in conda, their statuses do not count: many end
// in a test that may well fail.
const sourceScripts = `for tierwise_script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
	if [ -f "$tierwise_script" ]; then
		. "$tierwise_script"
	fi
done
`

// activate returns env with a conda environment activated. It takes conda's steps itself, because the command
// for that differs from one program and version to the next, and a site need not have any of them.
func (s *Site) activate(ctx context.Context, r Request, env Env, prefix string) (Env, error) {
	const text = "the conda environment in %s could not be activated (%v); repair it, or remove it"
	stated, err := statedVariables(prefix)
	if err != nil {
		return nil, failed("", text, prefix, err)
	}
	active := env.with(activeVariables(env, prefix, cmp.Or(r.Conda.Name, prefix))...).with(stated...)
	command := proc.Command{
		Shell: env.LookPath("bash", "/"),
		Args:  []string{"-c", sourceScripts + r.variablesFile().saveCommand()},
		Env:   active,
	}
	if command.Shell != "" {
		// Under sshd, bash would read the user's .bashrc again.
		command.Args = append([]string{"--norc"}, command.Args...)
	}
	end, left, err := s.runForVariables(ctx, r, command)
	if err != nil {
		return nil, err
	}
	if end.fault != "" || left == nil {
		return nil, failed(end.tail, text, prefix, cmp.Or(end.fault, "one of its scripts ended the shell"))
	}
	return left, nil
}

// activeVariables put an environment on top of any that is active, as conda activate --stack does.
func activeVariables(env Env, prefix, name string) []string {
	path := filepath.Join(prefix, "bin")
	if rest := env.Get("PATH"); rest != "" {
		path += ":" + rest
	}
	level, _ := strconv.Atoi(env.Get("CONDA_SHLVL"))
	variables := []string{
		"PATH=" + path, "CONDA_PREFIX=" + prefix, "CONDA_DEFAULT_ENV=" + name, fmt.Sprint("CONDA_SHLVL=", level+1),
		// Packages in ~/.local would come before the environment's own, and differ from site to site.
		"PYTHONNOUSERSITE=1",
	}
	if below := env.Get("CONDA_PREFIX"); below != "" {
		variables = append(variables,
			fmt.Sprintf("CONDA_PREFIX_%d=%s", level, below), fmt.Sprintf("CONDA_STACKED_%d=true", level+1))
	}
	return variables
}

// removedValue is what conda records for a variable that the user has taken out of an environment.
const removedValue = "***unset***"

// statedValue is the value of a variable. Conda records a number in an environment file as a number.
type statedValue string

func (v *statedValue) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(v))
	}
	*v = statedValue(text)
	return nil
}

// statedVariables returns those that an environment's packages set, and then those that its file or its user did.
func statedVariables(prefix string) (entries []string, err error) {
	values := map[string]statedValue{}
	root := os.DirFS(prefix)
	names, _ := fs.Glob(root, "etc/conda/env_vars.d/*")
	for _, name := range names {
		if err := readJSON(root, name, &values); err != nil {
			return nil, err
		}
	}
	state := struct {
		Values map[string]statedValue `json:"env_vars"`
	}{values}
	if err := readJSON(root, "conda-meta/state", &state); err != nil {
		return nil, err
	}
	for name, value := range values {
		if value != removedValue && !strings.ContainsRune(name+string(value), 0) {
			entries = append(entries, name+"="+string(value))
		}
	}
	return entries, nil
}

// readJSON adds a file's values to those that are there. An absent or empty file has none.
func readJSON[T any](root fs.FS, name string, into *T) error {
	text, err := fs.ReadFile(root, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	return nil
}
