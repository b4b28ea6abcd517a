package list

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// Key ranks an option; lower is better, and later entries break ties.
type Key [3]float64

var worst = Key{math.Inf(1)}

// contender is an option with its key.
type contender struct {
	key    Key
	option int32
}

// beats gives a tie to the earlier option.
func (c *contender) beats(other *contender) bool {
	for i := range c.key {
		if c.key[i] != other.key[i] {
			return c.key[i] < other.key[i]
		}
	}
	return c.option < other.option
}

// takeFirst removes the contender that beats all others. Few are ever taken, so sorting would not pay.
func takeFirst(list []contender) (first contender, rest []contender) {
	at := 0
	for i := range list {
		if list[i].beats(&list[at]) {
			at = i
		}
	}
	first = list[at]
	list[at] = list[0]
	return first, list[1:]
}

// Rule is a list scheduler: an order of tasks, and a way to choose among the options of each.
type Rule struct {
	Order []int32
	Route model.Route
	// Rank scores a trial of one of a task's options. It must not prefer a trial to that option's best case.
	Rank func(task int32, o *model.Option, t model.Trial) Key
	// Allow, unless nil, narrows a task's options. It is ignored where it would leave none.
	Allow func(task, option int32) bool
	// Abandon, unless nil, is asked now and then whether the plan is still wanted.
	Abandon func() bool
}

// builder places tasks one by one and keeps paired tasks together.
type builder struct {
	*model.Evaluator
	solution  *model.Solution
	groupSite []int32
	buffer    []contender
}

func emptySolution(p *model.Problem) *model.Solution {
	s := p.NewSolution()
	s.Order = s.Order[:0]
	return s
}

// newBuilder writes its choices to s, unless that is nil.
func newBuilder(e *model.Evaluator, s *model.Solution) *builder {
	e.Reset()
	return &builder{Evaluator: e, solution: s, groupSite: slices.Repeat([]int32{model.None}, e.Groups.Len())}
}

// open reports whether an option keeps a task with those paired with it that are already placed.
func (b *builder) open(task, option int32) bool {
	group := b.Group[task]
	return group == model.None || b.groupSite[group] == model.None || b.groupSite[group] == b.Options[option].Site
}

func (b *builder) commit(task, option int32, route model.Route) {
	b.Place(task, option, route)
	if b.solution != nil {
		b.solution.Order = append(b.solution.Order, task)
		b.solution.Choice[task] = option
		b.solution.Route[task] = route
	}
	if group := b.Group[task]; group != model.None {
		b.groupSite[group] = b.Options[option].Site
	}
}

// choose returns the best option that allow lets through, and whether its files can all be delivered. It tries the
// options in the order of their best cases, until none that is left could win.
func (b *builder) choose(task int32, r *Rule, allow func(task, option int32) bool) (int32, bool) {
	left := b.contenders(task, r, allow)
	if len(left) == 0 {
		return model.None, false
	}
	best := contender{worst, left[0].option}
	for len(left) > 0 {
		var next contender
		next, left = takeFirst(left)
		if !next.beats(&best) {
			break
		}
		trial := b.Try(task, next.option, r.Route)
		if trial.Stranded {
			continue
		}
		next.key = r.Rank(task, &b.Options[next.option], trial)
		if next.beats(&best) {
			best = next
		}
	}
	return best.option, best.key != worst
}

// contenders lists the options that are worth a thought, each with the key of its best case.
func (b *builder) contenders(task int32, r *Rule, allow func(task, option int32) bool) []contender {
	list := b.buffer[:0]
	first, end := b.OptionRange(task)
	unused := model.None // the last site without work that was listed
	for option := first; option < end; option++ {
		if !b.open(task, option) || allow != nil && !allow(task, option) {
			continue
		}
		o := &b.Options[option]
		if b.Uses()[o.Site].IsEmpty() {
			if unused != model.None && unused != o.Site && b.Sites[unused].Like == b.Sites[o.Site].Like {
				continue // it would give the same
			}
			unused = o.Site
		}
		list = append(list, contender{r.Rank(task, o, b.BestCase(task, option)), option})
	}
	b.buffer = list
	return list
}

func (b *builder) follow(r *Rule) {
	for i, task := range r.Order {
		if i%256 == 255 && r.Abandon != nil && r.Abandon() {
			b.solution = nil
			return
		}
		option, ok := b.choose(task, r, r.Allow)
		if !ok && r.Allow != nil {
			option, _ = b.choose(task, r, nil)
		}
		b.commit(task, option, r.Route)
	}
}

// Build follows a rule. The evaluator is left holding the solution, so its Score is the solution's.
// It returns nil if the rule abandons it.
func Build(e *model.Evaluator, r Rule) *model.Solution {
	b := newBuilder(e, emptySolution(e.Problem))
	b.follow(&r)
	return b.solution
}

// Score follows a rule for its score alone. The order may leave out tasks, but not the parents of those in it.
func Score(e *model.Evaluator, r Rule) model.Score {
	newBuilder(e, nil).follow(&r)
	return e.Score()
}
