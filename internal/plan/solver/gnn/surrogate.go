package gnn

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
)

// What the surrogate knows of a task: in the paper its type and its site's slot; in the general
// variant its type and what its option takes.
const types, generalChoice = 3, 16

// Surrogate estimates a plan's objective from its placement, with no timing. It serves one goroutine.
type Surrogate struct {
	Weights       []float32
	variant       Variant
	layout        nn.Layout
	encoder, head *stack
	x, d          matrix
}

// NewSurrogate draws random weights, unless it is given some to share.
func NewSurrogate(v Variant, weights []float32, rng *rand.Rand) *Surrogate {
	s := &Surrogate{Weights: weights, variant: v}
	l := &s.layout
	s.encoder = nn.NewStack[float32](
		l.Add(nn.Convolution, types+v.pick(slots, generalChoice), hidden),
		l.Add(nn.Convolution, hidden, hidden),
	)
	s.head = nn.NewStack[float32](
		l.Add(nn.Rectified, hidden+v.pick(paperState, generalState+types+generalChoice), hidden),
		l.Add(nn.Linear, hidden, 1),
	)
	if weights == nil {
		s.Weights = nn.Draw[float32](l, rng)
	}
	return s
}

// scale is what the network's result is relative to.
func (s *Surrogate) scale(f *Features) float64 {
	if s.variant == Paper {
		return 0
	}
	return math.Log(f.fluid.objective)
}

// Estimate returns the logarithm of the objective that it expects of each task's option.
func (s *Surrogate) Estimate(f *Features, choice []int32) float64 {
	s.describe(f, choice)
	encoded := s.encoder.Forward(s.Weights, s.x, f.graph)
	joined := append(nn.Pool(&encoded), f.state...)
	if s.variant == General {
		joined = append(joined, nn.Pool(&s.x)...)
	}
	result := s.head.Forward(s.Weights, matrix{Rows: 1, Cols: len(joined), Data: joined}, nil)
	return s.scale(f) + float64(result.Data[0])
}

// Learn adds the gradient of the squared error against the logarithm of the true objective, and returns that error.
func (s *Surrogate) Learn(gradient []float32, f *Features, choice []int32, truth float64) float64 {
	miss := s.Estimate(f, choice) - truth
	dJoined := s.head.Backward(s.Weights, gradient, matrix{Rows: 1, Cols: 1, Data: []float32{float32(2 * miss)}}, true)
	s.d.Zero(f.Tasks(), hidden)
	nn.Unpool(&s.d, dJoined.Data[:hidden])
	s.encoder.Backward(s.Weights, gradient, s.d, false)
	return miss * miss
}

func (s *Surrogate) describe(f *Features, choice []int32) {
	s.x.Zero(f.Tasks(), types+s.variant.pick(slots, generalChoice))
	for task, option := range choice {
		row := s.x.Row(task)
		copy(row, f.tasks.Row(task)[:types])
		if s.variant == Paper {
			row[types+f.slot[f.Options[option].Site]] = 1
		}
	}
	if s.variant == General {
		s.describeChoices(f, choice)
	}
}

// describeChoices gives each task its own load and its site's, and sums that all tasks share.
func (s *Surrogate) describeChoices(f *Features, choice []int32) {
	fluid := f.fluid
	n := float64(f.Tasks())
	transfers := make([]byteCost, f.Tasks())
	path := make([]float64, f.Tasks())
	load := make([]float64, len(f.Sites))
	last := make([]float64, len(f.Sites))
	fetched := make([]map[int32]bool, len(f.Sites))
	var spent, linked, longest, fullest, rents float64
	carry := func(task, bundle, from, to int32) (seconds float64) {
		t := byteCostOf(f.Problem, from, to)
		bytes := f.Bundles[bundle].Bytes
		place := f.Sites[to].Place
		if t != (byteCost{}) && !fetched[place][bundle] {
			if fetched[place] == nil {
				fetched[place] = map[int32]bool{}
			}
			fetched[place][bundle] = true
			transfers[task].seconds += bytes * t.seconds
			transfers[task].spending += bytes * t.spending
			if f.Shared && (from == f.Device || to == f.Device) {
				linked += bytes * t.seconds
			}
		}
		return bytes * t.seconds
	}
	for _, task := range f.order {
		o := &f.Options[choice[task]]
		for _, bundle := range f.Reads.At(task) {
			from, ready := f.Device, 0.0
			if at := f.Bundles[bundle].At; at != nil && !slices.Contains(at, f.Device) {
				from = at[0]
			}
			if producer := f.Bundles[bundle].Producer; producer != model.None {
				from = f.Options[choice[producer]].Site
				ready = path[producer]
			}
			path[task] = max(path[task], ready+carry(task, bundle, from, o.Site))
		}
		path[task] += o.Seconds
		for _, bundle := range f.Writes.At(task) {
			if b := &f.Bundles[bundle]; b.Result {
				path[task] += carry(task, bundle, o.Site, b.Target)
			}
		}
		load[o.Site] += loadOf(f.Problem, o)
		last[o.Site] = max(last[o.Site], path[task])
		spent = spent + spendingOf(f.Problem, o) + transfers[task].spending
		longest = max(longest, path[task])
		fullest = max(fullest, load[o.Site])
	}
	length := max(longest, fullest, linked) + tiny
	for site := range load {
		rents += fluid.sites[site].rent * last[site] / (longest + tiny) * length
	}
	rough := spent + rents + fluid.secondRate*length + tiny
	for task, option := range choice {
		o := &f.Options[option]
		copy(s.x.Row(task)[types:], []float32{
			flag(o.Site == f.Device), flag(f.Sites[o.Site].CallBased),
			squash(4 * o.Seconds / length), squash(n * loadOf(f.Problem, o) / length),
			squash(n * transfers[task].seconds / length),
			squash(n * (spendingOf(f.Problem, o) + transfers[task].spending) / rough),
			float32(load[o.Site] / length), float32(path[task] / length),
			squash(fluid.sites[o.Site].rent * length / rough),
			float32(longest / length), float32(fullest / length), float32(linked / length),
			float32(spent / rough), float32(rents / rough), float32(fluid.secondRate * length / rough),
			float32(max(-10, min(10, math.Log(rough/fluid.objective)))),
		})
	}
}
