package tierwise_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// lab is a pipeline that maps and sorts four samples and then sums them up, on a platform that states no rates.
// The laptop has the most cores, so it is wanted for all that it is offered.
type lab struct {
	*workflow.Workflow
	*platform.Platform
}

// newLab names the samples with a prefix, and gives each of them and of the files made from them a size.
func newLab(prefix string, size float64) lab {
	laptop := platform.NewSite("laptop", platform.Device)
	laptop.Cores = 8
	l := lab{
		&workflow.Workflow{Remote: workflow.Remote{Sites: []string{"vm", "other"}, Store: "bucket"}},
		&platform.Platform{Sites: []platform.Site{
			laptop, platform.NewSite("vm", platform.VM), platform.NewSite("other", platform.VM),
			platform.NewSite("bucket", platform.Store),
		}},
	}
	sum := workflow.Task{ID: "sum", Runtime: new(1.0), Outputs: []string{"table"}}
	for i := range 4 {
		reads, mapped, sorted := fmt.Sprint(prefix, "reads", i), fmt.Sprint("mapped", i), fmt.Sprint("sorted", i)
		for _, name := range []string{reads, mapped, sorted} {
			l.Files = append(l.Files, workflow.File{Name: name, Size: &size})
		}
		inputs := []string{reads, "genome"}
		l.Tasks = append(l.Tasks,
			workflow.Task{ID: mapped, Runtime: new(100.0), Inputs: inputs, Outputs: []string{mapped}},
			workflow.Task{ID: sorted, Runtime: new(50.0), Inputs: []string{mapped}, Outputs: []string{sorted}})
		sum.Inputs = append(sum.Inputs, sorted)
	}
	l.Tasks = append(l.Tasks, sum)
	l.Files = append(l.Files, workflow.File{Name: "genome", Size: &size}, workflow.File{Name: "table", Size: new(1.0)})
	return l
}

func (l lab) with(change func(lab)) lab {
	change(l)
	return l
}

func (l lab) file(name string) *workflow.File {
	for i := range l.Files {
		if l.Files[i].Name == name {
			return &l.Files[i]
		}
	}
	return nil
}

func readsAt(site string) func(lab) {
	return func(l lab) {
		for i := range 4 {
			l.file(fmt.Sprint("reads", i)).At = []string{site}
		}
	}
}

func (l lab) project(t *testing.T) *tierwise.Project {
	t.Helper()
	project, err := tierwise.NewProject(l.Workflow, l.Platform)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func planWith(t *testing.T, project *tierwise.Project, solver string) *schedule.Plan {
	t.Helper()
	plan, err := project.Plan(t.Context(), tierwise.PlanOptions{Solver: solver, Evaluations: 300})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// broughtHome counts the files that a plan brings to the laptop, apart from the final table.
func broughtHome(plan *schedule.Plan) (count int) {
	for _, hop := range plan.Transfers {
		if hop.To == "laptop" && hop.File != "table" {
			count++
		}
	}
	return count
}

func TestWorkGoesToItsData(t *testing.T) {
	slowLine := func(l lab) { l.Site("laptop").Down = 1e6 }
	noSizes := func(l lab) { l.Files = nil }
	for name, l := range map[string]lab{
		"named on a VM":              newLab("vm:/", 1e6),
		"named in the store":         newLab("s3://b/", 1e6),
		"at a VM":                    newLab("", 5e10).with(readsAt("vm")),
		"at the store":               newLab("", 5e10).with(readsAt("bucket")),
		"behind a slow line":         newLab("", 5e8).with(readsAt("bucket")).with(slowLine),
		"of unknown size":            newLab("vm:/", 0).with(noSizes),
		"with no store between VMs":  newLab("vm:/", 1e6).with(func(l lab) { l.Sites = l.Sites[:3] }),
		"with only the store's rate": newLab("s3://b/", 1e6).with(func(l lab) { l.Site("bucket").Up = 1e9 }),
		"with a slow way round":      newLab("vm:/", 1e6).with(func(l lab) { l.Site("bucket").Latency = 1 }),
		"to be delivered":            newLab("vm:/", 1e6).with(func(l lab) { l.file("table").Deliver = "bucket" }),
	} {
		for _, solver := range []string{"auto", "heft"} {
			if plan := planWith(t, l.project(t), solver); broughtHome(plan) > 0 {
				t.Errorf("data %s, by %s: %+v", name, solver, plan.Transfers)
			}
		}
	}
}

func TestDataComesHomeWhereThatIsRight(t *testing.T) {
	for name, l := range map[string]lab{
		"tiny":               newLab("vm:/", 1e3),
		"over a fast line":   newLab("vm:/", 1e6).with(func(l lab) { l.Site("laptop").Down = 1e9 }),
		"with no VM":         newLab("s3://b/", 1e9).with(func(l lab) { l.Sites = append(l.Sites[:1], l.Sites[3]) }),
		"by where":           newLab("vm:/", 1e9).with(func(l lab) { l.Tasks[0].Where = []string{"laptop"} }),
		"to far larger data": newLab("vm:/", 1e6).with(func(l lab) { l.file("genome").Size = new(1e12) }),
	} {
		if plan := planWith(t, l.project(t), ""); broughtHome(plan) == 0 {
			t.Errorf("data %s stays away: %+v", name, plan.Tasks)
		}
	}
}

func TestAPlanForTheDeviceAloneOverridesWhereDataLies(t *testing.T) {
	project := newLab("vm:/", 1e9).project(t)
	local := planWith(t, project, "local")
	if why, err := project.Explain(local, "mapped0"); err != nil || why.Site != "laptop" {
		t.Errorf("%+v, %v", why, err)
	}
	why, err := project.Explain(planWith(t, project, ""), "mapped0")
	if err != nil || !strings.Contains(why.Alternatives[0].Refused, `"vm:/reads0" lies elsewhere`) {
		t.Errorf("%+v, %v", why, err)
	}
}

func TestTheRestOfARunStaysNearItsData(t *testing.T) {
	resume := &schedule.Resume{}
	for i := range 4 {
		held := schedule.Held{File: fmt.Sprint("mapped", i), Size: 1e6, Sites: []string{"vm"}}
		resume.Held = append(resume.Held, held)
		resume.Reasons = append(resume.Reasons, schedule.Reason{ID: fmt.Sprint("sorted", i)})
	}
	rest, err := newLab("vm:/", 1e6).project(t).For(&schedule.Plan{Resume: resume})
	if err != nil {
		t.Fatal(err)
	}
	if plan := planWith(t, rest, ""); broughtHome(plan) > 0 {
		t.Errorf("%+v", plan.Transfers)
	}
}

func TestSitesWithOneFilesystemMoveNothing(t *testing.T) {
	l := newLab("vm:/", 1e9)
	for i := range l.Sites[:3] {
		l.Sites[i].Filesystem = "lab"
		l.Sites[i].Up = 1
	}
	l.Site("other").Price.PerHour = 1000
	l.file("table").Deliver = "other"
	if plan := planWith(t, l.project(t), ""); len(plan.Transfers) > 0 || plan.Time != 151 || plan.Cost != 0 {
		t.Errorf("%+v with %+v", plan.Figures, plan.Transfers)
	}
}

func TestAFileCannotLieOrEndJustAnywhere(t *testing.T) {
	deliver := func(site string) func(lab) { return func(l lab) { l.file("table").Deliver = site } }
	private := func(l lab) { l.Tasks[0].Private, l.Tasks[len(l.Tasks)-1].Private = true, true }
	function := func(l lab) { l.Sites = append(l.Sites, platform.NewSite("fn", platform.Function)) }
	for want, l := range map[string]lab{
		`"table" is to end on "nowhere", but the platform has no such site`: newLab("", 1).with(deliver("nowhere")),

		"a function keeps no files":       newLab("", 1).with(function).with(deliver("fn")),
		"a private file must stay out of": newLab("", 1).with(private).with(deliver("bucket")),
		`"s3://b/reads0" is in it`:        newLab("s3://b/", 1).with(private),
	} {
		project, err := tierwise.NewProject(l.Workflow, l.Platform)
		if err == nil {
			err = project.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
