package fleet

import (
	"testing"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
	"github.com/tierwise/tierwise/platform"
)

func TestFileTooLargeForOnePutIsOnlyDownloadedDirectly(t *testing.T) {
	vm := &connection{spec: &platform.Site{Kind: platform.VM, Reach: platform.Reach{SSH: &platform.SSH{}}}}
	bucket := &connection{spec: &platform.Site{Kind: platform.Store, Reach: platform.Reach{S3: &platform.S3{}}}}
	for size, uploads := range map[int64]int{httpstore.LargestS3Put: 1, httpstore.LargestS3Put + 1: 0} {
		ref := store.Ref{Size: size}
		up := routes(&platform.Platform{}, ref, vm, bucket)
		down := routes(&platform.Platform{}, ref, bucket, vm)
		if len(up) != uploads || len(down) != 1 {
			t.Errorf("%d bytes have %d routes up and %d down", size, len(up), len(down))
		}
	}
}

func TestRouteThatHasWorkedIsBlockedOnlyByASecondFailure(t *testing.T) {
	var p routeStates
	down := route{caller: &connection{}, callee: &connection{}}
	up := route{caller: down.caller, callee: down.callee, upload: true}
	p.worked(up)
	for _, want := range []routeState{untried, blocked} {
		p.failed(up, wire.Broken)
		if p.state(up) != want {
			t.Errorf("the route is in state %d, want %d", p.state(up), want)
		}
	}
	if p.state(down) != untried {
		t.Error("refused uploads put an end to downloads")
	}
}
