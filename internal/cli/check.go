package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/checker"
	"github.com/tierwise/tierwise/internal/report"
	"github.com/tierwise/tierwise/schedule"
)

// checkResult is what check prints with --json.
type checkResult struct {
	Valid bool   `json:"valid"`
	Error string `json:"error,omitempty"`
	Tasks int    `json:"tasks,omitempty"`
	Files int    `json:"files,omitempty"`
	Sites int    `json:"sites,omitempty"`
	*checker.Verdict
}

func newCheckCommand() *cobra.Command {
	var flags loadFlags
	var planFile string
	cmd := &cobra.Command{
		Use:   "check WORKFLOW",
		Short: "Validate a workflow and its platform, or judge a plan from anywhere",
		Example: `  tierwise check examples/logs
  tierwise check workflow.json -p platform.json --plan plan.json`,
		Args: oneWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error {
			var result checkResult
			w, err := flags.stated(cmd, args[0])
			if project := w.whole; err == nil {
				result.Tasks, result.Files, result.Sites = len(project.Graph.Workflow.Tasks), len(project.Graph.Files), len(project.Platform.Sites)
				if planFile == "" {
					err = project.Validate()
				} else {
					result.Verdict, err = judge(w, planFile)
				}
			}
			if result.Valid = err == nil; err != nil {
				result.Error = err.Error()
			}
			if flags.json {
				if printErr := json.NewEncoder(cmd.OutOrStdout()).Encode(result); err == nil {
					err = printErr
				}
			} else if err == nil {
				result.print(cmd.OutOrStdout())
			}
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&planFile, "plan", "", "judge the plan in `FILE`")
	return cmd
}

// judge holds a plan to the rules and to the claims that it makes. A plan from another tool may
// make none.
func judge(w work, path string) (*checker.Verdict, error) {
	plan, err := readPlan(path)
	if err != nil {
		return nil, err
	}
	var none schedule.Figures
	_, verdict, err := judgeRules(w.seenBy(plan), plan)
	if err == nil {
		if plan.Reference == none {
			plan.Reference = verdict.Reference
		}
		if plan.Figures == none {
			plan.Figures = verdict.Figures
		}
		if plan.Objective == 0 {
			plan.Objective = verdict.Objective
		}
		err = verdict.Confirm(plan)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not valid: %w", path, err)
	}
	return &verdict, nil
}

func (r checkResult) print(w io.Writer) {
	if r.Verdict == nil {
		fmt.Fprintf(w, "Valid: %s, %s, %s. Every task fits a site.\n", report.Count(r.Tasks, "task"), report.Count(r.Files, "file"), report.Count(r.Sites, "site"))
	} else {
		fmt.Fprintf(w, "The plan is valid: %s, objective %.6g.\n", report.Figures(r.Figures), r.Objective)
	}
}
