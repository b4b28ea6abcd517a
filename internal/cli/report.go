package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

const defaultReport = "report.html"

type reportFlags struct {
	loadFlags
	htmlFlag
	planFile, chrome, csv string
}

func newReportCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report [WORKFLOW]",
		Short: "Draw the last run, live or past, or a saved plan, as one HTML page",
		Example: `  tierwise report
  tierwise report workflow.yaml --plan plan.json -o plan.html
  tierwise report --chrome trace.json --csv tasks.csv`,
		Args: optionalWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, workflowOrHere(args)) },
	}
	flags.registerForLastRun(cmd)
	flags.registerWhere(cmd)
	cmd.Flags().StringVarP(&flags.html, "output", "o", "",
		"write the page to `FILE` (default "+defaultReport+", unless another form is asked for)")
	cmd.Flags().StringVar(&flags.html, "html", "", "the same as --output `FILE`")
	cmd.Flags().StringVar(&flags.planFile, "plan", "", "draw the saved plan in `FILE`, and not the last run")
	cmd.Flags().StringVar(&flags.chrome, "chrome", "", "write Chrome trace events, which Perfetto opens, to `FILE`")
	cmd.Flags().StringVar(&flags.csv, "csv", "", "write a row for each attempt to `FILE`")
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, path string) error {
	// --html is not listed, since it sets the value of --output.
	if err := checkDistinct(cmd, "plan", "output", "chrome", "csv"); err != nil {
		return err
	}
	if f.html == "" && f.chrome == "" && f.csv == "" && !f.json {
		f.html = defaultReport
		if !isAbsentOrReport(f.html) {
			return fmt.Errorf("%s is here already, and is not one of ours; name another file with -o", f.html)
		}
	}
	found, err := f.find(cmd, path)
	if err != nil {
		return err
	}
	record := found.record
	err = f.writePage(found.inputs, func() *page.Page { return pageOf(found.work, record) })
	for _, export := range []struct {
		path  string
		write func(io.Writer) error
	}{{f.chrome, record.Latest().WriteChrome}, {f.csv, record.Latest().WriteCSV}} {
		if export.path != "" {
			err = cmp.Or(err, saveFile(export.path, found.inputs, export.write))
		}
	}
	if err != nil {
		return err
	}
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(record)
	}
	for _, sentence := range report.Missed(record.Missed, units.Joules) {
		fmt.Fprintln(cmd.OutOrStdout(), sentence)
	}
	for _, path := range []string{f.html, f.chrome, f.csv} {
		if path != "" {
			fmt.Fprintln(cmd.OutOrStdout(), "Wrote", path)
		}
	}
	return nil
}

func isAbsentOrReport(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	top, _ := io.ReadAll(io.LimitReader(file, 1000))
	return bytes.Contains(top, []byte(page.Marker))
}

// reportSubject is what a report is about.
type reportSubject struct {
	record *timeline.Record
	// work is nil if the workflow can no longer be read.
	work *tierwise.Work
	// inputs is the project whose files the report must not replace.
	inputs *tierwise.Project
}

func (f *reportFlags) find(cmd *cobra.Command, path string) (reportSubject, error) {
	if f.planFile != "" {
		return f.findPlan(cmd, path)
	}
	subject, err := f.findRun(cmd, path)
	if errors.Is(err, state.ErrNone) {
		err = fmt.Errorf("%s: %w; run it first, or draw its plan with 'tierwise plan --html FILE'", path, err)
	}
	return subject, err
}

func (f *reportFlags) findRun(cmd *cobra.Command, path string) (reportSubject, error) {
	history, err := workspace.ReachHistory(cmd.Context(), path, siteAccess(cmd))
	if err != nil {
		return reportSubject{}, err
	}
	defer history.Close()
	record, err := history.Record()
	if err != nil {
		return reportSubject{}, err
	}
	path = filepath.Join(history.Folder, history.Last.Workflow)
	f.options.Platform = cmp.Or(f.options.Platform, history.Last.Platform)
	f.options.LastParams = true
	// Reading a workflow may run its code and log in to its sites, which is not for a colleague to do.
	if state.IsWritable(workspace.StateDir(history.Folder)) {
		work, err := f.study(cmd, path, tierwise.RunOptions{})
		if err == nil {
			return reportSubject{record: record, work: work, inputs: work.Whole}, nil
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: leaving out the runtime fits:", err)
	}
	return reportSubject{record: record, inputs: &tierwise.Project{
		Graph:    &workflow.Graph{Workflow: &workflow.Workflow{Path: path}},
		Platform: &platform.Platform{Path: f.options.Platform},
	}}, nil
}

func (f *reportFlags) findPlan(cmd *cobra.Command, path string) (reportSubject, error) {
	work, err := f.study(cmd, path, tierwise.RunOptions{})
	if err != nil {
		return reportSubject{}, err
	}
	plan, err := tierwise.ReadPlan(f.planFile)
	if err != nil {
		return reportSubject{}, err
	}
	part, verdict, err := work.Judge(plan)
	if err != nil {
		return reportSubject{}, fmt.Errorf("%s does not fit this workflow and platform: %w", f.planFile, err)
	}
	plan.Figures = verdict.Figures
	record := recordOf(work, tierwise.Choice{Plan: plan, For: part})
	return reportSubject{record: record, work: work, inputs: work.Whole}, nil
}
