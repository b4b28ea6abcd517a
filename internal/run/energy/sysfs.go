package energy

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// device is a folder of sysfs, with a value in each file.
type device string

func devices(root, class string) (found []device) {
	dir := filepath.Join(root, "class", class)
	entries, _ := os.ReadDir(dir) // a machine without the class has no such meter
	for _, entry := range entries {
		found = append(found, device(filepath.Join(dir, entry.Name())))
	}
	return found
}

// text is "" if the file cannot be read.
func (d device) text(name string) string {
	content, _ := os.ReadFile(filepath.Join(string(d), name))
	return strings.TrimSpace(string(content))
}

// micros reads a value that is given in millionths of its unit.
func (d device) micros(name string) (value float64, ok bool) {
	n, err := strconv.ParseInt(d.text(name), 10, 64)
	return float64(n) / 1e6, err == nil
}
