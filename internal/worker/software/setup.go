package software

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/internal/worker/script"
)

const (
	// setupHeading is printed between the output of the profile and that of the setup.
	setupHeading = "[tierwise: the site's setup begins]"
	// setupNotes is the file in which a setup notes its failures, and setupBegan shows that the profile has ended.
	setupNotes = "setup-notes"
	setupBegan = "setup-began"
)

// restorePath puts back the folders that the profile has dropped from the PATH given as $2. That of Debian
// sets the PATH anew, which would lose the user's own programs on the device and those of a function's image.
const restorePath = `tierwise_rest=$2: tierwise_lost=; while [ -n "$tierwise_rest" ]; do ` +
	`tierwise_dir=${tierwise_rest%%:*}; tierwise_rest=${tierwise_rest#*:}; ` +
	`case :$PATH: in *:"$tierwise_dir":*) ;; *) tierwise_lost=$tierwise_lost${tierwise_dir:+$tierwise_dir:};; esac; ` +
	`done; export PATH="$tierwise_lost$PATH"; `

// afterProfile runs before the setup, and on its first line, so that its lines keep their numbers. $1 is the
// scratch folder, which the profile may have left.
const afterProfile = restorePath + `cd "$1" || exit; set --; : >|` + setupBegan + `; ` +
	`printf '\n%s\n' "` + setupHeading + `"; `

// oldModulesError is how Environment Modules before version 4 reports a failure. Its status is 0 all the same.
var oldModulesError = regexp.MustCompile(`(?m)^\S+\(\d+\):ERROR:\d+: `)

// bashNoise is what some versions of bash add when set -e ends it within a function such as module.
var bashNoise = regexp.MustCompile(`(?m)^.*: pop_var_context: .*\n`)

// runSetup runs the site's setup in a login shell, and returns the environment that it leaves. As in a task's
// command, a failure of any part counts.
func (s *Site) runSetup(ctx context.Context, r Request) (Env, error) {
	const cure = "correct the site's setup in the platform file"
	bash := s.base.LookPath("bash", "/")
	text, err := setupScript(r, bash != "")
	if err != nil {
		return nil, failed("", "the site's setup cannot be run (%v); %s", err, cure)
	}
	args := []string{"-l", "-c", text, "setup", r.Scratch, s.base.Get("PATH")}
	end, env, err := s.runForVariables(ctx, r, proc.Command{Shell: bash, Args: args, Env: s.base})
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(r.Scratch, setupBegan)); err != nil {
		const text = "the login shell never came to the site's setup (%s); " +
			"have the user's profile there neither end the shell nor wait, if it has no terminal"
		return nil, failed(end.tail, text, cmp.Or(end.fault, "it ended"))
	}
	if _, own, found := strings.Cut(end.tail, setupHeading+"\n"); found {
		end.tail = bashNoise.ReplaceAllString(own, "")
	}
	if fault := setupFault(r, end, env); fault != "" {
		return nil, failed(end.tail, "the site's setup failed (%s); %s", fault, cure)
	}
	return env, nil
}

// setupScript is all that the login shell is given to run.
func setupScript(r Request, hasBash bool) (string, error) {
	// By itself it must be whole, or it could take in the line that follows.
	own, err := script.Read(r.Setup)
	if err != nil {
		return "", err
	}
	shell := script.Bash
	if !hasBash {
		if piece := own.BashOnly(); piece != "" {
			return "", fmt.Errorf("%.60q needs bash, and the site has none", piece)
		}
		shell = script.Sh
	}
	const goHome = `cd "${HOME:-/}" 2>/dev/null || cd /; `
	whole, err := script.Read(goHome + r.Setup + "\n\n" + r.variablesFile().saveCommand())
	if err != nil {
		return "", err
	}
	strict, err := whole.Strict(shell, setupNotes)
	return afterProfile + strict, err
}

// setupFault says why a setup that has begun has failed, or is "".
func setupFault(r Request, end ending, left Env) string {
	notes, _ := os.ReadFile(filepath.Join(r.Scratch, setupNotes))
	note, isNoted := script.Failure(string(notes), end.exit)
	switch {
	// A note on a line may be about a file that the setup reads, and so its number would mislead.
	case isNoted && note.Part != script.Line:
		return note.String()
	case end.fault != "":
		return end.fault
	case left == nil:
		return "it ended its shell, as exit and exec do"
	case oldModulesError.MatchString(end.tail):
		return "module reported an error"
	}
	return ""
}
