package dot

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/limit"
)

var (
	errEdges = fmt.Errorf("it has more than %d edges, which is the limit; split it", limit.Edges)
	errDepth = fmt.Errorf("subgraphs are nested more than %d deep", limit.Depth)
)

// checkLimits refuses a graph that is too large before the parser, which needs some hundred times
// the size of its text, is given it.
func checkLimits(text string) error {
	arrows := 0
	depth := 0
	names := 0
	for token := range tokens(text) {
		switch token {
		case "->", "--":
			arrows++
		case "{":
			depth++
		case "}":
			depth--
		default:
			if isName(token) {
				names++
			}
		}
		if arrows > limit.Edges {
			return errEdges
		}
		if depth > 1+limit.Depth {
			return errDepth
		}
	}
	if names > limit.Tasks && countNodes(text, limit.Tasks+1) > limit.Tasks {
		return limit.ErrTasks
	}
	return nil
}

var keywords = []string{"strict", "digraph", "graph", "subgraph", "node", "edge"}

func isKeyword(token string) bool {
	return slices.ContainsFunc(keywords, func(word string) bool { return strings.EqualFold(word, token) })
}

// countNodes counts the different names of nodes, up to most.
func countNodes(text string, most int) int {
	nodes := map[string]struct{}{}
	inAttributes := false
	// A token is judged by those on both sides of it.
	before, token := "", ""
	for after := range tokens(text) {
		switch {
		case token == "[" || token == "]":
			inAttributes = token == "["
		case inAttributes || !isName(token):
		case before == "=" || after == "=" || before == ":":
		case isKeyword(token) || after == "{" && isKeyword(before):
		default:
			nodes[unquote(token)] = struct{}{}
		}
		if len(nodes) == most {
			break
		}
		before, token = token, after
	}
	return len(nodes)
}

func isName(token string) bool {
	return token != "" && token != "->" && token != "--" && (len(token) > 1 || isWordByte(token[0]))
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '.' || c >= 0x80
}

// tokens yields the names, arrows and marks of a text. Faults are left for the parser to report.
func tokens(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			size, skipped := nextToken(text)
			if !skipped && !yield(text[:size]) {
				return
			}
			text = text[size:]
		}
	}
}

// nextToken measures what a text starts with. White space and comments are skipped.
func nextToken(text string) (size int, skipped bool) {
	switch c := text[0]; {
	case c <= ' ':
		return 1, true
	case strings.HasPrefix(text, "->"), strings.HasPrefix(text, "--"):
		return 2, false
	case isWordByte(c) || c == '-':
		size = 1
		for size < len(text) && isWordByte(text[size]) {
			size++
		}
		return size, false
	case c == '#' || strings.HasPrefix(text, "//"):
		return through(text, "\n"), true
	case strings.HasPrefix(text, "/*"):
		return 2 + through(text[2:], "*/"), true
	case c == '"':
		return quotedSize(text), false
	case c == '<':
		return htmlSize(text), false
	}
	return 1, false
}

func through(text, end string) int {
	_, rest, _ := strings.Cut(text, end)
	return len(text) - len(rest)
}

func quotedSize(text string) int {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(text)
}

func htmlSize(text string) int {
	open := 0
	for at := range len(text) {
		switch text[at] {
		case '<':
			open++
		case '>':
			open--
		}
		if open == 0 {
			return at + 1
		}
	}
	return len(text)
}
