// Package condafile reads the file that a conda environment is made from, as one text that any site can use.
package condafile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/workflow"
)

// IsFileName reports whether the value of a task's conda names a file, and not an environment on the site.
func IsFileName(value string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".txt", ".lock"}, strings.ToLower(path.Ext(value)))
}

// Read returns the environment in a file, and the names of all the files that it was read from. The files of
// requirements that its pip section names become part of the content, so a change in them counts too. locate
// gives the path of a name.
func Read(name string, locate func(name string) string) (_ *workflow.Conda, sources []string, _ error) {
	r := reader{locate: locate}
	text, err := r.read(name)
	if err != nil {
		return nil, nil, err
	}
	conda := &workflow.Conda{File: name, Content: text}
	if conda.IsYAML() {
		conda.Content, err = r.environment(name, text)
	} else if len(requirementLines(text)) == 0 {
		err = fmt.Errorf("%s lists no packages; write one a line, as 'conda list --explicit' does", name)
	}
	return conda, r.sources, err
}

type reader struct {
	locate  func(name string) string
	sources []string
}

func (r *reader) read(name string) (string, error) {
	text, err := textfile.Read(r.locate(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no file %q; correct its name, or write it before the run", name)
	}
	r.sources = append(r.sources, name)
	return text, err
}

// environment checks an environment file. It returns the text as it is, unless that names files of requirements.
func (r *reader) environment(name, text string) (string, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		return "", fmt.Errorf("%s is not valid YAML: %w", name, err)
	}
	var dependencies *yaml.Node
	if len(doc.Content) > 0 {
		dependencies = listUnder(doc.Content[0], "dependencies")
	}
	if dependencies == nil || len(dependencies.Content) == 0 {
		const cure = "list the packages under that key, or for a file of conda-lock, render it with --kind explicit"
		return "", fmt.Errorf("%s has no dependencies; %s", name, cure)
	}
	for _, dependency := range dependencies.Content {
		if err := r.expandPip(name, listUnder(dependency, "pip")); err != nil {
			return "", err
		}
	}
	if len(r.sources) == 1 {
		return text, nil
	}
	expanded, err := yaml.Marshal(&doc)
	return string(expanded), err
}

// listUnder returns the list under a key of a map, or nil.
func listUnder(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if value := node.Content[i+1]; node.Content[i].Value == key && value.Kind == yaml.SequenceNode {
			return value
		}
	}
	return nil
}

// expandPip replaces each file of requirements in a pip section, which may be nil, with its lines.
func (r *reader) expandPip(name string, section *yaml.Node) error {
	if section == nil {
		return nil
	}
	var items []*yaml.Node
	for _, item := range section.Content {
		if item.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s:%d: expected a requirement of pip, such as tqdm==4.66.5", name, item.Line)
		}
		lines, err := r.expand(name, item.Value)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", name, item.Line, err)
		}
		for _, line := range lines {
			items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: line, Style: yaml.DoubleQuotedStyle})
		}
	}
	section.Content = items
	return nil
}

var (
	// inclusion is a line that names a file of requirements.
	inclusion = regexp.MustCompile(`^(?:-r\s*|--requirement[\s=]+)(?:file:)?(.+)$`)
	// pathOption is an option of pip whose value may be a path.
	pathOption = regexp.MustCompile(`^(?:-[ecf]\s*|--(?:editable|constraint|find-links)[\s=]+)(.+)$`)
	// barePath is a requirement that is a folder or an archive.
	barePath = regexp.MustCompile(`^(\.|[^\s@;-][^\s@;]*(/|\.(whl|zip|tar\.gz)\b))`)

	comment = regexp.MustCompile(`(^|\s)#.*`)
)

// expand returns what a line of requirements in the file from stands for.
func (r *reader) expand(from, line string) (lines []string, err error) {
	included := inclusion.FindStringSubmatch(line)
	if included == nil && namesRelativePath(line) {
		return nil, fmt.Errorf("%q names a path beside the file, which sites are not sent; "+
			"give a URL or a whole path on the site, or send the code under tools", line)
	}
	if included == nil || !isRelative(included[1]) {
		return []string{line}, nil
	}
	name := path.Join(path.Dir(from), included[1])
	if slices.Contains(r.sources, name) {
		return nil, nil
	}
	text, err := r.read(name)
	if err != nil {
		return nil, err
	}
	for _, inner := range requirementLines(text) {
		more, err := r.expand(name, inner)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		lines = append(lines, more...)
	}
	return lines, nil
}

func namesRelativePath(line string) bool {
	if option := pathOption.FindStringSubmatch(line); option != nil {
		return isRelative(option[1])
	}
	return barePath.MatchString(line) && isRelative(line)
}

// isRelative is false for a URL, and for a path that starts at the root, a home or a variable.
func isRelative(target string) bool {
	return !strings.Contains(target, "://") && !strings.ContainsAny(target[:1], "/~$")
}

// requirementLines leaves out comments and empty lines, and joins a line that ends in a backslash to the next.
func requirementLines(text string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
