package worker

import (
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

func TestFullDisk(t *testing.T) {
	dir, mounted := testenv.SmallDisk(t)
	if !mounted {
		return
	}
	r := testRunnerIn(t, dir)
	if got := r.run(Job{Name: "fills", Script: "cat /dev/zero >out"}); got.Kind != failure.Full {
		t.Errorf("a task that filled the disk gave %+v", got)
	}
	if got := r.run(Job{Name: "fails", Script: "false"}); got.Kind != failure.Own {
		t.Errorf("the next task gave %+v", got)
	}
	if r.succeed(Job{Name: "loud", Script: "head -c 3000000 /dev/zero; echo x >out", Outputs: []string{"out"}}).Logged {
		t.Error("a log larger than the disk was kept")
	}
	for _, job := range []Job{
		// An output that is a link must be copied.
		{Name: "collect", Script: "head -c 600000 /dev/zero >a; ln -s a out", Outputs: []string{"out"}},
		{Name: "stage", Texts: []Text{{"in", make([]byte, 2<<20)}}},
	} {
		if _, err := r.Run(t.Context(), job, r.blobs, r.blobs); failure.KindOf(err) != failure.Full {
			t.Errorf("%s: got %v", job.Name, err)
		}
	}
}
