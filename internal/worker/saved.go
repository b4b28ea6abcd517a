package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker/gpu"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// savedJob is what it takes to run a failed job again. Of variables it has only the names, since the values of both
// the job's and the site's may be secret.
type savedJob struct {
	// Job has no Env, and its Script is in a file of its own.
	Job Job      `json:"job"`
	Env []string `json:"env,omitempty"`
	// SiteEnv names the variables that the site gives all its tasks, and Path is the value of its PATH.
	SiteEnv []string `json:"site_env,omitempty"`
	Path    string   `json:"path,omitempty"`
	// GPUChoice has the variables that held the site to some of the machine's GPUs.
	GPUChoice []string `json:"gpu_choice,omitempty"`
	// Allocated means that the job ran within a Slurm allocation.
	Allocated bool `json:"allocated,omitempty"`
	// Blobs is the folder of the site's store.
	Blobs string `json:"blobs"`
	// On the device, Home is the workflow's folder, and Places says by their paths where the inputs lay.
	Home   string                  `json:"home,omitempty"`
	Places map[string]store.Placed `json:"places,omitempty"`
}

// SetHome tells the device's runner the workflow's folder, in which a task that is run by hand looks for its inputs.
// It must come before the first job.
func (r *Runner) SetHome(dir string) { r.home = dir }

// rerunScript takes the program, and the flag that has it run a failed job.
const rerunScript = `#!/bin/sh
# This runs a failed task again, as Tierwise ran it but with no time limit. It empties task/, copies the inputs
# there, and runs the file "command". You may edit that, and any input in task/. Your files there are kept in edited/.
# Tierwise removes all of this when it tries the task here again.
program=%s
[ -x "$program" ] || program=tierwise
exec "$program" %s "$(dirname "$0")" "$@"
`

func (r *Runner) saveJob(t *trial, k kept) error {
	blobs, err := t.outputs.Dir(context.Background())
	if err != nil {
		return err
	}
	job := *t.job
	saved := savedJob{
		Job: job, Env: namesOf(job.Env), Allocated: r.allocated,
		Blobs: blobs, Home: r.home, Places: t.placesOfInputs(),
	}
	saved.Job.Env = nil
	saved.Job.Script = ""
	if job.GPUs != nil {
		saved.GPUChoice = r.gpus.Choice()
	}
	for _, entry := range r.env {
		name, value, _ := strings.Cut(entry, "=")
		saved.SiteEnv = append(saved.SiteEnv, name)
		if name == "PATH" && !slices.Contains(saved.Env, name) {
			saved.Path = value
		}
	}
	return errors.Join(
		writeJSON(k.job(), saved),
		os.WriteFile(k.command(), []byte(job.Script), 0o600),
		os.WriteFile(k.script(), fmt.Appendf(nil, rerunScript, proc.Quote(program()), rerunFlag), 0o700),
	)
}

// placesOfInputs is for a store that knows only in memory where the user's files are.
func (t *trial) placesOfInputs() map[string]store.Placed {
	view, isView := t.from.(*store.View)
	if !isView {
		return nil
	}
	found := map[string]store.Placed{}
	for _, input := range t.job.Inputs {
		places := view.Places(input.Ref)
		hasItsName := func(p store.Placed) bool { return filepath.Base(p.Path) == filepath.Base(input.Path) }
		if len(places) > 0 {
			found[input.Path] = places[max(0, slices.IndexFunc(places, hasItsName))]
		}
	}
	return found
}

// siteEnv gives the site's variables the values that they have now, but for PATH. The GPUs are those that the site
// had, unless the user's shell names others.
func (s *savedJob) siteEnv() (env []string) {
	for _, name := range s.SiteEnv {
		value, isSet := os.LookupEnv(name)
		if name == "PATH" && s.Path != "" {
			value, isSet = s.Path, true
		}
		if isSet {
			env = append(env, name+"="+value)
		}
	}
	if _, isChosen := os.LookupEnv(gpu.VisibleVariable); !isChosen {
		env = append(env, s.GPUChoice...)
	}
	return env
}

// variables gives the job's variables their values. given has entries that end in NUL, and may be nil; the
// environment is then used in its place.
func (s *savedJob) variables(given io.Reader) (env []Variable, err error) {
	entries := os.Environ()
	if given != nil {
		text, err := io.ReadAll(given)
		if err != nil {
			return nil, err
		}
		entries = strings.Split(string(text), "\x00")
	}
	for _, name := range s.Env {
		i := slices.IndexFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if i < 0 {
			return nil, fmt.Errorf("the task needs %s, whose value is never saved; export it, and try again", name)
		}
		env = append(env, Variable{Name: name, Value: entries[i][len(name)+1:]})
	}
	return env, nil
}

// openInputs returns a store that has the job's inputs. It changes the job where one of the user's files has changed,
// as a script does once it has been mended.
func (s *savedJob) openInputs(ctx context.Context, notice func(text string)) (store.Source, error) {
	blobs, err := store.OpenFolder(s.Blobs)
	if err != nil {
		return nil, err
	}
	var from store.Store = blobs
	var view *store.View
	if s.Home != "" {
		view, err = store.NewView(blobs)
		if err != nil {
			return nil, err
		}
		from = view
	}
	for i := range s.Job.Inputs {
		input := &s.Job.Inputs[i]
		has, err := from.Has(ctx, input.Ref)
		if err == nil && !has && view != nil {
			has, err = s.importInput(ctx, view, input, notice)
		}
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", input.Path, err)
		}
		if !has {
			return nil, fmt.Errorf("the input %s has gone from this site, or has changed; "+
				"run the workflow again to bring it back", input.Path)
		}
	}
	return from, nil
}

// importInput looks under the input's own name first. An output may have been moved there since the task failed.
func (s *savedJob) importInput(
	ctx context.Context, view *store.View, input *File, notice func(text string),
) (found bool, _ error) {
	place := s.Places[input.Path]
	for _, path := range []string{filepath.Join(s.Home, input.Path), place.Path} {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		seen, err := view.Import(ctx, path, place.Observation)
		if err != nil {
			return false, err
		}
		if seen.Ref != input.Ref {
			notice(path + " has changed since the task failed, and is used as it is now")
			input.Content = seen.Content()
		}
		return true, nil
	}
	return false, nil
}
