// Package browser drives a headless Chromium that can reach no host.
package browser

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// The sizes of the window, in pixels. It is Wide at first.
const Wide, Narrow, Height = 1250, 420, 900

// Tab shows one file at a time. Its methods end the test if the browser fails.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	address    string
	complaints []string
}

// Start starts a browser that ends with the test.
func Start(t testing.TB) *Tab {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	})
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	tab := &Tab{t: t}
	tab.ctx, stop = chromedp.NewContext(allocator, chromedp.WithListener(tab.recordEvent))
	t.Cleanup(stop)
	tab.check(chromedp.Do(tab.ctx, chromedp.EmulateViewport(Wide, Height)))
	return tab
}

func (tab *Tab) check(err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatal("the browser:", err)
	}
}

func (tab *Tab) recordEvent(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if to := e.Request.URL; to != tab.address && !strings.HasPrefix(to, "data:") {
			tab.complaints = append(tab.complaints, "a request for "+to)
		}
	case *runtime.EventExceptionThrown:
		tab.complaints = append(tab.complaints, e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		tab.complaints = append(tab.complaints, fmt.Sprint("a call of console.", e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError {
			tab.complaints = append(tab.complaints, e.Entry.Text)
		}
	}
}

// Complaints lists the errors, console calls and requests since the file was opened.
func (tab *Tab) Complaints() []string {
	tab.Settle()
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Clone(tab.complaints)
}

// Open shows the file at an absolute path.
func (tab *Tab) Open(path string) {
	address := (&url.URL{Scheme: "file", Path: path}).String()
	tab.mu.Lock()
	tab.address = address
	tab.complaints = nil
	tab.mu.Unlock()
	tab.check(chromedp.Do(tab.ctx, chromedp.Navigate(address)))
	tab.Settle()
}

// Eval returns the value of a script, or of the promise that it gives.
func Eval[T any](tab *Tab, script string) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	tab.check(err)
	return value
}

// Settle waits until all that is due has been drawn.
func (tab *Tab) Settle() {
	Eval[bool](tab, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

// Point moves the mouse to a place in the window.
func (tab *Tab) Point(x, y float64) {
	tab.check(chromedp.Do(tab.ctx, chromedp.MouseEvent(chromedp.MouseMoved, x, y)))
	tab.Settle()
}

// Click clicks at a place in the window.
func (tab *Tab) Click(x, y float64) {
	tab.check(chromedp.Do(tab.ctx, chromedp.MouseClickXY(x, y)))
	tab.Settle()
}

// Type presses keys, such as those that package kb names.
func (tab *Tab) Type(keys string) {
	tab.check(chromedp.Do(tab.ctx, chromedp.KeyEvent(keys)))
	tab.Settle()
}

// Resize sets the width of the window.
func (tab *Tab) Resize(width int64) {
	tab.check(chromedp.Do(tab.ctx, chromedp.EmulateViewport(width, Height)))
	tab.Settle()
}

// Wheel turns the mouse's wheel at a place; a negative amount is away from the user.
func (tab *Tab) Wheel(x, y, amount float64) { tab.turnWheel(x, y, amount, 0) }

// WheelWithCtrl is Wheel while Ctrl is held.
func (tab *Tab) WheelWithCtrl(x, y, amount float64) {
	tab.turnWheel(x, y, amount, chromedp.ModifierCtrl)
}

func (tab *Tab) turnWheel(x, y, amount float64, held kb.Modifier) {
	// The browser wants both amounts, and the library leaves out one that is 0.
	turn := func(p *input.DispatchMouseEventParams) {
		p.DeltaX = 1e-6
		p.DeltaY = amount
		p.Modifiers = int64(held)
	}
	tab.check(chromedp.Do(tab.ctx, chromedp.MouseEvent(chromedp.MouseWheel, x, y, turn)))
	tab.Settle()
}

// Prefer sets the user's colour scheme to "light" or "dark".
func (tab *Tab) Prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	tab.check(err)
	tab.Settle()
}

// Picture is a PNG of the whole page.
func (tab *Tab) Picture() []byte {
	png, err := chromedp.Run(tab.ctx, chromedp.FullScreenshot(100))
	tab.check(err)
	return png
}
