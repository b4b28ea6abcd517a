package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// flagValue is the value of a flag, or "" if the command lacks it.
func flagValue(cmd *cobra.Command, flag string) string {
	if f := cmd.Flags().Lookup(flag); f != nil {
		return f.Value.String()
	}
	return ""
}

// sameFile reports whether two paths name one regular file, which need not exist yet.
func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	if errFirst == nil && errSecond == nil {
		return os.SameFile(first, second) && first.Mode().IsRegular()
	}
	first, errFirst = os.Stat(filepath.Dir(a))
	second, errSecond = os.Stat(filepath.Dir(b))
	return errFirst == nil && errSecond == nil && os.SameFile(first, second) && filepath.Base(a) == filepath.Base(b)
}

// checkDistinct is an error if two of the flags name one file, so that writing one would lose the other.
func checkDistinct(cmd *cobra.Command, flags ...string) error {
	for i, flag := range flags {
		for _, other := range flags[:i] {
			a := flagValue(cmd, other)
			b := flagValue(cmd, flag)
			if a != "" && b != "" && sameFile(a, b) {
				return fmt.Errorf("--%s and --%s both name %s; give each a file of its own", other, flag, b)
			}
		}
	}
	return nil
}

// checkWritable finds the usual mistakes in flags that name files to write, before any work is done.
func checkWritable(cmd *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		path := flagValue(cmd, flag)
		if path == "" {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return fmt.Errorf("--%s: %s is a folder; name a file", flag, path)
		}
		if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
			return fmt.Errorf("--%s: there is no folder %s", flag, filepath.Dir(path))
		}
	}
	return nil
}

// refuseBeside is an error if one of the named flags was given beside another that makes it pointless.
func refuseBeside(cmd *cobra.Command, beside string, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s plays no part beside %s; leave one out", name, beside)
		}
	}
	return nil
}
