package ssh

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/site/builds"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// The remote sh reads these scripts from the stream that later carries the worker's bytes and the
// session. A shell, like head, may read ahead, so each script is one compound command, and nothing
// more is sent until it has answered. Answers have a prefix to tell them from a login's noise.

const (
	answerPrefix = "tierwise answer:"
	answerAbsent = "absent"

	defaultDir = ".cache/tierwise"

	unameScript = `printf '\n` + answerPrefix + ` %s\n' "$(uname -sm)"` + "\n"
)

//go:embed install.sh
var installScript string

// launchScript becomes the worker, first taking it in if the folder lacks this build.
func launchScript(dir string, w Worker, program store.Ref) string {
	return fmt.Sprintf(`{
dir=%s
bin=$dir/bin/%s size=%d prefix=%s
%s
exec "$bin/tierwise" %s
}
`, folderWord(dir), program.Hash, program.Size, proc.Quote(answerPrefix), installScript, workerArguments(w))
}

// searchScript becomes a worker that the machine has already. To learn which protocol one speaks,
// it has it greet a caller that is not there. Failing that, it names those that it passed over.
func searchScript(dir string, w Worker, system builds.System) string {
	return fmt.Sprintf(`{
dir=%[1]s
unfit=
for program in "$(command -v tierwise)" "$dir/bin/tierwise" "$dir/bin/"%[2]s; do
	[ -f "$program" ] || continue
	said=$("$program" worker vm --dir "$dir/trial.$$" </dev/null 2>/dev/null)
	rm -rf "$dir/trial.$$"
	case $said in *%[3]s*)
		printf '\n%[4]s present\n'
		exec "$program" %[6]s
	esac
	unfit="$unfit $program"
done
printf '\n%[4]s %[5]s%%s\n' "$unfit"
}
`, folderWord(dir), proc.Quote(system.FileName()), proc.Quote(vm.Greeting),
		answerPrefix, answerAbsent, workerArguments(w))
}

func workerArguments(w Worker) string {
	role := w.Role
	if role == nil {
		role = []string{"vm"}
	}
	words := "worker"
	for _, word := range role {
		words += " " + proc.Quote(word)
	}
	return words + ` --dir "$dir"/projects/` + proc.Quote(w.Project)
}

// folderWord is the remote folder as one shell word. Unless absolute, it lies in the remote home.
func folderWord(dir string) string {
	switch {
	case strings.HasPrefix(dir, "/"):
		return proc.Quote(dir)
	case dir == "":
		dir = defaultDir
	case dir == "~":
		dir = "."
	}
	return `"$HOME"/` + proc.Quote(strings.TrimPrefix(dir, "~/"))
}
