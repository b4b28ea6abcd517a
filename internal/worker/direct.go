package worker

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// directProgram returns what bash would replace itself with, given the words of a plain script. Starting that
// saves a short task half its time. It returns nil if there is any doubt about what bash would do.
func (r *Runner) directProgram(job *Job, words, env []string) *proc.Program {
	if words == nil || job.Umask != nil && !r.hasUmask(*job.Umask) {
		return nil
	}
	program := &proc.Program{Args: words, Env: make([]string, 0, len(env)+2)}
	level := "0"
	search := ""
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case concernsBash(name, words[0]):
			return nil
		case name == "_", name == "PS1", name == "PS2", name == "OLDPWD" && !isFolder(value):
			continue // bash drops these
		case name == "SHLVL":
			level = value
			continue
		case name == "PATH":
			search = value
		}
		program.Env = append(program.Env, entry)
	}
	program.Path = findAsBash(words[0], search)
	if program.Path == "" || !isUsualLevel(level) {
		return nil
	}
	program.Env = append(program.Env, "SHLVL="+level, "_="+program.Path)
	return program
}

// bashVariables change how bash starts a program, or are changed by bash on the way.
var bashVariables = strings.Fields(`SHELLOPTS POSIXLY_CORRECT POSIX_PEDANTIC EXECIGNORE IFS PS4 OPTIND OPTERR LINENO
	PPID RANDOM SRANDOM HISTCMD EPOCHSECONDS EPOCHREALTIME COMP_WORDBREAKS`)

// concernsBash reports whether a variable makes a difference to bash when it runs a command. Of exported
// functions, such as module on a cluster, only one with the command's name does.
func concernsBash(variable, command string) bool {
	if function, isFunction := strings.CutPrefix(variable, "BASH_FUNC_"); isFunction {
		return strings.TrimRight(function, "%()") == command
	}
	return strings.HasPrefix(variable, "BASH") || slices.Contains(bashVariables, variable)
}

// isUsualLevel reports whether bash passes this value of SHLVL on unchanged.
func isUsualLevel(level string) bool {
	const highest = 998
	n, _ := strconv.Atoi(level)
	return strconv.Itoa(n) == level && 0 <= n && n <= highest
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// findAsBash returns a command's path as bash spells it, which the program can see. It returns "" if there is
// none, or if the search comes to a folder that is relative to the task's.
func findAsBash(command, search string) string {
	if strings.Contains(command, "/") {
		return command
	}
	for folder := range strings.SplitSeq(search, ":") {
		if !filepath.IsAbs(folder) {
			return ""
		}
		path := strings.TrimSuffix(folder, "/") + "/" + command
		if _, err := exec.LookPath(path); err == nil {
			return path
		}
	}
	return ""
}

// hasUmask reports whether a program that we start inherits this umask.
func (r *Runner) hasUmask(umask fs.FileMode) bool {
	own, err := r.umask()
	return err == nil && own == umask.Perm()
}

// findUmask asks a shell, because the call that reads the umask also changes it for every goroutine.
func findUmask() (umask fs.FileMode, err error) {
	said, err := proc.Output(context.Background(), []string{}, proc.Shell(), "-c", "umask")
	if err != nil {
		return 0, err
	}
	_, err = fmt.Sscanf(string(said), "%o", &umask)
	return umask, err
}
