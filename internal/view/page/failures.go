package page

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/view/report"
)

// Failure is something that went wrong, with what it has held up.
type Failure struct {
	Heading string `json:"heading"`
	// Output is shown as it is, under its Caption.
	Caption string `json:"caption,omitempty"`
	Output  string `json:"output,omitempty"`
	// Blocked has the rows of the tasks that did not run because of it.
	Blocked []int `json:"blocked,omitempty"`
}

// mostFailures is how many are spelt out. The table of tasks has them all.
const mostFailures = 100

// colourCode matches what a program prints to steer a terminal, which means nothing in a page.
// The three forms are a colour or a move, a character set as from 'tput sgr0', and a link or a title.
var colourCode = regexp.MustCompile(`\x1b(\[[0-9:;?]*[A-Za-z]|\([0-9A-Z]|\][^\a\x1b\n]*(\a|\x1b\\))`)

func (s *subject) failuresSection() Section {
	blocked := map[string][]int{}
	for _, t := range s.Unfinished {
		if t.Because != "" {
			blocked[t.Because] = append(blocked[t.Because], s.taskIndex[t.ID])
		}
	}
	section := Section{Title: "What went wrong"}
	for _, f := range s.Failures[:min(len(s.Failures), mostFailures)] {
		shown := Failure{Heading: failureSentence(f), Blocked: blocked[f.Task]}
		switch {
		case f.Task == "":
			_, shown.Output, _ = strings.Cut(f.Cause, "\n")
		case f.LastLines != nil:
			shown.Caption = "Its last lines:"
			shown.Output = colourCode.ReplaceAllString(strings.Join(f.LastLines, "\n"), "")
		case f.Exit != nil:
			shown.Caption = "It printed nothing."
		}
		section.Failures = append(section.Failures, shown)
	}
	if more := len(s.Failures) - mostFailures; more > 0 {
		const text = "The table of tasks has %s, and 'tierwise logs --failed' shows what they printed."
		section.Note = fmt.Sprintf(text, report.Count(more, "more failure"))
	}
	return section
}

func failureSentence(f timeline.Failure) string {
	cause, _, _ := strings.Cut(f.Cause, "\n")
	cause = strings.TrimRight(cause, ".:")
	if f.Task == "" {
		return "The run met an error: " + cause + "."
	}
	if f.Exit != nil && !strings.Contains(cause, fmt.Sprint("exit status ", *f.Exit)) {
		cause += fmt.Sprintf(" (exit status %d)", *f.Exit)
	}
	if f.Attempts > 1 {
		cause += fmt.Sprintf(", after %d attempts", f.Attempts)
	}
	if f.Site == "" {
		return fmt.Sprintf("Task “%s” failed: %s.", f.Task, cause)
	}
	return fmt.Sprintf("Task “%s” failed on %s: %s.", f.Task, f.Site, cause)
}
