package dot

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyNodesAndEdgesAreCounted(t *testing.T) {
	const text = `strict digraph name { // x -> y {
  rankdir = LR; node [shape=box] /* z -> { */
  a:port -> "a" -> "b \" -> {" [label=<<i>-></i>>, size=-1.5]
# w -> v
  subgraph cluster { c -2 } -> é
}`
	if nodes := countNodes(text, 100); nodes != 5 {
		t.Errorf("counted %d nodes, want 5", nodes)
	}
	marks := slices.DeleteFunc(slices.Collect(tokens(text)), func(token string) bool {
		return !slices.Contains([]string{"->", "{", "}"}, token)
	})
	if got, want := strings.Join(marks, " "), "{ -> -> { } -> }"; got != want {
		t.Errorf("found %s, want %s", got, want)
	}
}
