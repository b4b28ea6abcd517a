// Package script reads a task's command, and rewrites it so that it succeeds only if all of it does.
package script

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// deepestStack bounds the parser's recursion, in calls. It allows well over 100 levels of nesting.
const deepestStack = 4000

var errTooDeep = errors.New("it is nested too deeply")

// Parse reads a command as bash does, and keeps its comments.
func Parse(text string) (*syntax.File, error) {
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	file, err := parser.Parse(depthGuard{strings.NewReader(text)}, "")
	if cause, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fmt.Errorf("line %d: %s", cause.Pos.Line(), cause.Text)
	}
	return file, err
}

// depthGuard stops feeding a parser that has recursed too far. The parser has no limit of its own,
// and a Go program cannot recover from a full stack.
type depthGuard struct{ io.Reader }

func (g depthGuard) Read(p []byte) (int, error) {
	var caller [1]uintptr
	if runtime.Callers(deepestStack, caller[:]) > 0 {
		return 0, errTooDeep
	}
	return g.Reader.Read(p)
}
