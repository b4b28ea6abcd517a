package page_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/test/browser"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/platform"
)

// BenchmarkHundredThousandTasks times a plan's page in Chromium, from opening it to its first
// picture, and a step of zoom with all of it in view.
func BenchmarkHundredThousandTasks(b *testing.B) {
	w, err := generate.Workflow("montage", generate.Options{Tasks: 100_000, Runtime: 10, Size: 1, Seed: 1})
	if err != nil {
		b.Fatal(err)
	}
	project, err := tierwise.NewProject(w, platform.Identical(16))
	if err != nil {
		b.Fatal(err)
	}
	plan, err := project.Plan(b.Context(), tierwise.PlanOptions{Solver: "heft"})
	if err != nil {
		b.Fatal(err)
	}
	var text strings.Builder
	record := timeline.NewRecord(project.Graph, project.Platform, plan)
	if err := page.OfRecord(record).Write(&text); err != nil {
		b.Fatal(err)
	}
	tab := browser.Start(b)
	path := testenv.File(b, "plan.html", text.String())
	var zooming time.Duration
	for b.Loop() {
		tab.Open(path)
		b.StopTimer()
		began := time.Now()
		tab.WheelWithCtrl(600, 600, -30)
		zooming += time.Since(began)
		if browser.Eval[float64](tab, `+document.querySelector("canvas.view").dataset.zoom || 1`) == 1 {
			b.Fatal("the timeline did not zoom")
		}
		b.StartTimer()
	}
	b.ReportMetric(zooming.Seconds()*1000/float64(b.N), "ms/zoom")
	b.ReportMetric(float64(text.Len())/1e6, "MB")
}
