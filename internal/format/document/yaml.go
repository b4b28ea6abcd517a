package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxAliasBytes bounds what aliases may add to a document, as a few lines can describe terabytes.
const maxAliasBytes = 256 << 20

func parseYAML(doc *Document, text string) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var top *yaml.Node
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && top == nil:
			return doc.syntaxError(1, "the file is empty")
		case errors.Is(err, io.EOF):
			c := converter{doc: doc, weights: map[*yaml.Node]int{}}
			c.weigh(top, 0)
			if c.err != nil {
				return c.err
			}
			c.convert(top, 0)
			return c.err
		case err != nil:
			return yamlError(doc, text, err)
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case top != nil:
			return doc.syntaxError(next.Line, "a second YAML document starts here; remove the --- or split the file")
		default:
			top = next.Content[0]
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

var placeholder = regexp.MustCompile(`\{[\w.]+\}`)

func yamlError(doc *Document, text string, err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: not valid YAML: %w", doc.path, err)
	}
	line := load.Mark.Line
	cause := "not valid YAML: " + load.Message
	if line == 0 {
		line = 1 + strings.Count(text[:min(max(load.Mark.Index, 0), len(text))], "\n")
	}
	if strings.HasPrefix(load.Message, "exceeded max depth") {
		return doc.syntaxError(line, tooDeep)
	}
	if from := load.ContextMark.Line; from > 0 && from != line {
		cause += fmt.Sprintf(" (%s from line %d)", load.ContextMsg, from)
	}
	content := ""
	if lines := strings.SplitN(text, "\n", line+1); line <= len(lines) {
		content = lines[line-1]
	}
	switch {
	case strings.HasPrefix(strings.TrimLeft(content, " "), "\t"):
		cause += "; indent with spaces, not tabs"
	case strings.HasPrefix(content, "```"):
		cause += "; remove the Markdown fences around the text"
	case strings.HasPrefix(strings.TrimSpace(text), "//"):
		cause += "; a comment starts with #, not //"
	case strings.Contains(text, ":\u00a0") || strings.Contains(content, "\u00a0"):
		cause += "; the file holds no-break spaces (U+00A0), so replace them with plain ones"
	case placeholder.MatchString(content):
		cause += "; put a value with {placeholders} in quotes, or a command in a block after |"
	default:
		cause += "; check the indentation, and put a value that holds a colon or starts with a symbol in quotes"
	}
	return doc.syntaxError(line, cause)
}

// A converter copies YAML nodes into a document, with aliases and merges spelt out.
type converter struct {
	doc *Document
	// weights are the bytes that each anchored node takes when spelt out.
	weights map[*yaml.Node]int
	aliased int
	err     error
}

func (c *converter) fail(n *yaml.Node, cause string) {
	if c.err == nil {
		c.err = c.doc.syntaxError(n.Line, cause)
	}
}

// weigh refuses aliases that loop or grow too large, before any is copied.
func (c *converter) weigh(n *yaml.Node, depth int) int {
	if n.Kind == yaml.AliasNode {
		weight, ended := c.weights[n.Alias]
		c.aliased += weight
		if !ended {
			c.fail(n, "the alias *"+n.Value+" lies inside the value that it names")
		} else if c.aliased > maxAliasBytes {
			c.fail(n, "aliases repeat more than 256 MiB of values, which is the limit; use each to repeat a task")
		}
		return weight
	}
	if depth > maxDepth {
		c.fail(n, tooDeep)
	}
	weight := 12 + len(n.Value)
	for _, child := range n.Content {
		if c.err == nil {
			weight += c.weigh(child, depth+1)
		}
	}
	if n.Anchor != "" {
		c.weights[n] = weight
	}
	return weight
}

// resolve follows an alias.
func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (c *converter) convert(n *yaml.Node, depth int) {
	line := n.Line
	n = resolve(n)
	switch {
	case c.err != nil:
	case depth > maxDepth:
		c.fail(n, tooDeep)
	case n.Tag != "" && !strings.HasPrefix(n.Tag, "!!") || n.Tag == "!!binary":
		c.fail(n, "YAML takes "+n.Tag+" for a tag, which has no meaning here; put the value in quotes")
	case isNull(n):
		c.doc.add(Null, line, 0, 0)
	case n.Kind == yaml.ScalarNode:
		c.doc.addText(line, n.Value)
	case n.Kind == yaml.SequenceNode:
		self := c.doc.add(List, line, 0, 0)
		for _, item := range n.Content {
			c.convert(item, depth+1)
		}
		c.doc.finish(self, len(n.Content))
	default:
		self := c.doc.add(Map, line, 0, 0)
		pairs := c.merged(n)
		for i := 0; i+1 < len(pairs); i += 2 {
			key := resolve(pairs[i])
			if key.Kind != yaml.ScalarNode {
				c.fail(key, "a key must be plain text; if this is a {placeholder}, put the value in quotes")
			}
			c.doc.addText(pairs[i].Line, key.Value)
			c.convert(pairs[i+1], depth+1)
		}
		c.doc.finish(self, len(pairs)/2)
	}
}

// merged returns a map's keys and values by turns, with those that << brings in after its own.
func (c *converter) merged(n *yaml.Node) []*yaml.Node {
	var own, sources []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		switch key, value := n.Content[i], resolve(n.Content[i+1]); {
		case key.Value != "<<" || key.ShortTag() != "!!merge":
			own = append(own, key, n.Content[i+1])
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	if len(sources) == 0 {
		return own
	}
	taken := map[string]bool{}
	for i := 0; i < len(own); i += 2 {
		taken[resolve(own[i]).Value] = true
	}
	for _, source := range sources {
		if resolve(source).Kind != yaml.MappingNode {
			c.fail(source, "<< merges keys, so it needs a map or an alias of one")
			continue
		}
		pairs := c.merged(resolve(source))
		for i := 0; i < len(pairs); i += 2 {
			if name := resolve(pairs[i]).Value; !taken[name] {
				taken[name] = true
				own = append(own, pairs[i], pairs[i+1])
			}
		}
	}
	return own
}
