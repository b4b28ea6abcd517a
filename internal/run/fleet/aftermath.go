package fleet

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/site/device"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
	"github.com/tierwise/tierwise/internal/site/ssh"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

// NoteFailure works out what a person is to be told of a failed job, and keeps that for later commands. log is the
// path at which the job's log has been written, or "".
func (f *Fleet) NoteFailure(site, job string, result *worker.Result, log string) worker.Aftermath {
	spec := f.links.byName[site].spec
	after := worker.Aftermath{
		Remains: result.Remains, Rerun: rerunLine(spec, result.Remains),
		SiteStops: spec.Stop != "", Elsewhere: !spec.IsDevice(), Log: log,
	}
	if spec.RunsCalls() && result.Exit >= 0 {
		after.NotKept = "a function keeps nothing"
	}
	if log != "" && result.Tail == "" {
		after.LogEnd = result.Log.End()
	}
	f.device.SaveAftermath(job, after)
	return after
}

// Aftermath returns what NoteFailure has kept.
func Aftermath(stateDir, job string) worker.Aftermath {
	return device.Aftermath(deviceDir(stateDir), job)
}

// rerunLine is the line for the user's shell that runs a failed task again, or "".
func rerunLine(spec *platform.Site, task worker.Remains) string {
	if task.Script == "" {
		return ""
	}
	var words []string
	if spec.Reach.Slurm != nil {
		words = cluster.ByHand(*spec.Reach.Slurm, task)
	}
	words = append(words, "sh", task.Script)
	login := spec.Reach.SSH
	switch {
	case login == nil:
		return shellLine(words)
	case len(task.Env) == 0:
		return shellLine(ssh.ByHand(*login, shellLine(words), true))
	}
	remote := shellLine(append(words, worker.EnvFromInput))
	return printVariables(task.Env) + " | " + shellLine(ssh.ByHand(*login, remote, false))
}

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z0-9_/.-][A-Za-z0-9_/.,:=@+-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// shellLine quotes only the words that need it, since a person is to read the line.
func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = proc.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// printVariables is a command that writes the values for worker.EnvFromInput. Shells have printf built in, so no
// list of processes shows them. The names come from the site, and so are checked.
func printVariables(names []string) string {
	line := `printf '%s\0'`
	for _, name := range names {
		if variableName.MatchString(name) {
			line += fmt.Sprintf(` "%s=${%[1]s?}"`, name)
		}
	}
	return line
}
