package state

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/tierwise/tierwise/internal/learn/sample"
)

const (
	// A workflow keeps keptSamples of its tasks, or keptRuns whole runs if that is more.
	keptSamples = 20_000
	keptRuns    = 3
	// These are for all workflows of the folder together.
	keptHops   = 5000
	keptStarts = 500
)

// History reads what all runs in the folder have measured.
func (s *State) History() (*sample.History, error) {
	h := &sample.History{}
	err := errors.Join(s.readTaskSamples(h), s.readHopSamples(h), s.readStartSamples(h))
	return h, s.explain(err)
}

func (s *State) readTaskSamples(h *sample.History) error {
	const query = `SELECT kind, task, command, lineage, site, site_mark, seconds, work, stated, cpu, memory,
		input_bytes, output_bytes, staging, storing, call, cold FROM task_samples ORDER BY id`
	return s.each(func(rows *sql.Rows) error {
		var t sample.Task
		var outputs sql.RawBytes
		err := rows.Scan(&t.Kind, &t.ID, (*hash)(&t.Command), (*hash)(&t.Lineage), &t.Site.Name, (*hash)(&t.Site.Mark),
			&t.Seconds, &t.Work, &t.Stated, &t.CPU, &t.Memory, &t.InputBytes, &outputs,
			&t.Staging, &t.Storing, &t.Call, &t.Cold)
		err = errors.Join(err, json.Unmarshal(outputs, &t.OutputBytes))
		if err != nil || t.Work < 0 || math.IsNaN(t.Work) {
			return damage(fmt.Sprintf("the measurements of task %q make no sense", t.ID))
		}
		h.Tasks = append(h.Tasks, t)
		return nil
	}, query)
}

func (s *State) readHopSamples(h *sample.History) error {
	return s.each(func(rows *sql.Rows) error {
		var hop sample.Hop
		err := rows.Scan(&hop.From.Name, (*hash)(&hop.From.Mark), &hop.To.Name, (*hash)(&hop.To.Mark),
			&hop.Bytes, &hop.Start, &hop.Finish)
		h.Hops = append(h.Hops, hop)
		return err
	}, `SELECT source, source_mark, target, target_mark, bytes, start, finish FROM hop_samples ORDER BY id`)
}

func (s *State) readStartSamples(h *sample.History) error {
	return s.each(func(rows *sql.Rows) error {
		var start sample.Start
		err := rows.Scan(&start.Site.Name, (*hash)(&start.Site.Mark), &start.Seconds)
		h.Starts = append(h.Starts, start)
		return err
	}, `SELECT site, site_mark, seconds FROM start_samples ORDER BY id`)
}

// hash reads back what was stored as a signed number.
type hash uint64

func (h *hash) Scan(value any) error {
	signed, ok := value.(int64)
	*h = hash(signed)
	if !ok {
		return damage("a mark is not a number")
	}
	return nil
}

func (s *State) pruneSamples(workflow string, tasks int) error {
	return s.exec(`
		DELETE FROM task_samples WHERE workflow = ?1 AND id <=
			(SELECT id FROM task_samples WHERE workflow = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2);
		DELETE FROM hop_samples WHERE id <= (SELECT max(id) FROM hop_samples) - ?3;
		DELETE FROM start_samples WHERE id <= (SELECT max(id) FROM start_samples) - ?4`,
		workflow, max(keptSamples, keptRuns*tasks), keptHops, keptStarts)
}

// Measured records the samples of a history.
func (j *Journal) Measured(h sample.History) {
	for _, t := range h.Tasks {
		outputs, _ := json.Marshal(t.OutputBytes) // plain values cannot fail
		j.post(statement(`INSERT INTO task_samples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			j.workflow, t.Kind, t.ID, int64(t.Command), int64(t.Lineage), t.Site.Name, int64(t.Site.Mark),
			t.Seconds, t.Work, t.Stated, t.CPU, t.Memory, t.InputBytes, string(outputs),
			t.Staging, t.Storing, t.Call, t.Cold))
	}
	for _, hop := range h.Hops {
		j.post(statement(`INSERT INTO hop_samples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)`,
			hop.From.Name, int64(hop.From.Mark), hop.To.Name, int64(hop.To.Mark), hop.Bytes, hop.Start, hop.Finish))
	}
	for _, start := range h.Starts {
		j.post(statement(`INSERT INTO start_samples VALUES (NULL, ?, ?, ?)`,
			start.Site.Name, int64(start.Site.Mark), start.Seconds))
	}
}
