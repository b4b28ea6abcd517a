package schedule

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/format/document"
)

// Write prints the plan as JSON, with one task or transfer a line.
func (p *Plan) Write(w io.Writer) error {
	head := *p
	head.Tasks, head.Transfers = nil, nil
	text, err := json.MarshalIndent(head, "", " ")
	if err != nil {
		return err
	}
	// The two lists are the last keys. They are streamed, since they can be very long.
	out := bufio.NewWriterSize(w, 1<<16)
	_, _ = out.Write(text[:bytes.LastIndex(text, []byte(` "tasks"`))]) // Flush reports any error
	if err := writeRows(out, ` "tasks": [`, p.Tasks, "],\n"); err != nil {
		return err
	}
	if err := writeRows(out, ` "transfers": [`, p.Transfers, "]\n}\n"); err != nil {
		return err
	}
	return out.Flush()
}

func writeRows[Row Placement | Transfer](out *bufio.Writer, opening string, rows []Row, closing string) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	line.WriteString(opening)
	for i := range rows {
		if i > 0 {
			line.WriteByte(',')
		}
		line.WriteString("\n  ")
		if err := encoder.Encode(&rows[i]); err != nil {
			return err
		}
		line.Truncate(line.Len() - 1)
		if _, err := line.WriteTo(out); err != nil {
			return err
		}
	}
	line.WriteString(closing)
	_, err := line.WriteTo(out)
	return err
}

// ReadPlan reads a plan file, however it was saved. It does not judge the plan.
func ReadPlan(path string) (*Plan, error) {
	body, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	if err := document.CheckLimits(path, body); err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	text := []byte(body)
	plan := &Plan{Version: 1}
	err = json.Unmarshal(text, plan)
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if plan.Version > PlanVersion {
		return nil, tooNew(path, "plan", plan.Version, PlanVersion)
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: this is not JSON: %w", path, line(bad.Offset), err)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
		const format = "%s:%d: %s: a JSON %s does not belong here; is this a plan, as 'tierwise plan -o' writes?"
		return nil, fmt.Errorf(format, path, line(bad.Offset), bad.Field, bad.Value)
	}
	if err != nil || len(plan.Tasks) == 0 && plan.Resume == nil {
		return nil, fmt.Errorf("%s: this is not a plan: it has no list of tasks", path)
	}
	return plan, nil
}

// tooNew is the error for a file that a later Tierwise has written.
func tooNew(path, what string, version, newest int) error {
	const format = "%s: version: this %s is version %d and this Tierwise reads up to %d; upgrade it"
	return fmt.Errorf(format, path, what, version, newest)
}
