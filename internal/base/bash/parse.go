// Package bash reads and quotes text as the shell does.
package bash

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// deepestStack bounds the parser's recursion, in calls. It makes a few for each level of nesting, and
// one for each of a run of comments.
const deepestStack = 100_000

var errTooDeep = errors.New("it is nested too deeply")

// Parse reads a command as bash does, and keeps its comments.
func Parse(text string) (*syntax.File, error) {
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	file, err := parser.Parse(&depthGuard{Reader: strings.NewReader(text)}, "")
	if cause, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fmt.Errorf("line %d: %s", cause.Pos.Line(), cause.Text)
	}
	return file, err
}

// depthGuard stops feeding a parser that has recursed too far. The parser has no limit of its own,
// and a Go program cannot recover from a full stack.
type depthGuard struct {
	io.Reader
	unchecked int
}

func (g *depthGuard) Read(p []byte) (int, error) {
	const checkEvery = 16 << 10
	if g.unchecked > checkEvery {
		g.unchecked = 0
		if runtime.Callers(deepestStack, make([]uintptr, 1)) > 0 {
			return 0, errTooDeep
		}
	}
	n, err := g.Reader.Read(p)
	g.unchecked += n
	return n, err
}
