package timeline

import (
	"container/heap"

	"github.com/tierwise/tierwise/platform"
)

// pack gives each bar a lane. The platform, unless nil, tells which calls start cold.
func (t *Timeline) pack(p *platform.Platform) {
	tasks := make([]lanes, len(t.Sites))
	hops := make([]lanes, len(t.Sites))
	for i := range t.Tasks {
		task := &t.Tasks[i]
		idle, used := tasks[task.Site].take(&task.Bar)
		if p == nil {
			continue
		}
		site := &p.Sites[task.Site]
		isWarm := used && idle <= site.KeepWarm+slack
		if site.RunsCalls() && !isWarm {
			task.Cold = min(site.ColdStart, task.Finish-task.Start)
		}
	}
	for i := range t.Hops {
		hops[t.Hops[i].Site].take(&t.Hops[i].Bar)
	}
	for i := range t.Sites {
		t.Sites[i].Lanes = tasks[i].count
		t.Sites[i].HopLanes = hops[i].count
	}
}

// slack is the seconds by which two times may be out of order through rounding.
const slack = 1e-6

// lanes are those of one site. The lane that was freed last is taken first, as a warm instance would be.
type lanes struct {
	busy, free barHeap
	count      int
}

// take gives a lane to a bar that starts no earlier than the last, and says how long that had been idle.
func (l *lanes) take(b *Bar) (idle float64, used bool) {
	for len(l.busy) > 0 && l.busy[0].Finish <= b.Start+slack {
		l.free = append(l.free, l.busy[0])
		heap.Pop(&l.busy)
	}
	used = len(l.free) > 0
	if used {
		last := l.free[len(l.free)-1]
		l.free = l.free[:len(l.free)-1]
		b.Lane = last.Lane
		idle = b.Start - last.Finish
	} else {
		b.Lane = l.count
		l.count++
	}
	heap.Push(&l.busy, b)
	return idle, used
}

// barHeap yields bars by finish.
type barHeap []*Bar

func (h barHeap) Len() int           { return len(h) }
func (h barHeap) Less(i, j int) bool { return h[i].Finish < h[j].Finish }
func (h barHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *barHeap) Push(b any)        { *h = append(*h, b.(*Bar)) }

func (h *barHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
