package platformfile

import (
	"github.com/tierwise/tierwise/internal/base/bash"
	"github.com/tierwise/tierwise/internal/format/document"
)

// decodeSetup refuses a setup that no shell could read, so that no VM is started just to find that out.
func decodeSetup(node document.Node) string {
	text := node.Text("commands as one text (for several lines, start a block with |)")
	if _, err := bash.Parse(text); err != nil {
		node.Failf("the shell cannot read it (%v); correct it, or put it in a file on the site and source that", err)
	}
	return text
}
