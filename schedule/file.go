package schedule

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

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

// writeRows encodes some batches side by side, since that takes far longer than writing them.
func writeRows[Row Placement | Transfer](out *bufio.Writer, opening string, rows []Row, closing string) error {
	const batchSize = 10_000
	_, _ = out.WriteString(opening) // Flush reports any error
	batches := slices.Collect(slices.Chunk(rows, batchSize))
	texts := make([]bytes.Buffer, runtime.GOMAXPROCS(0))
	skip := len(",") // the first row has no comma before it
	for round := range slices.Chunk(batches, len(texts)) {
		var encoding errgroup.Group
		for i, batch := range round {
			encoding.Go(func() error { return encodeRows(&texts[i], batch) })
		}
		if err := encoding.Wait(); err != nil {
			return err
		}
		for i := range round {
			_, _ = out.Write(texts[i].Bytes()[skip:])
			skip = 0
		}
	}
	_, err := out.WriteString(closing)
	return err
}

// encodeRows replaces text with the rows, each after a comma and on a line of its own.
func encodeRows[Row Placement | Transfer](text *bytes.Buffer, rows []Row) error {
	text.Reset()
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	for i := range rows {
		text.WriteString(",\n  ")
		if err := encoder.Encode(&rows[i]); err != nil {
			return err
		}
		text.Truncate(text.Len() - 1)
	}
	return nil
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
