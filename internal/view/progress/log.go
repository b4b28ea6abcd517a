package progress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/tierwise/tierwise/internal/run/state"
)

// WriteLog writes what an attempt printed, if headed under a line that says which it is. A terminal
// gets control characters spelled out; a bare log for anything else is written byte for byte.
func WriteLog(w io.Writer, a *state.Attempt, log io.Reader, headed bool) error {
	file, isFile := w.(*os.File)
	isTerminal := isFile && term.IsTerminal(int(file.Fd()))
	if !headed && !isTerminal {
		_, err := io.Copy(w, log)
		return err
	}
	out := bufio.NewWriter(w)
	if headed {
		heading := fmt.Sprintf("%s on %s, %s", a.Task, a.Site, StateOf(a))
		if a.Failure != "" {
			heading += ": " + a.Failure
		}
		fmt.Fprintf(out, "==> %s\n", escaped(heading))
	}
	reader := bufio.NewReader(log)
	for {
		line, err := reader.ReadString('\n')
		if line != "" {
			fmt.Fprintln(out, strings.Join(lines(line), ""))
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
	}
}
