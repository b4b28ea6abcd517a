package workflow

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Conda is the conda environment that a task runs in. It has either a Name or a File.
type Conda struct {
	// Name is that of an environment which the site has, or its folder, which starts with / or ~/.
	Name string `json:"name,omitempty"`
	// File is where Content was read from. If it ends in .yaml or .yml, Content is an environment file, and
	// otherwise a list of packages, such as an explicit lock file.
	File    string `json:"file,omitempty"`
	Content string `json:"content,omitempty"`
}

// FromFile reports whether a site has to make the environment, and keep it. It is false for nil.
func (c *Conda) FromFile() bool { return c != nil && c.File != "" }

// IsYAML reports whether Content is an environment file.
func (c *Conda) IsYAML() bool {
	ext := strings.ToLower(path.Ext(c.File))
	return ext == ".yaml" || ext == ".yml"
}

var condaName = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.+@=-]*|~?/[^:\pC]+)$`)

// Validate refuses an environment that no site could give to a task with this container, which may be "".
// Nil is valid.
func (c *Conda) Validate(container string) error {
	switch {
	case c == nil:
		return nil
	case container != "":
		return errors.New("a task in a container cannot see the site's conda environments; " +
			"keep either conda or container, or put the environment in the image")
	case c.FromFile() && c.Name != "":
		return errors.New("it has both a name and a file; give one")
	case !c.FromFile() && !condaName.MatchString(c.Name):
		return fmt.Errorf("%.200q is not an environment; give a file that ends in .yaml, .yml, .txt or .lock, "+
			"or the name or the whole path of an environment on the site", c.Name)
	}
	return nil
}
