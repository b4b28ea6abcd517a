package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// menuEntry is one of the plans that tradeoffs prints with --json.
type menuEntry struct {
	Number int `json:"number"`
	*schedule.Plan
}

func newTradeoffsCommand() *cobra.Command {
	var flags solveFlags
	var folder string
	cmd := &cobra.Command{
		Use:   "tradeoffs [WORKFLOW] [TARGET...]",
		Short: "Show the plans that trade time, energy and cost, as a menu to pick from",
		Example: `  tierwise tradeoffs workflow.yaml
  tierwise run workflow.yaml --pick 3`,
		Args:              workflowAndTargets,
		ValidArgsFunction: completeTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.options.Targets = args[1:]
			opts := flags.runOptions(cmd)
			work, err := flags.preview(cmd, args[0], opts)
			if err != nil {
				return err
			}
			project := work.Rest
			menu, err := work.Tradeoffs(cmd.Context(), opts)
			if err != nil {
				return flags.showNearest(cmd, project, err)
			}
			if folder != "" {
				err = saveMenu(folder, project, menu)
			}
			pageErr := flags.writePage(project, func() *page.Page {
				return page.OfMenu(page.Menu{
					Workflow: project.Graph.Workflow.Path, Platform: project.Platform, Plans: menu,
					Limits: opts.Goal.Limits, Command: func(number int) string { return pickCommand(cmd, number) },
				})
			})
			printErr := printMenu(cmd, project, menu, flags.json)
			return errors.Join(err, pageErr, printErr, interrupted(cmd))
		},
	}
	flags.register(cmd)
	flags.registerStartVMs(cmd)
	cmd.Flags().StringVarP(&folder, "output", "o", "", "save the plans in `FOLDER`, as plan-1.json and so on")
	return cmd
}

// pickCommand is the line that runs a plan of the menu that cmd has made. It repeats what says which work is meant, and
// leaves out what the menu remembers.
func pickCommand(cmd *cobra.Command, number int) string {
	repeated := []string{
		"platform", "machines", "format", "set", "params", "where", "force", "force-all", "history", "no-history",
	}
	own, snakemakes := splitArguments(cmd)
	words := append([]string{"tierwise", "run"}, own...)
	// A flag does not keep its text, so the line is parsed again. That cannot fail where it has passed before.
	_ = newTradeoffsCommand().Flags().ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
		switch {
		case !slices.Contains(repeated, flag.Name):
		case flag.NoOptDefVal == "":
			words = append(words, "--"+flag.Name, value)
		default:
			words = append(words, "--"+flag.Name+strings.TrimSuffix("="+value, "=true"))
		}
		return nil
	})
	words = append(words, "--pick", strconv.Itoa(number))
	if len(snakemakes) > 0 {
		words = slices.Concat(words, []string{"--"}, snakemakes)
	}
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangBash) // only a NUL fails, and no argument has one
	}
	return strings.Join(words, " ")
}

func saveMenu(folder string, project *tierwise.Project, menu []*schedule.Plan) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for i, plan := range menu {
		path := filepath.Join(folder, fmt.Sprintf("plan-%d.json", i+1))
		if err := saveFile(path, project, plan.Write); err != nil {
			return err
		}
	}
	return nil
}

func printMenu(cmd *cobra.Command, project *tierwise.Project, menu []*schedule.Plan, asJSON bool) error {
	if !asJSON {
		return report.Menu(cmd.OutOrStdout(), project.Platform, menu)
	}
	var result struct {
		Plans []menuEntry `json:"plans"`
	}
	for i, plan := range menu {
		result.Plans = append(result.Plans, menuEntry{i + 1, plan})
	}
	return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
}
