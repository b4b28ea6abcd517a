package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet/watch"
	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/site/lambda"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
)

// openFunction returns a member that ends with that of the store, whose address and key it holds.
func (f *Fleet) openFunction(ctx context.Context, spec *platform.Site) (*member, error) {
	storeSpec := f.cfg.Platform.Only(platform.Store)
	if storeSpec == nil {
		return nil, errors.New("a function passes its files through a store; add a site with kind: store")
	}
	var remote remoteFunction
	var watcher watch.Watcher
	if !spec.Reach.Local {
		var err error
		if spec.Reach.Lambda != nil {
			remote, err = lambdaFunction(ctx, *spec.Reach.Lambda, storeSpec, &watcher)
		} else {
			remote, err = httpFunction(*spec.Reach.HTTP, storeSpec)
		}
		if err != nil {
			return nil, err
		}
		if err := knock(ctx, remote.address, min(f.cfg.silence(), firstPatience)); err != nil {
			return nil, err
		}
	}
	files, err := f.acquire(ctx, f.links[storeSpec.Name])
	if err != nil {
		return nil, err
	}
	files.users.Done()
	var timeout time.Duration
	if spec.Timeout < (365 * 24 * time.Hour).Seconds() {
		timeout = time.Duration(spec.Timeout * float64(time.Second))
	}
	storeEnded := func() bool { return files.ended() || f.links[storeSpec.Name].member() != files }
	m := &member{spec: spec, files: files.shared, store: files, ended: storeEnded}
	if spec.Reach.Local {
		s, err := f.host(spec).Function(ctx, files.shared, timeout)
		if err != nil {
			return nil, err
		}
		m.site, m.ended = s, func() bool { return s.Ended() || storeEnded() }
	} else {
		m.site = remote.client(files.shared, timeout)
	}
	if spec.Reach.Lambda != nil {
		order := f.cfg.watchOrder()
		order.Site = *spec
		// A Go program can use Lambda without the tierwise program. Its calls then end by their timeout.
		_, _ = watcher.Start(ctx, order, nil, userEnv(f.cfg.Platform))
	}
	m.close = func() error {
		defer watcher.Dismiss()
		return m.site.Close()
	}
	return m, nil
}

// remoteFunction is one whose settings have been checked, and that awaits its store.
type remoteFunction struct {
	address string
	client  func(files store.Shared, timeout time.Duration) *function.Site
}

func httpFunction(reach platform.HTTP, storeSpec *platform.Site) (remoteFunction, error) {
	if reach.TokenEnv == "" {
		return remoteFunction{}, errors.New("http: give token_env, the name of the variable that holds the function's token")
	}
	token := strings.TrimSpace(os.Getenv(reach.TokenEnv))
	newEndpoint := function.NewEndpoint
	if reach.Cleartext {
		newEndpoint = function.NewCleartextEndpoint
	}
	endpoint, err := newEndpoint(reach.URL, token)
	if err == nil {
		err = checkStoreReach(reach.URL, storeSpec)
	}
	if err == nil && token == "" {
		err = fmt.Errorf("%s is not set; set it to the function's token", reach.TokenEnv)
	}
	return remoteFunction{reach.URL, func(files store.Shared, timeout time.Duration) *function.Site {
		return function.New(endpoint, files, timeout)
	}}, err
}

func lambdaFunction(
	ctx context.Context, reach platform.Lambda, storeSpec *platform.Site, notes function.Notes,
) (remoteFunction, error) {
	if err := checkStoreReach(reach.Endpoint, storeSpec); err != nil {
		return remoteFunction{}, err
	}
	client, err := lambda.NewClient(ctx, reach)
	if err != nil {
		return remoteFunction{}, err
	}
	return remoteFunction{client.Address, func(files store.Shared, timeout time.Duration) *function.Site {
		return function.Unstoppable(client, files, cmp.Or(timeout, platform.LambdaTimeout*time.Second), notes)
	}}, nil
}

// checkStoreReach refuses a store that the function at address could not reach.
func checkStoreReach(address string, storeSpec *platform.Site) error {
	switch bucket := storeSpec.Reach.S3; {
	case function.Loopback(address):
	case storeSpec.Reach.Local:
		return fmt.Errorf("the store %q is local, so only a function on this machine can reach it; give the store s3, or the function local: true", storeSpec.Name)
	case bucket != nil && function.Loopback(bucket.Endpoint):
		return fmt.Errorf("the endpoint of the store %q is a loopback address, so only a function on this machine can reach it; give one that the function can reach", storeSpec.Name)
	}
	return nil
}
