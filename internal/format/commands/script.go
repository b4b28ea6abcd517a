package commands

import (
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/format/shell"
)

// script runs a line in dir, or for "" in the task's own folder. It keeps what the line prints, and
// repeats the end of that for the log, or all of it after a failure.
//
// The line is part of the script, so that a failure in any part of it counts. All stays on one line,
// so that no message speaks of lines that the user never wrote.
func script(code, keep string, folders []string, dir string) string {
	stdout := shell.Quote("./" + keep + "/stdout")
	stderr := shell.Quote("./" + keep + "/stderr")
	repeat := fmt.Sprintf(`[ $? = 0 ] && keep=4000 || keep=+1; tail -c $keep %s; tail -c $keep %s`, stdout, stderr)
	if dir != "" {
		code = "cd " + shell.Quote(dir) + "; " + code
	}
	return fmt.Sprintf("mkdir -p %s; trap %s EXIT; ( %s ) >%s 2>%s",
		quoteFolders(keep, folders), shell.Quote(repeat), code, stdout, stderr)
}

// identity is the text by which stored results know a line. It is never run, and must never change.
func identity(j *job, keep string) string {
	stdout := shell.Quote("./" + keep + "/stdout")
	stderr := shell.Quote("./" + keep + "/stderr")
	return fmt.Sprintf(`mkdir -p %s || exit
"$(command -v bash || echo sh)" -c %s >%s 2>%s
status=$?; keep=4000; [ $status = 0 ] || keep=+1
tail -c $keep %[3]s; tail -c $keep %[4]s; exit $status`,
		quoteFolders(keep, j.folders), shell.Quote(" "+j.text), stdout, stderr)
}

func quoteFolders(keep string, folders []string) string {
	quoted := []string{shell.Quote("./" + keep)}
	for _, name := range folders {
		quoted = append(quoted, shell.Quote("./"+name))
	}
	return strings.Join(quoted, " ")
}
