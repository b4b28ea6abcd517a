package once

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitersShareAFailureButNotACancel(t *testing.T) {
	refused := errors.New("refused")
	for _, cancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var pull Value[string]
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			finish, waited := make(chan struct{}), make(chan error)
			succeed := func() (string, error) { return "image", nil }
			go func() { _, _ = pull.Get(ctx, func() (string, error) { <-finish; return "", refused }) }()
			synctest.Wait()
			go func() { _, err := pull.Get(t.Context(), succeed); waited <- err }()
			synctest.Wait()
			want := refused
			if cancelled {
				cancel()
				want = nil
			}
			close(finish)
			if err := <-waited; !errors.Is(err, want) {
				t.Errorf("the waiter got %v, want %v", err, want)
			}
			if got, err := pull.Get(t.Context(), succeed); got != "image" {
				t.Errorf("a later try got %v", err)
			}
		})
	}
}

func TestAFailureIsKeptForAsLongAsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := Map[string, int]{KeepFailure: time.Minute}
		tries := 0
		for _, step := range []struct {
			pause time.Duration
			tries int
		}{{0, 1}, {59 * time.Second, 1}, {2 * time.Second, 2}} {
			time.Sleep(step.pause)
			_, err := values.At("key").Get(t.Context(), func() (int, error) { tries++; return 0, errors.New("no") })
			if err == nil || tries != step.tries {
				t.Errorf("after %v more: %d tries and the error %v", step.pause, tries, err)
			}
		}
	})
}
