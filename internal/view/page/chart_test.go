package page_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/test/browser"
	"github.com/tierwise/tierwise/internal/view/page"
)

const timelineChart = "canvas[aria-label*=timeline]"

func zoomOf(tab *browser.Tab) float64 {
	return browser.Eval[float64](tab, `+(document.querySelector("canvas.view").dataset.zoom ?? 1)`)
}

// inWindow lists the texts of the first chart that match a pattern, and that a reader could see.
func inWindow(tab *browser.Tab, pattern string) (texts []string) {
	for _, label := range tab.Labels("canvas.view") {
		if regexp.MustCompile(pattern).MatchString(label.Text) && label.Y > 0 && label.Y < browser.Height {
			texts = append(texts, label.Text)
		}
	}
	return texts
}

func TestTheWheelScrollsPastATimeline(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedPlan(t)))
	scrolled := func() bool {
		return browser.Eval[bool](tab, `new Promise(function wait(done) {
		  scrollY > 0 || performance.now() > 30000 ? done(scrollY > 0) : requestAnimationFrame(() => wait(done));
		})`)
	}
	if over := browser.Eval[string](tab, `document.elementFromPoint(600, 700).className`); over != "view" {
		t.Fatalf("the mouse is over %q, and not over the timeline", over)
	}
	tab.WheelWithCtrl(600, 700, -300)
	zoomed := zoomOf(tab)
	tab.Wheel(600, 700, 200)
	if !scrolled() || zoomed < 2 || zoomOf(tab) != zoomed {
		t.Errorf("with Ctrl the zoom is %g. The plain wheel then makes it %g, or does not scroll", zoomed, zoomOf(tab))
	}
}

func TestAZoomedTimelineHasNamesAndItsAxis(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedPlan(t)))
	if sites := inWindow(tab, `^vm\d+$`); len(sites) < machines/2 {
		t.Errorf("at first it names only the sites %q", sites)
	}
	namedAtFirst := len(inWindow(tab, `^job`)) // those of the laptop's one lane
	tab.WheelWithCtrl(600, 700, -300)
	tab.WheelWithCtrl(600, 700, -100)
	for pattern, least := range map[string]int{`^job\d+$`: namedAtFirst + 10, `^vm\d+$`: 2, `^0:0\d:\d\d$`: 2} {
		if texts := inWindow(tab, pattern); len(texts) < least {
			t.Errorf("zoomed in, it has %q for %s", texts, pattern)
		}
	}
	height := browser.Eval[float64](tab, `document.querySelector("canvas.view").clientHeight`)
	if height > browser.Height {
		t.Errorf("it is %g pixels high", height)
	}
}

func TestATimelineWorksFromTheKeyboard(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedPlan(t)))
	tab.Focus(timelineChart)
	tab.Type("p")
	expectIn(t, tab.Text("#tip"), "gather on laptop, with 1 gpu", "on the critical path")
	tab.Type(kb.Enter)
	expectIn(t, tab.Text("#details"), "gather", "writes")
	tab.Type(kb.Escape)
	if details := tab.Text("#details"); details != "" {
		t.Errorf("Escape leaves %q", details)
	}

	tab.Type("++")
	for _, way := range []struct{ there, back, pattern string }{
		{kb.ArrowDown, kb.ArrowUp, `^(laptop|vm\d+)$`}, {kb.ArrowLeft, kb.ArrowRight, `^0:0`},
	} {
		before := inWindow(tab, way.pattern)
		tab.Type(strings.Repeat(way.there, 3))
		moved := inWindow(tab, way.pattern)
		tab.Type(strings.Repeat(way.back, 3))
		if back := inWindow(tab, way.pattern); slices.Equal(before, moved) || !slices.Equal(before, back) {
			t.Errorf("the arrows go from %q to %q, and back to %q", before, moved, back)
		}
	}
	tab.Type("0")
	if zoomOf(tab) != 1 {
		t.Errorf("0 leaves a zoom of %g", zoomOf(tab))
	}
}

func TestAZoomedPlotCannotBeLost(t *testing.T) {
	corners := page.Series{Style: page.Points, Points: []page.Point{{X: 0, Y: 9, Tag: "first"}, {X: 9, Tag: "last"}}}
	tab := open(t, &page.Page{Sections: []page.Section{{Plots: []page.Plot{{Series: []page.Series{corners}}}}}})
	shown := func() string { return strings.Join(inWindow(tab, `^(first|last|Nothing here)`), " ") }
	tab.Focus("canvas.view")
	tab.Type("+++++")
	point := shown()
	if point != "first" && point != "last" {
		t.Fatalf("zoomed in, it shows %q", point)
	}
	away := map[string]string{"first": kb.ArrowDown, "last": kb.ArrowUp}[point]
	tab.Type(strings.Repeat(away, 20))
	expectIn(t, shown(), "Nothing here. Press N")
	tab.Type("n")
	expectIn(t, shown(), "first")
}

// pixelsOf counts those in a strip of the first chart, from its left edge, that meet a condition on r, g and b.
func pixelsOf(tab *browser.Tab, width int, condition string) int {
	tab.Labels("canvas.view") // it has been drawn once this returns
	const script = `(canvas => {
	  const {data} = canvas.getContext("2d").getImageData(0, 0, %d, canvas.height);
	  let count = 0;
	  for (let at = 0; at < data.length; at += 4) {
	    const [r, g, b, opacity] = data.subarray(at, at + 4);
	    count += opacity > 200 && %s;
	  }
	  return count;
	})(document.querySelector("canvas.view"))`
	return browser.Eval[int](tab, fmt.Sprintf(script, width, condition))
}

func TestTheNamesOfThinRowsCanBeRead(t *testing.T) {
	tab := open(t, page.OfRecord(largePool(t)))
	names := slices.DeleteFunc(tab.Labels(timelineChart), func(l browser.Label) bool {
		return !strings.HasPrefix(l.Text, "pool-")
	})
	for i := 1; i < len(names); i++ {
		if gap := names[i].Y - names[i-1].Y; gap < 12 || gap > 20 {
			t.Errorf("%+v follows %+v", names[i], names[i-1])
		}
	}
	const leastInkOfAName = 50
	ink := pixelsOf(tab, 64, "r + g + b < 384")
	if len(names) < 30 || ink < leastInkOfAName*len(names) {
		t.Errorf("%d names have left %d dark pixels", len(names), ink)
	}
}

func TestAFailureOnTheCriticalPathStaysRed(t *testing.T) {
	actual := onServer(t, "broken")
	actual.Hops = nil
	actual.Ends = []timeline.End{{State: timeline.Failed}}
	tab := open(t, page.OfRecord(runOf(onServer(t, "broken"), actual, "failed")))
	if red := pixelsOf(tab, 1000, "r > 150 && g < 60"); red < 1000 {
		t.Errorf("a bar that crosses the chart has %d red pixels", red)
	}
}

func TestLongNamesAreToldApartAndComeOutOnZooming(t *testing.T) {
	const step = "align_the_reads_of_each_sample_to_the_reference"
	const graph = "[aria-label^='The graph']"
	tab := open(t, page.OfRecord(planOf(onServer(t, step+"[north]", step+"[south]"))))
	drawn := func() (text string) {
		for _, label := range tab.Labels(graph) {
			text += label.Text + "\n"
		}
		return text
	}
	expectIn(t, drawn(), "align", "…", "[north]", "[south]")
	tab.Focus(graph)
	tab.Type("++")
	expectIn(t, drawn(), step)
}

func TestANarrowTimelineShowsItsScaleAtEveryZoom(t *testing.T) {
	tab := open(t, page.OfRecord(crowdedPlan(t)))
	tab.Resize(browser.Narrow)
	tab.Focus(timelineChart)
	for range 8 {
		tab.Type("+")
		times := slices.DeleteFunc(tab.Labels(timelineChart), func(l browser.Label) bool {
			return !strings.HasPrefix(l.Text, "0:")
		})
		if len(times) < 4 { // each is written above and below
			t.Errorf("at a zoom of %g, the axis has %+v", zoomOf(tab), times)
		}
	}
}
