package gnn

import (
	"math"
	"math/rand/v2"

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

// NewSurrogate draws weights with dice, unless it is given some to share.
func NewSurrogate(v Variant, weights []float32, dice *rand.Rand) *Surrogate {
	s := &Surrogate{Weights: weights, variant: v}
	l := &s.layout
	s.encoder = nn.NewStack[float32](l.Add(nn.Convolution, types+v.pick(slots, generalChoice), hidden), l.Add(nn.Convolution, hidden, hidden))
	s.head = nn.NewStack[float32](l.Add(nn.Rectified, hidden+v.pick(paperState, generalState+types+generalChoice), hidden), l.Add(nn.Linear, hidden, 1))
	if weights == nil {
		s.Weights = nn.Draw[float32](l, dice)
	}
	return s
}

// scale is what the network's result is relative to.
func (s *Surrogate) scale(scene *Scene) float64 {
	if s.variant == Paper {
		return 0
	}
	return math.Log(scene.outlook.objective)
}

// Estimate returns the logarithm of the objective that it expects of each task's option.
func (s *Surrogate) Estimate(scene *Scene, choice []int32) float64 {
	s.describe(scene, choice)
	encoded := s.encoder.Forward(s.Weights, s.x, scene.graph)
	joined := append(nn.Pool(&encoded), scene.state...)
	if s.variant == General {
		joined = append(joined, nn.Pool(&s.x)...)
	}
	return s.scale(scene) + float64(s.head.Forward(s.Weights, matrix{Rows: 1, Cols: len(joined), Data: joined}, nil).Data[0])
}

// Learn adds the gradient of the squared error against the logarithm of the true objective, and returns that error.
func (s *Surrogate) Learn(gradient []float32, scene *Scene, choice []int32, truth float64) float64 {
	miss := s.Estimate(scene, choice) - truth
	dJoined := s.head.Backward(s.Weights, gradient, matrix{Rows: 1, Cols: 1, Data: []float32{float32(2 * miss)}}, true)
	s.d.Zero(scene.Tasks(), hidden)
	nn.Unpool(&s.d, dJoined.Data[:hidden])
	s.encoder.Backward(s.Weights, gradient, s.d, false)
	return miss * miss
}

func (s *Surrogate) describe(scene *Scene, choice []int32) {
	s.x.Zero(scene.Tasks(), types+s.variant.pick(slots, generalChoice))
	for task, option := range choice {
		row := s.x.Row(task)
		copy(row, scene.tasks.Row(task)[:types])
		if s.variant == Paper {
			row[types+scene.slot[scene.Options[option].Site]] = 1
		}
	}
	if s.variant == General {
		s.describeChoices(scene, choice)
	}
}

// describeChoices gives each task its own burden and its site's, and sums that all tasks share.
func (s *Surrogate) describeChoices(scene *Scene, choice []int32) {
	out := scene.outlook
	n := float64(scene.Tasks())
	tolls := make([]toll, scene.Tasks())
	path := make([]float64, scene.Tasks())
	load := make([]float64, len(scene.Sites))
	last := make([]float64, len(scene.Sites))
	fetched := make([]map[int32]bool, len(scene.Sites))
	var spent, linked, longest, fullest, rents float64
	carry := func(task, bundle, from, to int32) (seconds float64) {
		t := tollOf(scene.Problem, from, to)
		bytes := scene.Bundles[bundle].Bytes
		place := scene.Sites[to].Place
		if t != (toll{}) && !fetched[place][bundle] {
			if fetched[place] == nil {
				fetched[place] = map[int32]bool{}
			}
			fetched[place][bundle], tolls[task] = true, toll{tolls[task].seconds + bytes*t.seconds, tolls[task].spending + bytes*t.spending}
			if scene.Shared && (from == scene.Device || to == scene.Device) {
				linked += bytes * t.seconds
			}
		}
		return bytes * t.seconds
	}
	for _, task := range scene.order {
		o := &scene.Options[choice[task]]
		for _, bundle := range scene.Reads.At(task) {
			from, ready := scene.Device, 0.0
			if producer := scene.Bundles[bundle].Producer; producer != model.None {
				from = scene.Options[choice[producer]].Site
				ready = path[producer]
			}
			path[task] = max(path[task], ready+carry(task, bundle, from, o.Site))
		}
		path[task] += o.Seconds
		for _, bundle := range scene.Writes.At(task) {
			if scene.Bundles[bundle].Result {
				path[task] += carry(task, bundle, o.Site, scene.Device)
			}
		}
		load[o.Site], last[o.Site] = load[o.Site]+loadOf(scene.Problem, o), max(last[o.Site], path[task])
		spent = spent + spendingOf(scene.Problem, o) + tolls[task].spending
		longest = max(longest, path[task])
		fullest = max(fullest, load[o.Site])
	}
	length := max(longest, fullest, linked) + tiny
	for site := range load {
		rents += out.sites[site].rent * last[site] / (longest + tiny) * length
	}
	rough := spent + rents + out.secondRate*length + tiny
	for task, option := range choice {
		o := &scene.Options[option]
		copy(s.x.Row(task)[types:], []float32{
			flag(o.Site == scene.Device), flag(scene.Sites[o.Site].IsFunction), squash(4 * o.Seconds / length), squash(n * loadOf(scene.Problem, o) / length),
			squash(n * tolls[task].seconds / length), squash(n * (spendingOf(scene.Problem, o) + tolls[task].spending) / rough),
			float32(load[o.Site] / length), float32(path[task] / length), squash(out.sites[o.Site].rent * length / rough),
			float32(longest / length), float32(fullest / length), float32(linked / length),
			float32(spent / rough), float32(rents / rough), float32(out.secondRate * length / rough), float32(max(-10, min(10, math.Log(rough/out.objective)))),
		})
	}
}
