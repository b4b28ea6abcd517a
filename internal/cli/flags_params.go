package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/workflow"
)

func registerParams(cmd *cobra.Command, set *[]workflow.Param, files *[]string) {
	cmd.Flags().Var(paramsValue{set}, "set", "give one of the workflow's params another value, as `NAME=VALUE`")
	cmd.Flags().StringArrayVar(files, "params", nil, "take values for the workflow's params from a YAML or JSON `FILE`")
}

// paramsValue gathers the uses of --set.
type paramsValue struct{ params *[]workflow.Param }

func (paramsValue) String() string { return "" }

func (paramsValue) Type() string { return "NAME=VALUE" }

func (v paramsValue) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if !found || name == "" {
		return errors.New("write NAME=VALUE with no spaces around the =, such as min_qual=30")
	}
	*v.params = append(*v.params, workflow.Param{Name: name, Value: value})
	return nil
}

// typedOverrides are those on a command line that is being completed. A pipe is left out, as it would hang the shell.
func typedOverrides(cmd *cobra.Command) (overrides format.Overrides) {
	set := cmd.Flags().Lookup("set")
	if set == nil {
		return overrides
	}
	if value, ok := set.Value.(paramsValue); ok {
		overrides.Set = *value.params
	}
	files, _ := cmd.Flags().GetStringArray("params") // it is registered together with --set
	for _, path := range files {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			overrides.Files = append(overrides.Files, path)
		}
	}
	return overrides
}

func completeParams(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if strings.Contains(typed, "=") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var starts []string
	for _, name := range format.ParamNames(workflowOrHere(args)) {
		starts = append(starts, name+"=")
	}
	return startingWith(typed, starts), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
