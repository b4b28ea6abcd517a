package timeline

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

const recordVersion = 1

// Record is a plan with what became of it. It needs neither the workflow nor the platform.
type Record struct {
	Version  int                `json:"version"`
	Workflow string             `json:"workflow"`
	Solver   string             `json:"solver"`
	Planned  *Timeline          `json:"planned"`
	Forecast *schedule.Forecast `json:"forecast,omitempty"`
	// Alone is what the device would take by itself, and GramsPerJoule its carbon intensity.
	Alone         *schedule.Figures `json:"device_alone,omitempty"`
	GramsPerJoule float64           `json:"grams_per_joule,omitempty"`
	Pending       []string          `json:"pending,omitempty"`
	Params        []Param           `json:"params,omitempty"`
	// Resumes means that the plan goes on from earlier runs.
	Resumes bool `json:"resumes,omitempty"`
	// Flow is nil in a record of the first release.
	Flow *Flow `json:"flow,omitempty"`

	// Run is the id of the run in its folder's state, or 0 for a plan alone.
	Run    int64     `json:"run,omitempty"`
	Began  time.Time `json:"began,omitzero"`
	Status string    `json:"status,omitempty"`
	Actual *Timeline `json:"actual,omitempty"`
	// Failures are in the order heard.
	Failures   []Failure    `json:"failures,omitempty"`
	Unfinished []Unfinished `json:"unfinished,omitempty"`
	// Limits are those that the run was to keep to, and Missed those that it has passed.
	Limits schedule.Limits `json:"limits,omitzero"`
	Missed []schedule.Miss `json:"missed,omitempty"`
	// Meter is what measured the energy, or "". Partial means that Actual has only the tasks.
	Meter   string `json:"meter,omitempty"`
	Replans int    `json:"replans,omitempty"`
	Partial bool   `json:"partial,omitempty"`
	// Waited means that some task has had to wait for another of the user's runs.
	Waited bool `json:"waited,omitempty"`
}

// NewRecord describes a plan. The graph and the platform must have its estimates.
func NewRecord(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) *Record {
	perJoule, _ := p.Grams(1)
	r := &Record{
		Version: recordVersion, Workflow: g.Workflow.Path, Solver: plan.Solver, Planned: OfPlan(g, p, plan),
		Forecast: plan.Forecast, Alone: plan.DeviceAlone, GramsPerJoule: perJoule, Pending: plan.Pending,
		Params: paramsOf(g.Workflow), Flow: flowOf(g, p), Limits: plan.Limits, Resumes: plan.Resume != nil,
	}
	r.Planned.Graph = r.Flow.fold(r.Planned, nil)
	return r
}

// Latest is what happened if anything has, and else the plan.
func (r *Record) Latest() *Timeline { return cmp.Or(r.Actual, r.Planned) }

// Conclude adds what a run did. undone has the ids of the tasks that were to run and have not succeeded.
func (r *Record) Conclude(actual Source, failures []Failure, undone []string) {
	// A listing may have added tasks, and the files now have their true sizes.
	r.Flow = flowOf(actual.Graph, actual.Platform)
	r.Params = paramsOf(actual.Graph.Workflow)
	r.Pending = actual.Graph.Workflow.Pending
	r.conclude(Of(actual), failures, undone)
}

// Write writes the record as gzipped JSON.
func (r *Record) Write(w io.Writer) error {
	zipper, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	return errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close())
}

var errDamaged = errors.New("this record is damaged; the next run writes a new one")

// ReadRecord reads what Write wrote.
func ReadRecord(from io.Reader) (*Record, error) {
	text, err := gzip.NewReader(from)
	if err != nil {
		return nil, errDamaged
	}
	r := &Record{}
	err = json.NewDecoder(text).Decode(r)
	if r.Version > recordVersion { // a newer record may well fail to decode
		const format = "this record is version %d and this Tierwise reads up to %d; upgrade it"
		return nil, fmt.Errorf(format, r.Version, recordVersion)
	}
	if err != nil || !r.isSound() {
		return nil, errDamaged
	}
	return r, nil
}

func (r *Record) isSound() bool {
	return r.Planned != nil && r.Planned.isSound() && r.Latest().isSound() && r.Flow.isSound()
}

func (t *Timeline) isSound() bool { return t.hasValidSites() && t.hasValidSummaries() }

func (t *Timeline) hasValidSites() bool {
	unknown := func(site int) bool { return site < 0 || site >= len(t.Sites) }
	return !slices.ContainsFunc(t.Tasks, func(task Task) bool { return unknown(task.Site) }) &&
		!slices.ContainsFunc(t.Hops, func(hop Hop) bool { return unknown(hop.Site) || unknown(hop.From) })
}

// hasValidSummaries reports whether the graph and the spending refer only to nodes and sites that there are.
func (t *Timeline) hasValidSummaries() bool {
	for _, part := range slices.Concat(t.Spending.Time, t.Spending.Energy, t.Spending.Cost) {
		if part.Site < NoSite || part.Site >= len(t.Sites) {
			return false
		}
	}
	for _, edge := range t.Graph.Edges {
		if min(edge[0], edge[1]) < 0 || max(edge[0], edge[1]) >= len(t.Graph.Nodes) {
			return false
		}
	}
	return !slices.ContainsFunc(t.Graph.Nodes, func(node Node) bool { return len(node.Tasks) > len(t.Sites) })
}
