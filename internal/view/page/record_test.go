package page_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/test/browser"
	"github.com/tierwise/tierwise/internal/view/page"
)

func TestEveryMachineAndPoolIsShown(t *testing.T) {
	record := crowdedPlan(t)
	tab := open(t, page.OfRecord(record))
	expectIn(t, tab.Text("#answer"), "401 tasks on 27 sites", "It should take 3 min")

	sites := tab.TableWith("kind")
	if len(sites.Column("site")) != 1+machines+4 {
		t.Errorf("the sites are %q", sites.Column("site"))
	}
	for _, column := range []string{"time on", "use", "cost"} {
		if cells := sites.Column(column); cells == nil || slices.Contains(cells, "") {
			t.Errorf("some site lacks its %s: %q", column, cells)
		}
	}
	total := 0.0
	for _, cell := range sites.Column("cost") {
		cost, _ := strconv.ParseFloat(strings.TrimPrefix(cell, "$"), 64)
		total += cost
	}
	if math.Abs(total/record.Planned.Cost-1) > 0.01 {
		t.Errorf("the sites cost %g, and the plan %g", total, record.Planned.Cost)
	}
	if use := sites.Column("gpu use"); use == nil || use[0] == "" || use[1] != "" {
		t.Errorf("the use of GPUs is %q, want one for the laptop alone", use)
	}
	if pool := tab.TableWith("pool")[1]; !slices.Equal(pool[:3], []string{"pool", "4", "4"}) {
		t.Errorf("the pool's row is %q", pool)
	}

	tab.Press(".parts .more")
	for i := range machines {
		expectIn(t, tab.Text("main"), fmt.Sprintf("renting vm%d\n", i+1))
	}
	colours := browser.Eval[[]string](tab, `[...document.querySelector("[aria-label^='The graph']").parentNode
	  .querySelectorAll(".legend canvas")].map(sample => sample.toDataURL())`)
	slices.Sort(colours)
	if want := 1 + machines + 1; len(colours) != want || len(slices.Compact(colours)) != want {
		t.Errorf("the legend does not have %d different colours", want)
	}
}

const tasksTable, filesTable = "[data-listing=tasks]", "[data-listing=files]"

func TestATaskIsFoundInTheTableAndShownInTheTimeline(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedRun(t)))
	tasks := tab.TableWith("miss")
	if !slices.Equal(tasks.Column("task")[:2], []string{"job7", "job300"}) {
		t.Errorf("the largest misses are not first: %q", tasks[:3])
	}
	expectIn(t, strings.Join(tasks[1], " "), "−0:00:50")
	expectIn(t, tasks.Column("in queue")[1], "0:00:20")

	tab.Press(tasksTable + " th:first-child button")
	if got := tab.TableWith("miss").Column("task")[:4]; !slices.Equal(got, []string{"gather", "job0", "job1", "job2"}) {
		t.Errorf("by name, the tasks are %q", got)
	}
	tab.Focus(tasksTable + " input")
	tab.Type("JOB39")
	if got := tab.TableWith("miss").Column("task"); len(got) != 11 || got[0] != "job39" {
		t.Errorf("the search finds %q", got)
	}

	isNamed := func(name string) bool {
		return slices.ContainsFunc(tab.Labels(timelineChart), func(l browser.Label) bool { return l.Text == name })
	}
	if isNamed("job39") {
		t.Fatal("the timeline has room for names before any zoom")
	}
	tab.Press(tasksTable + " .link")
	expectIn(t, tab.Text("#details"), "job39", "source", "part39")
	if !isNamed("job39") {
		t.Error("the timeline does not show the task that was selected")
	}

	// The other way round: what is picked in the timeline is marked in the table.
	tab.Type(kb.Escape)
	tab.Focus(tasksTable + " input")
	tab.Type(strings.Repeat(kb.Backspace, 5))
	tab.Focus(timelineChart)
	tab.Type("n" + kb.Enter)
	picked := tab.Text("#details h3")
	if marked := tab.Text(tasksTable + " .selected .link"); picked == "" || picked == "job39" || marked != picked {
		t.Errorf("%q is picked in the timeline, and %q is marked in the table", picked, marked)
	}
}

func TestAResultIsTracedToItsInputs(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedRun(t)))
	expectIn(t, tab.Text("main"), "26 MB moves between sites")
	tab.Press(filesTable + " .link")
	expectIn(t, tab.Text("#details"), "all", "result", "gather on laptop", "job 400 tasks", "from the inputs", "source")
	tab.Press("#details .link")
	expectIn(t, tab.Text("#details"), "gather", "1 gpu", "395 more")
}

func TestEachQuantityHasOneUnitAndFitsANarrowWindow(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedRun(t)))
	text := tab.Text("main")
	for _, label := range tab.Labels(timelineChart) {
		text += "\n" + label.Text
	}
	tab.Focus(timelineChart)
	tab.Type("p")
	text += "\n" + tab.Text("#tip")
	expectIn(t, text, " Wh", "0:01:00", "0:00:30, from 0:0")
	if other := regexp.MustCompile(`\d (k?J|kWh|ms|s|min|h)\b`).FindAllString(text, -1); other != nil {
		t.Errorf("beside watt-hours and the clock, there are %q", other)
	}

	tab.Resize(browser.Narrow)
	tab.Press(tasksTable + " .link")
	if wide := tab.Overflowing(); len(wide) > 0 {
		t.Errorf("these are too wide: %q", wide)
	}
}

func asOfTheFirstRelease(record *timeline.Record) {
	record.Flow = nil
	for _, line := range []*timeline.Timeline{record.Planned, record.Actual} {
		for i, site := range line.Sites {
			line.Sites[i] = timeline.Site{Name: site.Name, Kind: site.Kind, Lanes: site.Lanes, HopLanes: site.HopLanes}
		}
	}
}

func TestARecordOfTheFirstReleaseIsShown(t *testing.T) {
	record := crowdedRun(t)
	asOfTheFirstRelease(record)
	tab := open(t, page.OfRecord(record))
	expectIn(t, tab.Text("#answer"), "finished its 401 tasks")
	tab.Press(tasksTable + " .link")
	expectIn(t, tab.Text("#details"), "job7")
	if sites := tab.TableWith("kind"); sites.Column("cost") != nil {
		t.Errorf("it does not say what each site cost, and yet the page has %q", sites.Column("cost"))
	}
}
