package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/run/workspace"
)

// offerValues says what a shell may offer for each flag of a command and of those under it.
func offerValues(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, offerFor(flag)) // the flag exists, and has no offer yet
	})
	if cmd.Use == cmd.Name() { // it takes no arguments
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		offerValues(sub)
	}
}

func offerFor(flag *pflag.Flag) cobra.CompletionFunc {
	switch flag.Name {
	case "solver":
		return offer(solver.Names()...)
	case "solvers":
		return offerSolverList
	case "format":
		return offer(format.Names()...)
	case "prefer":
		return offer("balanced", "time", "energy", "cost")
	case "to":
		return offer("json", "wfformat", "dot", "lp")
	case "milp-solver":
		return offer("highs", "scip", "cbc")
	case "arch":
		return offer("amd64", "arm64")
	case "variant":
		return offer(string(gnn.General), string(gnn.Paper))
	case "reward":
		return offer("exact", "surrogate")
	case "baseline":
		return offer("group", "moving")
	case "force":
		return offerSteps
	case "explain":
		return offerTasks
	case "site":
		return offerSites
	}
	// The rest go by what their help calls the value.
	switch value, _ := pflag.UnquoteUsage(flag); strings.ToLower(value) {
	case "file", "path", "image":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "folder":
		return offerFolders
	}
	return cobra.NoFileCompletions
}

func offer(values ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, values), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith(typed string, values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.HasPrefix(value, typed) })
}

func offerFolders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// offerSolverList completes the name after the last comma.
func offerSolverList(_ *cobra.Command, _ []string, typed string) (lists []string, _ cobra.ShellCompDirective) {
	chosen := typed[:strings.LastIndexByte(typed, ',')+1]
	if chosen == "" {
		lists = []string{"all"}
	}
	for _, name := range solver.Names() {
		if !slices.Contains(strings.Split(chosen, ","), name) {
			lists = append(lists, chosen+name)
		}
	}
	return startingWith(typed, lists), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func offerTasks(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return startingWith(typed, taskIDs(cmd, args)), cobra.ShellCompDirectiveNoFileComp
}

func offerSteps(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	steps := taskIDs(cmd, args)
	for i, id := range steps {
		steps[i], _, _ = strings.Cut(id, "[")
	}
	return startingWith(typed, slices.Compact(steps)), cobra.ShellCompDirectiveNoFileComp
}

// offerLogsArguments offers steps. Where none fits a first argument, the shell offers files.
func offerLogsArguments(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	steps, directive := offerSteps(cmd, args, typed)
	switch len(args) {
	case 0:
		return steps, cobra.ShellCompDirectiveDefault
	case 1:
		return steps, directive
	}
	return nil, directive
}

// taskIDs is empty if the workflow cannot be read. A pipe is not tried, as it would hang the shell.
func taskIDs(cmd *cobra.Command, args []string) (ids []string) {
	path := workflowOrHere(args)
	if info, err := os.Stat(path); err != nil || path == "-" || !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	w, _, err := format.ReadWorkflow(path, format.Options{Format: pathIn(cmd, "format")})
	for i := 0; err == nil && i < len(w.Tasks); i++ {
		ids = append(ids, w.Tasks[i].ID)
	}
	return ids
}

func offerSites(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if folder, _, err := workspace.Locate(workflowOrHere(args)); err == nil {
		p, err := tierwise.LoadPlatform(folder, tierwise.LoadOptions{Platform: pathIn(cmd, "platform")})
		for i := 0; err == nil && i < len(p.Sites); i++ {
			names = append(names, p.Sites[i].Name)
		}
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}
