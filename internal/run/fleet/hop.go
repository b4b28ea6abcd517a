package fleet

import (
	"context"
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
)

// hop has the two ends exchange a blob themselves if they can, and else streams it through here.
func (f *Fleet) hop(ctx context.Context, ref store.Ref, source, target *member) (relayed bool, err error) {
	if source.spec.Kind == platform.Device || target.spec.Kind == platform.Device {
		return false, store.Copy(ctx, ref, source.files, target.files)
	}
	var failed []detour
	for _, w := range ways(f.cfg.Platform, ref, source, target) {
		known := f.passages.state(w)
		if known == shut {
			continue
		}
		err := w.carry(ctx, ref)
		// What has worked may have met only a hiccup.
		if kind := wire.KindOf(err); kind == wire.Broken || kind == wire.Blocked && known == passable {
			err = w.carry(ctx, ref)
		}
		switch kind := wire.KindOf(err); {
		case err == nil:
			f.passages.worked(w)
			f.giveUp(failed)
			return false, nil
		case kind != wire.Blocked && kind != wire.Broken:
			return false, err
		}
		failed = append(failed, detour{w, err})
	}
	if err := store.Copy(ctx, ref, source.files, target.files); err != nil {
		return true, err
	}
	if causes := f.giveUp(failed); causes != nil {
		f.notice("%s", strings.Join(causes, "; "))
	}
	return true, nil
}

// detour is a way that failed, and why.
type detour struct {
	way   way
	cause error
}

// giveUp is called once the blob has got through by other means, which proves that the fault lay
// with these ways and not with their ends. It describes those that were not known to be shut.
func (f *Fleet) giveUp(failed []detour) (causes []string) {
	for _, d := range failed {
		if f.passages.failed(d.way, wire.KindOf(d.cause)) {
			causes = append(causes, fmt.Sprintf("%s cannot reach %s (%v)", d.way.caller.spec.Name, d.way.callee.spec.Name, d.cause))
		}
	}
	return causes
}
