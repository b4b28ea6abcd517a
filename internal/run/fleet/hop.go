package fleet

import (
	"context"
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

// hop has the two ends exchange a blob themselves if they can, and else streams it through here.
func (m *mover) hop(ctx context.Context, ref store.Ref, source, target *connection) (relayed bool, err error) {
	if source.spec.IsDevice() || target.spec.IsDevice() {
		return false, store.Copy(ctx, ref, source.files, target.files)
	}
	var failed []failedRoute
	for _, r := range routes(m.cfg.Platform, ref, source, target) {
		known := m.routes.state(r)
		if known == blocked {
			continue
		}
		err := r.carry(ctx, ref)
		if worthRepeating(err, known) {
			err = r.carry(ctx, ref)
		}
		if err == nil {
			m.routes.worked(r)
			m.giveUp(failed)
			return false, nil
		}
		kind := wire.KindOf(err)
		if kind != wire.Blocked && kind != wire.Broken {
			return false, err
		}
		failed = append(failed, failedRoute{r, err})
	}
	if err := store.Copy(ctx, ref, source.files, target.files); err != nil {
		return true, err
	}
	causes := m.giveUp(failed)
	if causes != nil {
		m.cfg.notice("%s", strings.Join(causes, "; "))
	}
	return true, nil
}

// worthRepeating reports whether a route has worked, now or before, and so may have failed only briefly.
func worthRepeating(err error, known routeState) bool {
	kind := wire.KindOf(err)
	return kind == wire.Broken || kind == wire.Blocked && known == working
}

type failedRoute struct {
	route
	cause error
}

// giveUp is called once the blob has got through by other means, which proves that the fault lay
// with these routes and not with their ends. It describes those that were not known to be blocked.
func (m *mover) giveUp(failed []failedRoute) (causes []string) {
	for _, f := range failed {
		isNews := m.routes.failed(f.route, wire.KindOf(f.cause))
		if isNews {
			cause := fmt.Sprintf("%s cannot reach %s (%v)", f.caller.spec.Name, f.callee.spec.Name, f.cause)
			causes = append(causes, cause)
		}
	}
	return causes
}
