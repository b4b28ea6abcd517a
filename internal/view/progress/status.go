package progress

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/schedule"
)

const shownAttempts = 20

// Status is a run as its state has it. Run is nil where nothing has run.
type Status struct {
	Run *state.Run
	// Attempts are those that may be running, and those that failed.
	Attempts []*state.Attempt
}

// StateOf names an attempt's state for users.
func StateOf(a *state.Attempt) string {
	switch a.State {
	case state.Running:
		return "running"
	case state.Dropped:
		return "cancelled"
	}
	return string(a.State)
}

func (s Status) with(wanted state.AttemptState) (attempts []*state.Attempt) {
	for _, a := range s.Attempts {
		if a.State == wanted {
			attempts = append(attempts, a)
		}
	}
	return attempts
}

func (s Status) done() (done int) {
	for _, site := range s.Run.Progress.Sites {
		done += site.Done
	}
	return done
}

// WriteText writes the status for a person.
func (s Status) WriteText(w io.Writer) error {
	r := s.Run
	if r == nil {
		_, err := fmt.Fprintln(w, "Nothing has run here.")
		return err
	}
	var text strings.Builder
	name := escaped(r.Workflow)
	took := clock(r.Updated.Sub(r.Began).Seconds())
	running := "May still be running"
	if r.Status == state.StatusRunning {
		running = "Running"
		fmt.Fprintf(&text, "%s: running for %s, about %s left\n", name, took, clock(r.Progress.Left+0.5))
	} else {
		fmt.Fprintf(&text, "%s: %s after %s, at %s\n", name, r.Status, took, r.Updated.Format(time.DateTime))
	}
	fmt.Fprintf(&text, "%d of %s done", s.done()+r.Progress.Cached, count(r.Progress.Tasks, "task"))
	if r.Progress.Cached > 0 {
		fmt.Fprintf(&text, ", %d of them by earlier runs", r.Progress.Cached)
	}
	text.WriteString("\n")
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, site := range r.Progress.Sites {
		fmt.Fprintf(table, "  %s\t%d/%d", escaped(site.Name), site.Done, site.Tasks)
		if site.Lost {
			fmt.Fprint(table, "\tout of reach")
		}
		fmt.Fprintln(table)
	}
	since := func(a *state.Attempt) string { return "since " + a.Began.Format(time.DateTime) }
	listAttempts(table, running, s.with(state.Running), since)
	listAttempts(table, "Failed", s.with(state.Failed), func(a *state.Attempt) string { return a.Failure })
	if err := table.Flush(); err != nil {
		return err
	}
	if r.Status != state.StatusRunning && r.Status != string(engine.StatusDone) {
		text.WriteString("\nRun it again to go on from here.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func listAttempts(w io.Writer, title string, attempts []*state.Attempt, detail func(*state.Attempt) string) {
	if len(attempts) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	writeSome(w, attempts, shownAttempts, func(a *state.Attempt) string {
		return fmt.Sprintf("%s\ton %s\t%s", escaped(a.Task), escaped(a.Site), escaped(detail(a)))
	})
}

type jsonStatus struct {
	Status   string    `json:"status"`
	Workflow string    `json:"workflow,omitempty"`
	Began    time.Time `json:"began,omitzero"`
	Updated  time.Time `json:"updated,omitzero"`
	Done     int       `json:"done"`
	state.Progress
	Running []jsonAttempt `json:"running"`
	Failed  []jsonAttempt `json:"failed"`
}

type jsonAttempt struct {
	ID      string       `json:"id"`
	Site    string       `json:"site"`
	Began   time.Time    `json:"began"`
	Kind    failure.Kind `json:"kind,omitempty"`
	Failure string       `json:"failure,omitempty"`
}

// WriteJSON writes the object that `status --json` promises.
func (s Status) WriteJSON(w io.Writer) error {
	out := jsonStatus{Status: "none"}
	if r := s.Run; r != nil {
		out = jsonStatus{
			Status:   r.Status,
			Workflow: r.Workflow,
			Began:    r.Began,
			Updated:  r.Updated,
			Done:     s.done(),
			Progress: r.Progress,
		}
	}
	rows := func(wanted state.AttemptState) []jsonAttempt {
		rows := []jsonAttempt{}
		for _, a := range s.with(wanted) {
			rows = append(rows, jsonAttempt{a.Task, a.Site, a.Began, a.Kind, a.Failure})
		}
		return rows
	}
	out.Running = rows(state.Running)
	out.Failed = rows(state.Failed)
	out.Sites = append([]state.SiteProgress{}, out.Sites...)
	return writeJSON(w, out)
}

func writeJSON[T jsonStatus | *schedule.Run](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
