package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/browser"
)

const rentedTiers = `sites:
  laptop: {kind: device, cores: 4, up: 100Mbit/s, down: 300Mbit/s, power: {idle: 8W, busy: 45W, transfer: 10W}}
  server: {kind: vm, cores: 4, speed: 1.5, boot: 8s, price: {per_hour: 0.2, per_gb_out: 0.09}}
  burst:
    {kind: function, memory: 1769MiB, concurrency: 12, cold_start: 1s, keep_warm: 5m, price: {per_gb_second: 0.0000167}}
  bucket: {kind: store}
`

// markup would fetch a picture and run a script, were it not kept as text.
const markup = `</script><img src=x onerror=console.log(1)>`

const reportedWorkflow = `tasks:
  make:
    each: &sizes {n: {range: [1, 9]}}
    outputs: "{n}.in"
    run: head -c {n}00000 /dev/zero > {outputs}
    where: device
  pack:
    each: *sizes
    kind: "` + markup + `"
    inputs: "{n}.in"
    outputs: "{n}.gz"
    run: gzip < {inputs} > {outputs}
    where: vm
  count:
    each: *sizes
    inputs: "{n}.gz"
    outputs: "{n}.count"
    run: wc -c < {inputs} > {outputs}
    where: function
`

func TestEachKindOfReportWorksInABrowser(t *testing.T) {
	tab := browser.Start(t)
	dir := t.TempDir()
	write(t, dir, "workflow.yaml", reportedWorkflow)
	write(t, dir, "platform.yaml", threeTiers("local: true"))
	write(t, dir, "rented.yaml", rentedTiers)
	tierwise := func(line string) {
		if out, err := command(t, dir, program(), strings.Fields(line)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	tierwise("generate montage --tasks 30 -o 30.json")
	tierwise("generate montage --tasks 2000 -o 2000.json")
	for _, c := range []struct {
		name, command string
		charts        int
		shows         string
	}{
		{"plan-30", "plan 30.json --platform rented.yaml --time-limit 200ms", 2, "device alone"},
		{"plan-2000", "plan 2000.json --platform rented.yaml --time-limit 500ms", 2, "folded by"},
		{"run", "run .", 4, "for which nothing is really charged: server"},
		{"report", "report", 6, markup},
		{"estimate", "estimate .", 2, markup},
		{"tradeoffs", "tradeoffs 30.json --platform rented.yaml --time-limit 500ms", 2, "The Pareto front"},
		{
			"compare", "compare 30.json --platform rented.yaml --solvers heft,ga,hhrl --seeds 3 --evaluations 5000",
			3, "Diversity",
		},
		{"train", "train 30.json --platform rented.yaml --from default --episodes 2", 1, "The learning curve"},
	} {
		tierwise(c.command + " --html " + c.name + ".html")
		tab.Open(filepath.Join(dir, c.name+".html"))
		if text := browser.Eval[string](tab, "document.body.innerText"); !strings.Contains(text, c.shows) {
			t.Errorf("%s does not show %q:\n%s", c.name, c.shows, text)
		}
		tryBothSchemes(t, tab, c.name)
		tryNarrow(t, tab, c.name)
		charts := browser.Eval[int](tab, allCharts+".length")
		if charts < c.charts {
			t.Errorf("%s has %d charts, want %d", c.name, charts, c.charts)
		}
		for i := range charts {
			hoverAndZoom(t, tab, c.name, i)
		}
		if complaints := tab.Complaints(); complaints != nil {
			t.Errorf("%s: %q", c.name, complaints)
		}
	}
}

func TestTheBrowserReportsErrorsAndRequests(t *testing.T) {
	tab := browser.Start(t)
	dir := t.TempDir()
	write(t, dir, "bad.html", `<img src="absent.png"><script>console.log(1); nothing()</script>`)
	tab.Open(filepath.Join(dir, "bad.html"))
	complaints := strings.Join(tab.Complaints(), "\n")
	for _, want := range []string{"absent.png", "console.log", "nothing is not defined"} {
		if !strings.Contains(complaints, want) {
			t.Errorf("%q is not in %q", want, complaints)
		}
	}
}

const allCharts = `document.querySelectorAll("canvas.view")`

// tryNarrow holds a page to a phone's width, and to opening with an answer.
func tryNarrow(t *testing.T, tab *browser.Tab, name string) {
	tab.Resize(browser.Narrow)
	defer tab.Resize(browser.Wide)
	tab.KeepPicture(name, "narrow")
	if wide := tab.Overflowing(); len(wide) > 0 {
		t.Errorf("in %s, these are too wide: %q", name, wide)
	}
	if answer := tab.Text("#answer"); !strings.HasSuffix(answer, ".") {
		t.Errorf("%s opens with %q", name, answer)
	}
}

func tryBothSchemes(t *testing.T, tab *browser.Tab, name string) {
	drawn := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		tab.Prefer(scheme)
		drawn[browser.Eval[string](tab, allCharts+"[0].toDataURL()")] = true
		tab.KeepPicture(name, scheme)
	}
	if len(drawn) != 2 {
		t.Errorf("%s is drawn alike in light and dark", name)
	}
}

// findDetail is a script that gives a place in a chart where there is something to tell.
const findDetail = `(chart => {
  chart.scrollIntoView({block: "center"});
  const box = chart.getBoundingClientRect(), tip = document.getElementById("tip");
  const labels = chart.ariaLabel.includes("timeline") ? 115 : 0;
  for (let x = Math.ceil(box.left) + labels; x < box.right; x += 3) {
    for (let y = Math.ceil(Math.max(0, box.top)) + 8; y < Math.min(innerHeight, box.bottom); y += 9) {
      chart.dispatchEvent(new PointerEvent("pointermove", {clientX: x, clientY: y}));
      if (!tip.hidden) { tip.hidden = true; return [x, y]; }
    }
  }
  return [];
})(%s)`

func hoverAndZoom(t *testing.T, tab *browser.Tab, name string, index int) {
	chart := fmt.Sprintf("%s[%d]", allCharts, index)
	at := browser.Eval[[]float64](tab, fmt.Sprintf(findDetail, chart))
	if len(at) != 2 {
		t.Errorf("%s: chart %d has no detail anywhere", name, index)
		return
	}
	tab.Point(at[0], at[1])
	tip := browser.Eval[string](tab, `document.querySelector("#tip:not([hidden])")?.innerText ?? ""`)
	if tip == "" || strings.Contains(tip, "undefined") || strings.Contains(tip, "NaN") {
		t.Errorf("%s: on hover, chart %d says %q", name, index, tip)
	}
	picture := func() string { return browser.Eval[string](tab, chart+".toDataURL()") }
	whole := picture()
	tab.WheelWithCtrl(at[0], at[1], -300)
	if picture() == whole || browser.Eval[float64](tab, "+"+chart+".dataset.zoom || 0") < 2 {
		t.Errorf("%s: chart %d does not zoom", name, index)
	}
	browser.Eval[bool](tab, chart+`.parentNode.querySelector("button[title='Show all']").click(), true`)
	tab.Settle()
	if browser.Eval[float64](tab, "+"+chart+".dataset.zoom") != 1 {
		t.Errorf("%s: chart %d does not come back from a zoom", name, index)
	}
}
