package pegasus

import (
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
)

var variableUse = regexp.MustCompile(`\\?\$\{[^{}]+\}`)

// expand is a scalar's text with the ${VARIABLES} of the environment put in, as Pegasus does.
// A backslash keeps one as it is.
func (d *decoder) expand(node document.Node) string {
	if !strings.Contains(node.Raw(), "${") {
		return node.Raw()
	}
	return variableUse.ReplaceAllStringFunc(node.Raw(), func(use string) string {
		if use[0] == '\\' {
			return use[1:]
		}
		value, set := os.LookupEnv(use[2 : len(use)-1])
		if !set {
			d.refuse(node, "the variable %s is not set; set it in your shell", use)
			return use
		}
		return value
	})
}

// logicalName reads the name by which jobs know a file.
func (d *decoder) logicalName(node document.Node) string {
	node.Text("a file's name") // records a fault
	return path.Clean(d.expand(node))
}
