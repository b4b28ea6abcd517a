package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Refusal is why a task cannot run on a site.
type Refusal uint8

// The reasons, in the order in which they are looked for.
const (
	Accepted Refusal = iota
	NoCores
	NotListed
	PrivateData
	TooLittleMemory
	LacksProgram
	TooLittleDisk
	PastTimeout
	// PastTimeoutIfCold is a call that fits only on a warm instance. A valid plan may make it,
	// but no solver does, since the instance cannot be counted on.
	PastTimeoutIfCold
	// PairRefused means that a task paired with this one cannot run there.
	PairRefused
)

func (p *Problem) touchesPrivate(task int32) bool {
	private := func(file int32) bool { return p.Graph.Files[file].Private }
	return p.Task(task).Private || slices.ContainsFunc(p.Graph.Inputs(task), private) ||
		slices.ContainsFunc(p.Graph.Outputs(task), private)
}

// lacking returns something that a task needs and a site is known not to have, or "".
func lacking(t *workflow.Task, s *Site) string {
	if t.Command == nil {
		return ""
	}
	needs := t.Command.Needs
	if t.Command.Container != "" {
		needs = []string{platform.Containers}
	}
	if i := slices.IndexFunc(needs, func(name string) bool { return slices.Contains(s.Lacks, name) }); i >= 0 {
		return needs[i]
	}
	return ""
}

// footprint is the bytes of a task's inputs and outputs.
func (p *Problem) footprint(task int32) float64 {
	return p.bytesOf(slices.Concat(p.Graph.Inputs(task), p.Graph.Outputs(task)))
}

// ownRefusal judges a task on a site by itself, pairs aside.
func (p *Problem) ownRefusal(task, site int32, atFullCores float64) Refusal {
	t := p.Task(task)
	s := &p.Sites[site]
	switch {
	case !s.Works():
		return NoCores
	case len(t.Where) > 0 && !slices.Contains(t.Where, s.Name) && !slices.Contains(t.Where, string(s.Kind)):
		return NotListed
	case s.IsFunction && p.touchesPrivate(task):
		return PrivateData
	case t.Memory > s.Memory:
		return TooLittleMemory
	case s.Lacks != nil && lacking(t, s) != "":
		return LacksProgram
	case s.IsFunction && s.Disk != platform.Unlimited && p.footprint(task) > s.Disk:
		return TooLittleDisk
	case !s.IsFunction || s.Timeout == platform.Unlimited:
		return Accepted
	}
	timeout := s.Timeout * (1 + 1e-12) // a call of 0.1 s + 0.2 s fits in 0.3 s
	switch warm := p.option(task, site, s.Cores, atFullCores).Seconds; {
	case warm+s.ColdStart <= timeout:
		return Accepted
	case warm > timeout || s.KeepWarm == 0:
		return PastTimeout
	case p.trustWarmth:
		return Accepted
	}
	return PastTimeoutIfCold
}

func (p *Problem) homeless(task int32) error {
	var text strings.Builder
	text.WriteString("it fits no site:")
	for site, s := range p.Sites {
		if s.Kind != platform.Store {
			_, why := p.Refusal(task, int32(site))
			fmt.Fprintf(&text, "\n  %s: %s", s.Name, why)
		}
	}
	return p.Graph.Workflow.Fault(p.Task(task), text.String())
}

// Refusal says whether a task may run on a site, and if not, why, in words for a person.
func (p *Problem) Refusal(task, site int32) (Refusal, string) {
	seconds := make([]float64, len(p.Sites))
	siteIndex := p.siteIndexes()
	judge := func(task int32) (Refusal, string) {
		p.computing(task, siteIndex, seconds)
		refusal := p.ownRefusal(task, site, seconds[site])
		return refusal, p.describe(refusal, task, site, seconds[site])
	}
	if refusal, why := judge(task); refusal != Accepted || p.Group[task] == None {
		return refusal, why
	}
	for _, twin := range p.Groups.At(p.Group[task]) {
		if refusal, why := judge(twin); refusal != Accepted {
			return PairRefused, fmt.Sprintf("it must share a site with %q, which cannot run there: %s", p.Task(twin).ID, why)
		}
	}
	return Accepted, ""
}

func (p *Problem) describe(refusal Refusal, task, site int32, atFullCores float64) string {
	t := p.Task(task)
	s := &p.Sites[site]
	switch refusal {
	case NoCores:
		return "the site has no cores"
	case NotListed:
		return "where allows only " + strings.Join(t.Where, ", ")
	case PrivateData:
		return "the task or one of its files is private, and a function passes files through the store"
	case TooLittleMemory:
		return fmt.Sprintf("the task needs %s of memory and the site has %s", units.Bytes(t.Memory), units.Bytes(s.Memory))
	case LacksProgram:
		return "the platform says that it lacks " + lacking(t, s) + "; once that is installed, run 'tierwise probe' again"
	case TooLittleDisk:
		return fmt.Sprintf("its files take %s and a call has %s of disk", units.Bytes(p.footprint(task)), units.Bytes(s.Disk))
	case PastTimeout, PastTimeoutIfCold:
		call := p.option(task, site, s.Cores, atFullCores).Seconds + s.ColdStart
		return fmt.Sprintf("a cold call would take %s and the timeout is %s", units.Seconds(call), units.Seconds(s.Timeout))
	}
	return ""
}

// TasksWithNoSite lists the tasks that fit no site of a platform.
func TasksWithNoSite(g *workflow.Graph, pl *platform.Platform) (tasks []int32) {
	p := &Problem{Graph: g, Platform: pl}
	p.compileSites()
	p.compileGroups()
	if p.compileOptions() == nil {
		return nil
	}
	for task := range int32(p.Tasks()) {
		if len(p.OptionsOf(task)) == 0 {
			tasks = append(tasks, task)
		}
	}
	return tasks
}
