package spool

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func finish(t *testing.T, s *Spool, name string) {
	t.Helper()
	check(t, s.Submit(t.Context(), name, func(context.Context) (worker.Result, error) {
		return worker.Result{Tail: name}, nil
	}))
	s.Wait()
}

func TestUnreadableRecordsAreToldApart(t *testing.T) {
	s := New(t.TempDir())
	finish(t, s, "job")
	check(t, os.WriteFile(s.entry("job").path(result), []byte(`{"version":1,"res`), 0o600))
	_, err := s.Await(t.Context(), "job")
	if failure.KindOf(err) != failure.Vanished {
		t.Errorf("a record cut short gave %v", err)
	}
	check(t, os.WriteFile(s.entry("job").path(result), []byte(`{"version":2,"result":7}`), 0o600))
	_, err = s.Await(t.Context(), "job")
	if err == nil || !strings.Contains(err.Error(), "version 2") || failure.KindOf(err) != "" {
		t.Errorf("a newer record gave %v", err)
	}
}

func TestResultThatCannotBeWrittenStillReachesItsCaller(t *testing.T) {
	s := New(t.TempDir())
	check(t, os.Mkdir(s.entry("job").path(draft), 0o700))
	finish(t, s, "job")
	got, err := s.Await(t.Context(), "job")
	if err != nil || got.Tail != "job" {
		t.Errorf("Await = %+v, %v", got, err)
	}
	_, err = New(s.dir).Await(t.Context(), "job")
	if failure.KindOf(err) != failure.Vanished {
		t.Errorf("in another process, Await = %v", err)
	}
}

func TestSweepKeepsOnlyResultsAndTheLatelyDead(t *testing.T) {
	s := New(t.TempDir())
	for _, name := range []string{"kept", "kept-not"} {
		finish(t, s, name)
	}
	check(t, s.Forget("kept-not"))
	check(t, s.Cancel(t.Context(), "cancelled"))
	check(t, s.entry("dead").mark(begun))
	check(t, s.entry("long-dead").mark(begun))
	longAgo := time.Now().Add(-2 * deadLife)
	for _, name := range []string{"kept", "long-dead"} {
		check(t, os.Chtimes(s.entry(name).path(begun), longAgo, longAgo))
	}
	check(t, s.Sweep())
	if names, err := s.names(); err != nil || !slices.Equal(names, []string{"dead", "kept"}) {
		t.Errorf("left are %v (%v)", names, err)
	}
}
