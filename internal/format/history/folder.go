package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// readFolder reads the Snakemake benchmark files in a folder and below it, and passes over all other files.
func readFolder(folder string, kinds []string) (records []Record, warnings []string, err error) {
	var unnamed []error
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		if err != nil || !entry.Type().IsRegular() || !startsAsBenchmark(path) {
			return err
		}
		found, _, err := readFile(path, kindsBelow(filepath.Join(filepath.Base(folder), name), kinds))
		if errors.Is(err, errNoKind) {
			unnamed = append(unnamed, err)
			return nil
		}
		records = append(records, found...)
		return err
	})
	switch {
	case err != nil:
		return nil, nil, err
	case records == nil && unnamed != nil:
		return nil, nil, unnamed[0]
	case records == nil:
		const text = "%s: this folder has no Snakemake benchmark files; name any other history by its file"
		return nil, nil, fmt.Errorf(text, folder)
	case unnamed != nil:
		warnings = []string{fmt.Sprintf("%d benchmark files are left out, such as %v", len(unnamed), unnamed[0])}
	}
	return records, warnings, nil
}

// kindsBelow keeps the kinds that are named from the given folder down. A folder above it, such as
// variant-call, says nothing of which step a file measured.
func kindsBelow(path string, kinds []string) []string {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return !hasWords(path, kind) })
}

var benchmarkHeader = regexp.MustCompile(`^\x{feff}?"?s"?[\t,;]"?h:m:s`)

// startsAsBenchmark reads only the start of a file, since the folder may hold large data too.
func startsAsBenchmark(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 32)) // what cannot be read is no benchmark
	return benchmarkHeader.Match(start)
}
