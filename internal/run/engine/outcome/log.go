package outcome

import "github.com/tierwise/tierwise/schedule"

// Log is what has happened so far in a run, through all its plans. Tasks go by the graph's index.
type Log struct {
	// Tasks have no ID, and no State until they are done or have failed.
	Tasks []TaskRecord
	// Placements has a row for each attempt that has ended, and Hops one for each transfer.
	Placements []schedule.Placement
	Hops       []schedule.Transfer
	// Ends has an entry for each placement.
	Ends []End
	// Bytes is how many have been sent between sites.
	Bytes float64
	// Cached counts the tasks that are up to date without having run.
	Cached    int
	Replans   int
	Unstopped []Job
	// Waited means that some task has had to wait for another of the user's runs.
	Waited bool

	sites map[string]SiteCount
}

// End is how an attempt went. One that has neither succeeded nor failed was cancelled, or lost with its site.
type End struct {
	Succeeded, Failed bool
	// Queued is the seconds that it waited in a cluster's queue, as far as that is known.
	Queued float64
}

// SiteCount counts what has ended on a site.
type SiteCount struct{ Done, Failed int }

// NewLog returns an empty log for so many tasks.
func NewLog(tasks int) *Log {
	return &Log{Tasks: make([]TaskRecord, tasks), sites: map[string]SiteCount{}}
}

// Site returns a site's counts. used is false if nothing has ended there.
func (l *Log) Site(name string) (_ SiteCount, used bool) {
	count, used := l.sites[name]
	return count, used
}

func (l *Log) count(site string, done, failed int) {
	before := l.sites[site]
	l.sites[site] = SiteCount{Done: before.Done + done, Failed: before.Failed + failed}
}

// Planned notes where a task is to run, since a later plan leaves it out if it waits for a failed task.
func (l *Log) Planned(task int32, site string) {
	if l.Tasks[task].Attempts == 0 {
		l.Tasks[task].Site = site
	}
}

// FoundUpToDate counts a task as cached, unless this run has ended it.
func (l *Log) FoundUpToDate(task int32) {
	if l.Tasks[task].State == "" {
		l.Cached++
	}
}

// Attempted notes an attempt that has ended. One that lost to another does not replace it in the record.
func (l *Log) Attempted(task int32, row schedule.Placement, end End) {
	t := &l.Tasks[task]
	t.Attempts++
	if t.Attempts == 1 {
		t.Start = row.Start
	}
	if t.State != TaskDone || end.Succeeded {
		t.Site, t.Finish = row.Site, row.Finish
	}
	l.count(row.Site, 0, 0)
	l.Placements = append(l.Placements, row)
	l.Ends = append(l.Ends, end)
}

// Done notes a success. Only a task's first adds to its site's count.
func (l *Log) Done(task int32, site string, first bool) {
	l.Tasks[task].State = TaskDone
	l.Tasks[task].Site = site
	if first {
		l.count(site, 1, 0)
	}
}

// Failed notes that a task has been given up.
func (l *Log) Failed(task int32, site string) {
	l.Tasks[task].State = TaskFailed
	l.count(site, 0, 1)
}
