package ledger_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
)

const listed = `
tasks:
  greet: {each: {row: {csv: names.csv}}, outputs: "{row.name}.txt", run: "echo hello > {outputs}"}
  list: {outputs: names.csv, run: make-names}
  aside: {outputs: aside.txt, run: touch aside.txt}
`

// foresee expands a ledger from a former content of its listing.
func (p *project) foresee(l *ledger.Ledger, text string) {
	p.t.Helper()
	p.write("former.csv", text)
	p.check(l.Foresee(p.t.Context(), func(string) string { return p.path("former.csv") }))
}

func TestGrowingAddsTasksAndKeepsWhatIsKnown(t *testing.T) {
	p := newProject(t, listed)
	l := p.assess()
	if unread := l.Listings.Unread(); unread != nil {
		t.Errorf("%q can be read before it is made", unread)
	}
	running := p.begin(l, "aside", "server")
	l.Tasks.All[p.index(l, "aside")].Active = running
	l.Sites.Closed = []string{"burst"}
	p.run(l, "list", "laptop", "name\nada\nbob\n")
	listing := l.Listings.Listing("names.csv")
	if unread := l.Listings.Unread(); !slices.Equal(unread, []string{"names.csv"}) {
		t.Errorf("the unread listings are %q", unread)
	}

	p.check(l.Grow(t.Context()))
	p.wantLeft(l, reasons{"greet[ada]": neverRan, "greet[bob]": neverRan, "aside": neverRan})
	if !l.Listings.Current("names.csv") || l.Listings.Unread() != nil {
		t.Error("the listing is still unread")
	}
	if l.Listings.Listing("names.csv") != listing || !l.Sites.Holds(listing, "laptop") {
		t.Error("the listing's File or its location was not kept")
	}
	if l.Tasks.All[p.index(l, "aside")].Active != running || l.Tasks.Strays != nil {
		t.Error("the running task lost its attempt")
	}
	if !slices.Equal(l.Sites.Closed, []string{"burst"}) {
		t.Errorf("the closed sites are %q", l.Sites.Closed)
	}
}

func TestAForeseenTaskGoesIfTheListingLacksIt(t *testing.T) {
	p := newProject(t, listed)
	l := p.assess()
	p.foresee(l, "name\nada\nbob\n")
	if l.Listings.Current("names.csv") {
		t.Error("a listing that is yet to be made is current")
	}
	running := p.begin(l, "greet[bob]", "server")
	l.Tasks.All[p.index(l, "greet[bob]")].Active = running

	p.run(l, "list", "laptop", "name\nada\ncy\n")
	p.check(l.Grow(t.Context()))
	p.wantLeft(l, reasons{"greet[ada]": neverRan, "greet[cy]": neverRan, "aside": neverRan})
	if !slices.Equal(l.Tasks.Strays, []*state.Attempt{running}) {
		t.Errorf("the strays are %v, want the attempt of the task that went", l.Tasks.Strays)
	}
}

func TestAListingThatDoesNotFitIsAnErrorOnlyOnceItIsMade(t *testing.T) {
	const otherColumn = "id\n1\n"
	p := newProject(t, listed)
	l := p.assess()
	before := l.Graph
	p.foresee(l, otherColumn)
	p.run(l, "list", "laptop", otherColumn)
	err := l.Grow(t.Context())
	if err == nil || !strings.Contains(err.Error(), "take their tasks from names.csv") {
		t.Errorf("got %v", err)
	}
	if l.Graph != before {
		t.Error("the graph was changed")
	}
}

// The engine's steps read Device on their own goroutines while its loop grows the ledger. Under -race,
// this fails if growing writes to that field, even with the same value.
func TestDeviceCanBeReadWhileTheLedgerGrows(t *testing.T) {
	p := newProject(t, listed)
	l := p.assess()
	p.run(l, "list", "laptop", "name\nada\n")
	var step sync.WaitGroup
	defer step.Wait()
	step.Go(func() {
		if l.Device != "laptop" {
			t.Errorf("the device is %q", l.Device)
		}
	})
	p.check(l.Grow(t.Context()))
	p.index(l, "greet[ada]")
}
