package page_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// onServer has each of some tasks run on a server, and its result, of the same name, come to a laptop.
func onServer(t *testing.T, ids ...string) timeline.Source {
	t.Helper()
	sites := []platform.Site{platform.NewSite("laptop", platform.Device), platform.NewSite("server", platform.VM)}
	source := timeline.Source{Platform: &platform.Platform{Sites: sites}}
	w := &workflow.Workflow{}
	for _, id := range ids {
		start := source.Figures.Time
		w.Tasks = append(w.Tasks, workflow.Task{ID: id, Outputs: []string{id}})
		source.Rows = append(source.Rows, schedule.Placement{ID: id, Site: "server", Start: start, Finish: start + 9})
		hop := schedule.Transfer{File: id, From: "server", To: "laptop", Start: start + 9, Finish: start + 10}
		source.Hops = append(source.Hops, hop)
		source.Figures.Time = hop.Finish
	}
	var err error
	source.Graph, err = w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func planOf(s timeline.Source) *timeline.Record {
	return timeline.NewRecord(s.Graph, s.Platform, &schedule.Plan{Figures: s.Figures, Tasks: s.Rows, Transfers: s.Hops})
}

func runOf(planned, actual timeline.Source, status string) *timeline.Record {
	record := planOf(planned)
	record.Status = status
	record.Conclude(actual, nil, nil)
	return record
}

// cells writes a column of a grid, with "-" where it has no number. It is nil if there is no such column.
func cells(grid page.Grid, name string) (texts []string) {
	at := slices.IndexFunc(grid.Columns, func(c page.Column) bool { return c.Name == name })
	if at < 0 {
		return nil
	}
	for _, number := range grid.Columns[at].Numbers {
		if math.IsNaN(number) {
			texts = append(texts, "-")
		} else {
			texts = append(texts, fmt.Sprint(number))
		}
	}
	return append(texts, grid.Columns[at].Texts...)
}

func expectCells(t *testing.T, grid page.Grid, name string, want ...string) {
	t.Helper()
	if got := cells(grid, name); !slices.Equal(got, want) {
		t.Errorf("the column %q has %q, want %q", name, got, want)
	}
}

// sectionOf is empty if the page has none of that title.
func sectionOf(p *page.Page, title string) page.Section {
	for _, section := range p.Sections {
		if section.Title == title {
			return section
		}
	}
	return page.Section{}
}

func TestWhatAListingTookOutIsNeitherUpToDateNorAnInput(t *testing.T) {
	p := page.OfRecord(runOf(onServer(t, "kept", "gone"), onServer(t, "kept"), "interrupted"))
	expectIn(t, p.Answer, "1 of 1 task finished")
	expectCells(t, p.Work.Tasks, "state", "done", "dropped")
	expectCells(t, p.Work.Files, "role", "result", "only in the plan")
	expectCells(t, p.Work.Files, "size", "0", "-")
}

func TestAResultThatWasNotDeliveredIsNotOnTheDevice(t *testing.T) {
	actual := onServer(t, "brought", "left")
	actual.Hops = actual.Hops[:1]
	p := page.OfRecord(runOf(onServer(t, "brought", "left"), actual, "interrupted"))
	expectCells(t, p.Work.Files, "where", "laptop", "made on server")
	expectCells(t, sectionOf(p, "Data").Grids[0], "where", "laptop", "made on server")
}

func TestAPlanWithNothingToDoGuessesNoSizes(t *testing.T) {
	source := onServer(t, "made")
	source.Rows = nil
	source.Hops = nil
	p := page.OfRecord(planOf(source))
	expectCells(t, p.Work.Files, "size")
	expectCells(t, sectionOf(p, "Data").Grids[0], "size")
}

func TestAForecastSaysWhatItLeftOut(t *testing.T) {
	record := runOf(onServer(t, "list"), onServer(t, "list", "a", "b"), "done")
	record.Replans = 1
	p := page.OfRecord(record)
	expectIn(t, p.Answer, "took 30 s", "The forecast was 10 s, and left out 2 tasks added on the way.")
	if want := "The run made 1 new plan as it went."; p.Subtitle != want {
		t.Errorf("under the answer is %q, want %q", p.Subtitle, want)
	}
}

func TestARunWithNothingToDoHasNoCriticalPath(t *testing.T) {
	source := onServer(t, "made")
	source.Rows = nil
	source.Hops = nil
	p := page.OfRecord(runOf(source, source, "done"))
	if shares, note := sectionOf(p, "Where it goes").Shares, sectionOf(p, "Tasks").Note; shares != nil || note != "" {
		t.Errorf("nothing ran, and yet the page has %+v and %q", shares, note)
	}
}

func TestAFailureIsShownAsPlainText(t *testing.T) {
	record := planOf(onServer(t, "a"))
	record.Status = "failed"
	lines := []string{"\x1b[38:5:1mred\x1b(B\x1b[m \x1b]8;;file:///a\x1b\\link\x1b]8;;\a"}
	record.Conclude(onServer(t, "a"), []timeline.Failure{{Task: "a", Cause: "no", LastLines: lines}}, []string{"a"})
	failure := sectionOf(page.OfRecord(record), "What went wrong").Failures[0]
	if failure.Heading != "Task “a” failed: no." || failure.Output != "red link" {
		t.Errorf("it is shown as %q, with %q", failure.Heading, failure.Output)
	}
}

func TestAttemptsAreNotCountedAsTasks(t *testing.T) {
	actual := onServer(t, "flaky", "steady")
	actual.Rows = append(actual.Rows, schedule.Placement{ID: "flaky", Site: "server", Start: 20, Finish: 21})
	actual.Ends = []timeline.End{{State: timeline.Failed}, {}, {}}
	p := page.OfRecord(runOf(onServer(t, "flaky", "steady"), actual, "done"))
	expectCells(t, p.Work.Tasks, "attempts", "2", "-")
	expectCells(t, sectionOf(p, "Machines").Grids[0], "attempts", "0", "3")
	expectCells(t, sectionOf(p, "Data").Grids[1], "transfers", "2")
}

func TestASiteThatOnlySendsIsUsedInARecordOfTheFirstRelease(t *testing.T) {
	source := onServer(t, "a")
	source.Hops[0].From = "laptop"
	source.Hops[0].To = "server"
	record := runOf(source, source, "failed")
	asOfTheFirstRelease(record)
	p := page.OfRecord(record)
	expectIn(t, p.Subtitle, "An earlier release wrote this record")
	machines := sectionOf(p, "Machines")
	expectCells(t, machines.Grids[0], "site", "laptop", "server")
	if machines.Note != "" {
		t.Errorf("every site is used and none has its times, but the note is %q", machines.Note)
	}
}

// largePool is a plan with a task on each of 300 machines.
func largePool(t *testing.T) *timeline.Record {
	ids := make([]string, 300)
	for i := range ids {
		ids[i] = fmt.Sprint("job", i)
	}
	source := onServer(t, ids...)
	pool := platform.NewSite("pool", platform.VM)
	pool.Start = "true"
	members := pool.Members(len(ids))
	source.Platform.Sites = append(source.Platform.Sites, members...)
	source.Hops = nil
	for i := range source.Rows {
		source.Rows[i].Site = members[i].Name
	}
	return planOf(source)
}

func TestTheMachinesOfALargePoolAreShownAPageAtATime(t *testing.T) {
	tab := open(t, page.OfRecord(largePool(t)))
	if listed := len(tab.TableWith("kind").Column("site")); listed != 15 {
		t.Errorf("%d machines are listed at once", listed)
	}
	tab.Focus(".paged:not([data-listing]) input")
	tab.Type("pool-300")
	if found := tab.TableWith("kind").Column("site"); !slices.Equal(found, []string{"pool-300"}) {
		t.Errorf("the search finds %q", found)
	}
}
